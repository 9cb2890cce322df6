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

func isRefByte(c byte) bool { return c > ' ' && strings.IndexByte("~^:?*[\\\x7f", c) < 0 }

// NewCommits counts the commits that were made, going by the lines that the reflog
// logs/HEAD gained. Amends, rebases and fast-forwards add none.
func NewCommits(before, after []byte) int {
	// Expiry drops lines anywhere, so before need not be a prefix of after.
	known := map[string]int{}
	for line := range bytes.Lines(before) {
		if madeCommit(line) {
			known[string(line)]++
		}
	}
	count := 0
	for line := range bytes.Lines(after) {
		if known[string(line)] > 0 {
			known[string(line)]--
		} else if madeCommit(line) {
			count++
		}
	}
	return count
}

func madeCommit(reflogLine []byte) bool {
	_, message, _ := bytes.Cut(bytes.TrimSpace(reflogLine), []byte("\t"))
	action, detail, _ := bytes.Cut(message, []byte(":"))
	switch string(action) {
	case "commit", "commit (initial)", "commit (merge)", "commit (cherry-pick)", "revert", "am":
		return true
	case "cherry-pick":
		return string(detail) != " fast-forward"
	}
	// These two repeat their arguments, which may hold colons.
	return (bytes.HasPrefix(message, []byte("merge")) || bytes.HasPrefix(message, []byte("pull"))) &&
		(bytes.Contains(message, []byte(": Merge made by ")) || bytes.HasSuffix(message, []byte(": In-index merge")))
}
