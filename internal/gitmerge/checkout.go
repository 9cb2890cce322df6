package gitmerge

import (
	"errors"
	"path"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// checkout is one folder with a HEAD.
type checkout struct {
	Checkout
	repo *repo
	// files is what any side has in the folder.
	files []string
	// refs is nil on a side that lacks the folder.
	refs    [3]gitfile.Refs
	outside bool
	index   indexPlan
}

func (k *checkout) path(name string) string { return path.Join(k.GitDir, name) }
func (k *checkout) isOn(side int) bool      { return k.repo.sides[side].isGitDir(k.GitDir) }
func (k *checkout) together() bool          { return !k.outside && k.Apart == "" }

// isNew reports a folder that only the clone has ever had, which lands as it is.
func (k *checkout) isNew() bool { return !k.isOn(base) && !k.isOn(host) }

func (k *checkout) isRemoved() bool { return k.isOn(base) && (!k.isOn(clone) || !k.isOn(host)) }

func (k *checkout) all(side int) map[string]gitfile.Ref {
	if k.refs[side] == nil {
		return nil
	}
	return k.refs[side].All()
}

func (k *checkout) log(side int, name string) ([]gitfile.LogEntry, error) {
	if k.refs[side] == nil {
		return nil, nil
	}
	return k.refs[side].Log(name)
}

func (k *checkout) read(side int) (err error) {
	if !k.isOn(side) {
		return nil
	}
	if side == base {
		k.refs[side], err = k.readBase()
	} else {
		k.refs[side], err = gitfile.ReadRefs(k.repo.sides[side].dir, k.GitDir, k.repo.formats[side])
	}
	if err != nil {
		return err
	}
	value := k.all(side)["HEAD"]
	if value == (gitfile.Ref{}) {
		return errors.New("HEAD is missing")
	}
	*[]*Head{&k.Base, &k.Clone, &k.Host}[side] = resolve(value, k.repo.own().all(side))
	return nil
}

// resolve follows symbolic refs as far as git does.
func resolve(value gitfile.Ref, refs map[string]gitfile.Ref) (head Head) {
	for range 5 {
		if value.Target != "" {
			head.Ref, value = value.Target, refs[value.Target]
		}
	}
	head.Commit = value.ID
	return head
}

// operations is what git leaves in a checkout's folder while each is under way.
var operations = []struct{ mark, name string }{
	{"rebase-merge", "rebase"}, {"rebase-apply/applying", "git am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"}, {"BISECT_LOG", "bisect"},
}

func (k *checkout) operation(side int) string {
	for _, op := range operations {
		if k.repo.sides[side].files[k.path(op.mark)].Exists() || k.all(side)[op.mark].ID != "" {
			return op.name
		}
	}
	return ""
}

// heldBranches lists those that must stay where the host has them, since its files do.
func (k *checkout) heldBranches() (names []string) {
	if k.together() && (k.Clone.Ref == k.Host.Ref || k.Host == k.Base) {
		return nil
	}
	// An operation ends by returning to these.
	for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs", "BISECT_START"} {
		for name := range strings.FieldsSeq(string(k.repo.sides[host].dir.ReadSmall(k.path(file)))) {
			names = append(names, branches+strings.TrimPrefix(name, branches))
		}
	}
	return append(names, k.Host.Ref)
}

