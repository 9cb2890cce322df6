package gitfile

import (
	"bytes"
	"strings"
)

const maxRefName = 4096

// HeadRef returns the ref that a HEAD file names, such as "refs/heads/main", which
// is safe as a path below the git folder. It returns "" for any other HEAD.
func HeadRef(head []byte) string {
	target, symbolic := bytes.CutPrefix(head, []byte("ref:"))
	if !symbolic || len(target) > maxRefName {
		return ""
	}
	ref := strings.Trim(string(target), " \t\r\n")
	if !strings.HasPrefix(ref, "refs/") || !madeOf(ref, isRefByte) || strings.Contains(ref, "..") {
		return ""
	}
	for part := range strings.SplitSeq(ref, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return ""
		}
	}
	return ref
}

// HeadCommit returns the commit that a HEAD file leads to, or "" if there is none or the
// refs are in a reftable. read gives a file of the repository's git folder.
func HeadCommit(head []byte, read func(name string) []byte) ObjectID {
	ref := HeadRef(head)
	if ref == "" {
		return ParseID(string(bytes.TrimSpace(head)))
	}
	if loose := read(ref); loose != nil {
		return ParseID(string(bytes.TrimSpace(loose)))
	}
	for line := range strings.Lines(string(read("packed-refs"))) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); name == ref {
			return ParseID(id)
		}
	}
	return ""
}

// FetchedTips lists what a FETCH_HEAD file says came from other repositories.
func FetchedTips(fetchHead []byte) (tips []ObjectID) {
	for line := range strings.Lines(string(fetchHead)) {
		fields := strings.Fields(line)
		if len(fields) > 1 && fields[len(fields)-1] != "." {
			tips = append(tips, ParseID(fields[0]))
		}
	}
	return tips
}

func isRefByte(c byte) bool { return c > ' ' && strings.IndexByte("~^:?*[\\\x7f", c) < 0 }
