package gitmerge

import (
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/relpath"
)

const (
	branches = "refs/heads/"
	tags     = "refs/tags/"
	remotes  = "refs/remotes/"
	stash    = "refs/stash"
)

// verdict is what becomes of the clone's side of a ref.
type verdict int

const (
	// hostHasIt: the host's value already has all that the clone did.
	hostHasIt verdict = iota
	takeClone
	// tryReplay falls back on setAside.
	tryReplay
	// setAside: the host's value stays, and the clone's gets another name.
	setAside
	// hostWins: the host's value stays, and nothing in the clone's needs keeping.
	hostWins
)

// judgeRef decides one ref. held says that the host has it checked out, and its files stay.
func judgeRef(name string, b, c, h gitfile.Ref, held bool, isAncestor func(a, b gitfile.ObjectID) bool) verdict {
	isRemote := strings.HasPrefix(name, remotes)
	lost := setAside
	if c.ID == "" || isRemote {
		lost = hostWins
	}
	// A side that has taken commits off the ref has not simply moved on.
	grew := func(side gitfile.Ref) bool { return b.ID == "" || isAncestor(b.ID, side.ID) }
	switch {
	case c == b || c == h:
		return hostHasIt
	case h == b && !held:
		return takeClone
	case c.ID == "" || h.ID == "" || strings.HasPrefix(name, tags):
		return lost
	case isAncestor(c.ID, h.ID):
		if grew(c) {
			return hostHasIt
		}
		return hostWins
	case held:
		return lost
	case isAncestor(h.ID, c.ID) && grew(h):
		return takeClone
	case strings.HasPrefix(name, branches) && b.ID != "" && grew(c):
		return tryReplay
	}
	return lost
}

// isPrivate reports a ref that each checkout has for itself.
func isPrivate(name string) bool {
	return gitfile.IsRootName(name) || relpath.Holds("refs/bisect", name) || relpath.Holds("refs/worktree", name) || relpath.Holds("refs/rewritten", name)
}

// namespace is the names of refs. As with files, feat and feat/x cannot both be.
type namespace struct{ refs, folders relpath.Set }

func (n namespace) add(name string) {
	n.refs[relpath.Key(name)] = true
	n.folders.AddAbove(relpath.Key(name))
}

func (n namespace) blockedAbove(name string) bool {
	return n.refs.Covers(relpath.Key(name[:strings.LastIndex(name, "/")]))
}

func (n namespace) isFree(name string) bool {
	return !n.refs.Covers(relpath.Key(name)) && !n.folders[relpath.Key(name)]
}

// asideName returns the first name for a ref's other version that is free or reusable.
func asideName(name, session string, taken namespace, reusable func(name string) bool) string {
	kind := "refs/"
	for _, known := range []string{branches, tags} {
		if strings.HasPrefix(name, known) {
			kind = known
		}
	}
	session = strings.Map(func(c rune) rune {
		if !gitfile.IsRefName("refs/x"+string(c)+"x") || c == '/' {
			return '-'
		}
		return c
	}, session)
	if !gitfile.IsRefName("refs/" + session) {
		session = "session"
	}
	wanted := "parcai/" + session + "/" + strings.TrimPrefix(name, kind)
	if taken.blockedAbove(kind + wanted) {
		wanted = strings.ReplaceAll(wanted, "/", "-")
	}
	if taken.blockedAbove(kind + wanted) {
		return ""
	}
	candidate := kind + wanted
	for number := 2; !taken.isFree(candidate) && !reusable(candidate); number++ {
		candidate = fmt.Sprintf("%s%s-%d", kind, wanted, number)
	}
	return candidate
}

// refLabel is a ref's name as people say it.
func refLabel(name string) string {
	if tag, ok := strings.CutPrefix(name, tags); ok {
		return "tag " + tag
	}
	if branch, ok := strings.CutPrefix(name, branches); ok {
		return branch
	}
	return strings.TrimPrefix(name, remotes)
}