// start finds what parts a checkout wherever the refs land.
func (k *checkout) start() (err error) {
	r := k.repo
	k.BaseBusy, k.CloneBusy, k.HostBusy, k.Merged = k.operation(base), k.operation(clone), k.operation(host), k.Host
	if r.own().isNew() {
		return k.compareIndexes()
	}
	k.outside = r.input.Outside != nil && r.input.Outside(k.GitDir)
	if k.outside {
		return nil
	}
	if err := k.compareIndexes(); err != nil {
		return err
	}
	s := situation{
		Checkout: k.Checkout, resume: r.input.Resume, asBranch: r.input.AsBranch != nil,
		cloneRemoved: k.isOn(base) && !k.isOn(clone), hostRemoved: k.isOn(base) && !k.isOn(host), cloneStaged: k.index.cloneChanged,
	}
	if s.cloneRemoved || s.CloneBusy != "" || s.HostBusy != "" {
		s.hostStaged, err = k.indexChanged(host)
	}
	k.Apart = s.whyApart()
	// A submodule's files are part of what the checkout around it leaves as it is.
	if outer := r.around(); k.Apart == "" && outer != "" && !s.cloneRemoved {
		k.Apart = outer
	}
	if err == nil && s.asBranch && r.input.AsBranch.GitDir == k.GitDir {
		err = k.commitFiles(*r.input.AsBranch)
	}
	return err
}

// around returns why the checkout of which the repository is a submodule is apart, or "".
func (r *repo) around() string {
	for _, outer := range r.Checkouts {
		if outer.Apart != "" && relpath.Holds(path.Join(outer.GitDir, "modules"), r.name) {
			return outer.Apart
		}
	}
	return ""
}

// situation is what is known of a checkout before the refs are merged.
type situation struct {
	Checkout
	resume, asBranch          bool
	cloneRemoved, hostRemoved bool
	cloneStaged, hostStaged   bool
}

func (s situation) whyApart() string {
	hostWorked, cloneWorked := s.Host != s.Base || s.hostStaged, s.Clone != s.Base || s.cloneStaged
	switch {
	case s.cloneRemoved && s.hostRemoved:
	case s.asBranch:
		return "the work lands on a branch of its own"
	case s.HostBusy != "" && (!s.resume || hostWorked):
		return "a " + s.HostBusy + " is under way on the host"
	case s.hostRemoved && cloneWorked:
		return "the host has removed the worktree"
	case s.cloneRemoved && hostWorked:
		return "the clone has removed a worktree in which the host has worked"
	case s.CloneBusy != "" && hostWorked && (cloneWorked || s.CloneBusy != s.BaseBusy):
		return "a " + s.CloneBusy + " is under way in the clone"
	}
	return ""
}

// join merges HEAD and the index, or says why the checkout is apart.
func (k *checkout) join() (err error) {
	if k.isRemoved() {
		k.Merged = Head{}
	}
	if k.isRemoved() || !k.isOn(clone) {
		return nil
	}
	plan, from := k.repo.refs, k.Base
	// A side that has only made the repository has done nothing.
	switch {
	case k.isOn(base):
	case k.Host.Commit == "":
		from = k.Host
	case k.Clone.Commit == "":
		from = k.Clone
	}
	branch := k.Clone.Ref
	k.Merged, k.Apart = mergeHeads(from, k.Clone, k.Host, plan.merged[branch].ID, plan.whyNotWhole(branch), plan.held[branch])
	if k.Apart == "" {
		k.Apart, err = k.mergeIndexes()
	}
	if k.Apart != "" {
		k.Merged = k.Host
	}
	return err
}

// mergeHeads is told of the clone's branch: its tip once merged, why that lacks some of the
// clone's work, and whether another checkout holds it.
func mergeHeads(b, c, h Head, tip gitfile.ObjectID, lacking string, held bool) (merged Head, apart string) {
	switch {
	case c == b || c == h:
		return h, ""
	case h == b && c.Ref == "":
		return c, ""
	case h == b && held:
		return h, "the host has " + refLabel(c.Ref) + " checked out elsewhere"
	case h == b && tip == c.Commit:
		return c, ""
	case h == b:
		return h, "the host has changed " + refLabel(c.Ref) + ", to which the clone has switched"
	case c.Ref != h.Ref || c.Ref != b.Ref || c.Ref == "":
		return h, "both sides have moved HEAD, and not along one branch"
	case lacking != "":
		return h, lacking
	}
	return Head{c.Ref, tip}, ""
}
