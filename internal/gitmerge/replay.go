package gitmerge

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// maxReplay is the most commits of one branch that are replayed, at one call of git each.
const maxReplay = 200

// replay puts the commits from b to c on h. It returns the new tip, or "" if that is not clean.
func (r *repo) replay(name string, b, c, h gitfile.ObjectID) (tip gitfile.ObjectID, err error) {
	if known, ok := r.replays[name]; ok {
		return known, nil
	}
	picks := r.graph.only(c, b, h)
	if isLine(picks) && r.isPublished(picks[len(picks)-1]) {
		r.refs.published = append(r.refs.published, name)
		return "", nil
	}
	if !isLine(picks) || len(picks) > maxReplay || slices.ContainsFunc(picks, func(pick *commit) bool { return r.named[pick.id] }) {
		return "", nil
	}
	tip = h
	for _, pick := range slices.Backward(picks) {
		tip, err = r.pick(pick, r.graph.commit(tip))
		if err != nil || tip == "" {
			break
		}
	}
	if err == nil && tip != "" {
		// Working files are merged by path, so they would not match a change that followed a rename.
		meant, errMeant := r.graph.paths(picks[len(picks)-1].Parents[0], c)
		got, errGot := r.graph.paths(h, tip)
		err = errors.Join(errMeant, errGot)
		if err != nil || slices.ContainsFunc(got, func(path string) bool { _, found := slices.BinarySearch(meant, path); return !found }) {
			tip = ""
		}
	}
	r.replays[name] = tip
	return tip, errors.Join(err, r.work.endTrial(tip != ""))
}

// isPublished reports a commit that the clone has pulled or pushed. A copy of it would come back as a duplicate.
func (r *repo) isPublished(c *commit) bool {
	var tips []gitfile.ObjectID
	for name, value := range r.own().all(clone) {
		if strings.HasPrefix(name, remotes) {
			tips = append(tips, value.ID)
		}
	}
	return len(tips) > 0 && len(r.graph.only(c.id, tips...)) == 0
}

// isLine reports whether each commit has one parent, which is the next.
func isLine(commits []*commit) bool {
	for i, c := range commits {
		if len(c.Parents) != 1 || i+1 < len(commits) && c.Parents[0] != commits[i+1].id {
			return false
		}
	}
	return len(commits) > 0
}

// pick returns onto with one more commit, or onto itself if it has that change already, or "".
func (r *repo) pick(pick, onto *commit) (gitfile.ObjectID, error) {
	parent := r.graph.commit(pick.Parents[0])
	if parent == nil || onto == nil {
		return "", nil
	}
	// Before 2.40 merge-tree cannot be told the base, so onto's tree gets that as its parent.
	const nobody = "parcai <parcai@localhost> 1 +0000"
	prop, err := r.work.write(props, "commit", fmt.Appendf(nil, "tree %s\nparent %s\nauthor %s\ncommitter %[3]s\n\n", onto.Tree, parent.id, nobody))
	if err != nil {
		return "", err
	}
	// A conflict, a git before 2.38 and a blob that a partial clone lacks all fail here.
	output, err := r.work.try(strings.NewReader(""), "merge-tree", "--write-tree", "--no-messages", prop.String(), pick.id.String())
	tree := gitfile.ParseID(string(bytes.TrimSpace(output.Stdout)))
	if err != nil || output.Status != 0 || tree == "" {
		return "", err
	}
	if tree == onto.Tree && pick.Tree != parent.Tree {
		return onto.id, nil
	}
	text, err := r.graph.objects.CommitText(pick.id)
	if err != nil {
		return "", err
	}
	return r.writeCommit(recommit(text, tree, onto), header(text, "gpgsig") != "" || header(text, "gpgsig-sha256") != "")
}

func (r *repo) writeCommit(text []byte, wasSigned bool) (_ gitfile.ObjectID, err error) {
	if r.input.Sign != nil {
		if text, err = r.input.Sign(text, wasSigned); err != nil {
			return "", err
		}
	}
	return r.work.write(trial, "commit", text)
}

// recommit keeps a commit's author, committer and message, but no signature, which would be wrong.
// It is never older than its parent, and the same commits always give the same id.
func recommit(text []byte, tree gitfile.ObjectID, parent *commit) []byte {
	who, seconds, zone := splitSignature(header(text, "committer"))
	out := fmt.Appendf(nil, "tree %s\nparent %s\nauthor %s\ncommitter %s %d %s\n", tree, parent.id, header(text, "author"), who, max(seconds, parent.time), zone)
	if encoding := header(text, "encoding"); encoding != "" {
		out = fmt.Appendf(out, "encoding %s\n", encoding)
	}
	_, message, _ := bytes.Cut(text, []byte("\n\n"))
	return append(append(out, '\n'), message...)
}
