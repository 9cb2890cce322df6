package gitdir

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// What the sandbox conceals must not reach the host's history as a change. The marks in the
// index keep git from recording that, and this is the check behind them. It looks at
// every new commit, whatever leads to it, since a later command could bring any of them back.

// Recorded is a change that only the sandbox's view explains.
type Recorded struct{ path, how string }

func (r Recorded) Error() string { return "git has recorded " + r.path + r.how }

// Checkout is a work tree, with both sides of the cloned folder that holds its git folder.
type Checkout struct {
	Host, Own, View *nofollow.Dir
	// GitDir has the index and HEAD, and CommonDir the objects. Both are relative to Host.
	GitDir, CommonDir string
	// Top is the work tree. It and Denied are relative to the project, whose view is Project.
	Top     string
	Denied  relpath.Set
	Project *nofollow.Dir
	// Masks is nil if commands never got a fake.
	Masks Masks
}

// Masks is what knows the session's fakes.
type Masks interface {
	MayHoldFakes(project *nofollow.Dir, name string) bool
	HoldsFake(content []byte) bool
}

// inspection is a look at what commands added to one checkout's repository.
type inspection struct {
	Checkout
	// all is the objects that commands see, and ofHost those that the host has.
	all, ofHost gitfile.Objects
	hostIndex   *gitfile.Index
	// clean is the files that are known to hold no fake.
	clean map[gitfile.ObjectID]bool
}

// Inspect looks at the clone's staged versions. It fails with a Recorded if it finds one.
func (k Checkout) Inspect(staged []nofollow.Version) error {
	store, index := path.Join(k.CommonDir, "objects"), path.Join(k.GitDir, "index")
	in := &inspection{Checkout: k, hostIndex: HostIndex(k.Host.Version(index), k.Own), clean: map[gitfile.ObjectID]bool{}}
	defer in.all.Close()
	defer in.ofHost.Close()
	hostStore := path.Join(k.Host.Path(), store)
	if err := errors.Join(addHostStore(&in.all, hostStore, 0), addHostStore(&in.ofHost, hostStore, 0)); err != nil {
		return err
	}
	own, err := k.Own.Sub(store)
	if err == nil {
		err = in.all.Add(own)
	}
	if err != nil && !nofollow.IsGone(err) {
		return err
	}
	commits := map[gitfile.ObjectID]*gitfile.Commit{}
	for _, file := range staged {
		var err error
		if name, inStore := relpath.Within(store, file.Name); inStore && file.Stamp.Type == nofollow.File {
			err = in.addCommits(own, name, commits)
		} else if file.Name == index && file.Stamp.Exists() {
			err = in.checkIndex(file)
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
	for line := range strings.Lines(string(folder.ReadSmall("info/alternates"))) {
		line = strings.TrimSpace(line)
		if line != "" && depth < deepest {
			err = errors.Join(err, addHostStore(objects, Resolve(store, line), depth+1))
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
	pending := gitfile.FetchedTips(in.View.ReadSmall(path.Join(in.GitDir, "FETCH_HEAD")))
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
func (in *inspection) checkIndex(own nofollow.Version) error {
	index, err := gitfile.ReadIndex(own, in.Own, in.Host)
	if err != nil {
		return err
	}
	changes := map[string]gitfile.ObjectID{}
	for _, e := range in.hostIndex.Entries {
		if in.Denied.MayCover(relpath.Join(in.Top, e.Path)) && !e.IsFolder() && !index.Covers(e.Path) {
			changes[e.Path] = ""
		}
	}
	for _, e := range index.Entries {
		// Not all that a checkout brought, which is much and was committed.
		if e.IsFile() && !SameFile(&e, in.hostIndex.Find(e.Path)) && (!in.ofHost.Has(e.ID) || in.Masks != nil && in.Masks.MayHoldFakes(in.Project, relpath.Join(in.Top, e.Path))) {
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
		return func(name string) []byte { return in.View.ReadSmall(path.Join(folder, name)) }
	}
	head := gitfile.HeadCommit(read(in.GitDir)("HEAD"), read(in.CommonDir))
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
	name = relpath.Join(in.Top, name)
	switch {
	case id == tracked:
	case in.Denied.MayCover(name) && id == "":
		return Recorded{name, " as deleted, which is only denied"}
	case in.Denied.MayCover(name) && !in.ofHost.Has(id):
		return Recorded{name, ", which is denied"}
	case id == "" || in.Masks == nil:
	case in.Masks.MayHoldFakes(in.Project, name):
		// Whatever git stored: a filter may have encrypted it.
		return Recorded{name, " with fakes in it"}
	case !in.clean[id]:
		// A submodule's commit is not there, nor is every file of a partial clone.
		content, err := in.all.Blob(id)
		if err != nil && !errors.Is(err, gitfile.ErrNoObject) && !errors.Is(err, gitfile.ErrTooLarge) {
			return err
		}
		if in.Masks.HoldsFake(content) {
			return Recorded{name, " with fakes in it"}
		}
		in.clean[id] = true
	}
	return nil
}
