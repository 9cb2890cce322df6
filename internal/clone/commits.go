package clone

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// What the sandbox conceals must not reach the host's history as a change. The marks in the
// index keep git from recording that, and this is the check behind them. It looks at
// every new commit, whatever leads to it, since a later command could bring any of them back.

// unfitForHistory says why a git folder's changes wait for the user's consent, or returns "".
func (c *Clone) unfitForHistory(members []*item) string {
	staged := filter(members, (*item).staged)
	if len(staged) == 0 {
		return ""
	}
	a := staged[0].area
	named := a.shown(staged[0].gitFolder)
	if a.isGit {
		named = gitName
	}
	wayOut := fmt.Sprintf("`parcaictl discard %s` drops git's changes and keeps the files", named)
	for _, it := range staged {
		if a.isGit && a.gitDir != a.commonDir && it.path == "index" {
			return "git has worked in the main checkout, whose files the sandbox does not show; " + wayOut
		}
	}
	for _, k := range c.checkoutsAt(c.areas[0].aboveConcealed()) {
		if k.area != a || !relpath.Holds(path.Join(a.path, staged[0].gitFolder), path.Join(a.path, k.gitDir)) {
			continue
		}
		var found recorded
		if err := k.inspect(staged); errors.As(err, &found) {
			return found.Error() + "; " + wayOut
		} else if err != nil {
			return "cannot tell whether git has recorded a denied or masked file: " + err.Error()
		}
	}
	return ""
}

// requireFitHistory comes before a path stops being denied, when apply could no longer tell.
func (c *Clone) requireFitHistory() error {
	items, err := c.sync(whole)
	for _, members := range byGitFolder(items) {
		if why := c.unfitForHistory(members); why != "" {
			return problem.New("the denied paths cannot change yet: %s", why).Hint(settleHint)
		}
	}
	return err
}

// recorded is a change that only the sandbox's view explains.
type recorded struct{ path, how string }

func (r recorded) Error() string { return "git has recorded " + r.path + r.how }

// inspection is a look at what commands added to one checkout's repository.
type inspection struct {
	checkout
	// all is the objects that commands see, and ofHost those that the host has.
	all, ofHost gitfile.Objects
	hostIndex   *gitfile.Index
	// clean is the files that are known to hold no fake.
	clean map[gitfile.ObjectID]bool
}

func (k checkout) inspect(staged []*item) error {
	a, store := k.area, path.Join(k.commonDir, "objects")
	host, _ := a.host.Stat(k.index())
	in := &inspection{checkout: k, clean: map[gitfile.ObjectID]bool{}}
	in.hostIndex = a.parseHostIndex(nofollow.Version{Dir: a.host, Name: k.index(), Stamp: host})
	defer in.all.Close()
	defer in.ofHost.Close()
	hostStore := path.Join(a.path, store)
	if err := errors.Join(addHostStore(&in.all, hostStore, 0), addHostStore(&in.ofHost, hostStore, 0)); err != nil {
		return err
	}
	own, err := a.own.Sub(store)
	if err == nil {
		err = in.all.Add(own)
	}
	if err != nil && !nofollow.IsGone(err) {
		return err
	}
	commits := map[gitfile.ObjectID]*gitfile.Commit{}
	for _, it := range staged {
		var err error
		if name, inStore := relpath.Within(store, it.path); inStore && it.own.Type == nofollow.File {
			err = in.addCommits(own, name, commits)
		} else if it.path == k.index() && it.own.Exists() {
			err = in.checkIndex(it)
		}
		if err != nil {
			return err
		}
	}
	in.dropFetched(commits)
	for _, commit := range commits {
		if err := in.checkCommit(commit); err != nil {
			return err
		}
	}
	return nil
}

// addHostStore adds one of the host's folders of objects, and those that it borrows from.
func addHostStore(objects *gitfile.Objects, store string, depth int) error {
	const deepest = 5 // as git allows
	folder, err := nofollow.Open(store)
	if nofollow.IsGone(err) {
		return nil
	} else if err != nil {
		return err
	}
	err = objects.Add(folder)
	for line := range strings.Lines(string(readSmall(folder, "info/alternates"))) {
		if line = strings.TrimSpace(line); line != "" && depth < deepest {
			err = errors.Join(err, addHostStore(objects, pathFrom(store, line), depth+1))
		}
	}
	return err
}

// addCommits adds those in one file of the clone's store that the host lacks.
func (in *inspection) addCommits(store *nofollow.Dir, name string, commits map[gitfile.ObjectID]*gitfile.Commit) error {
	ids, err := gitfile.IDsIn(store, name)
	for _, id := range ids {
		if in.ofHost.Has(id) {
			continue
		}
		if commit, err := in.all.Commit(id); err != nil {
			return err
		} else if commit != nil {
			commits[id] = commit
		}
	}
	return err
}

// dropFetched leaves out what came from another repository, since that was not made in the sandbox's view.
func (in *inspection) dropFetched(commits map[gitfile.ObjectID]*gitfile.Commit) {
	pending := gitfile.FetchedTips(readSmall(in.area.view, path.Join(in.gitDir, "FETCH_HEAD")))
	for i := 0; i < len(pending); i++ {
		if commit := commits[pending[i]]; commit != nil {
			delete(commits, pending[i])
			pending = append(pending, commit.Parents...)
		}
	}
}

func (in *inspection) treeOf(id gitfile.ObjectID) (gitfile.ObjectID, error) {
	commit, err := in.all.Commit(id)
	if commit == nil {
		return "", errors.Join(fmt.Errorf("cannot read the commit %s", id), err)
	}
	return commit.Tree, nil
}

func (in *inspection) checkCommit(commit *gitfile.Commit) (err error) {
	before := make([]gitfile.ObjectID, len(commit.Parents))
	for i, parent := range commit.Parents {
		if before[i], err = in.treeOf(parent); err != nil {
			return err
		}
	}
	return in.all.Changes(commit.Tree, before, in.checkFile)
}

// checkIndex looks at what the host's next commit would record.
func (in *inspection) checkIndex(it *item) error {
	index, err := in.area.parseIndex(it.ownVersion())
	if err != nil {
		return err
	}
	changes := map[string]gitfile.ObjectID{}
	for _, e := range in.hostIndex.Entries {
		if in.project.hidden.MayCover(in.inProject(e.Path)) && !e.IsFolder() && !index.Covers(e.Path) {
			changes[e.Path] = ""
		}
	}
	for _, e := range index.Entries {
		// Not all that a checkout brought, which is much and was committed.
		if e.IsFile() && !sameFile(&e, in.hostIndex.Find(e.Path)) && (!in.ofHost.Has(e.ID) || in.mayHoldFakes(in.inProject(e.Path))) {
			changes[e.Path] = e.ID
		}
	}
	for name, id := range changes {
		if err := in.checkFile(name, id); err != nil && !in.headHas(name, id) {
			return err
		}
	}
	return nil
}

// headHas reports whether an entry is known to be that of the commit that is checked out.
func (in *inspection) headHas(name string, id gitfile.ObjectID) bool {
	read := func(folder string) func(string) []byte {
		return func(name string) []byte { return readSmall(in.area.view, path.Join(folder, name)) }
	}
	head := gitfile.HeadCommit(read(in.gitDir)("HEAD"), read(in.commonDir))
	if head == "" {
		return false
	}
	tree, err := in.treeOf(head)
	if err != nil {
		return false
	}
	committed, err := in.all.Lookup(tree, name)
	return err == nil && committed == id
}

// checkFile judges a change to one path. The id of a deletion is "".
func (in *inspection) checkFile(name string, id gitfile.ObjectID) error {
	var tracked gitfile.ObjectID
	if e := in.hostIndex.Find(name); e != nil {
		tracked = e.ID
	}
	switch name = in.inProject(name); {
	case id == tracked:
	case in.project.hidden.MayCover(name) && id == "":
		return recorded{name, " as deleted, which is only denied"}
	case in.project.hidden.MayCover(name) && !in.ofHost.Has(id):
		return recorded{name, ", which is denied"}
	case id == "" || in.project.masks == nil:
	case in.mayHoldFakes(name):
		// Whatever git stored: a filter may have encrypted it.
		return recorded{name, " with fakes in it"}
	case !in.clean[id]:
		// A submodule's commit is not there, nor is every file of a partial clone.
		content, err := in.all.Blob(id)
		if err != nil && !errors.Is(err, gitfile.ErrNoObject) && !errors.Is(err, gitfile.ErrTooLarge) {
			return err
		}
		if in.project.masks.vault.HoldsFake(content) {
			return recorded{name, " with fakes in it"}
		}
		in.clean[id] = true
	}
	return nil
}

// mayHoldFakes reports a secret file that commands were shown fakes in, or have put some in.
func (in *inspection) mayHoldFakes(name string) bool {
	m := in.project.masks
	return m.alters(name) || m.covers(name) && m.vault.HoldsFake(readSmall(in.project.view, name))
}
