package history

import (
	"crypto/rand"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// No flag takes a real git folder back over the host's own work: files that are set aside would not keep its commits from being pruned.

func (r *Reversal) refuseGit(step uint64, place Place, what string) error {
	return problem.New("git on the host has %s in %s since step %d, so going back could lose its work", what, place.Line().Shown(r.Project), step).
		Hint("`git revert` or `git reset` takes commits back; `parcaictl undo %d PATH` reverses working files alone", step)
}

func (r *Reversal) refuseGitChange(step uint64, place Place) error {
	return r.refuseGit(step, place, "changed "+lastGitName(place.Path))
}

// identify leaves out the hash of a file that cannot be read, for which its size and time then stand.
func identify(file nofollow.Version) Version {
	version := Version{Stamp: file.Stamp}
	if file.Stamp.HasContent() {
		version.Blob.Sum, _ = blob.SumOf(file)
	}
	return version
}

// planned returns what the plan so far leaves at a real place.
func (r *Reversal) planned(place Place, known ...Version) (Version, error) {
	if m := r.real.moves[place.Full()]; m != nil && m.step != 0 {
		return m.To, nil
	}
	now, err := r.real.look(place, known...)
	r.stoodOn = append(r.stoodOn, Ground{Place: place, Version: now})
	return now, err
}

func (r *Reversal) plannedBytes(place Place, limit int64) ([]byte, error) {
	if m := r.real.moves[place.Full()]; m != nil && !m.To.Equal(m.From) {
		return r.Bytes(m.To, limit)
	}
	dir, err := r.roots.dir(place.Root)
	if err != nil {
		return nil, err
	}
	return dir.Version(place.Path).Bytes(limit)
}

// knowledge is the real files as a step left them. With whole it has all its grounds.
type knowledge struct {
	files map[string]Version
	whole bool
}

// checkGit refuses changes to real git folders whose refs, HEAD or index are not as they left them.
// It returns the reflogs and the like that git has written since, which stay.
func (r *Reversal) checkGit(step timeline.Step, changes []Change, known knowledge) (staying relpath.Set, err error) {
	staying = relpath.Set{}
	for _, g := range gitDirs(changes, r.roots.dir) {
		if g.root == nil || step.Kind == timeline.Checkpoint && !g.isRepository(g.Path) {
			continue
		}
		for _, name := range sortedPaths(g.changes) {
			change := g.changes[name]
			now, err := r.planned(change.Place, change.After, change.Before)
			switch {
			case err != nil:
				return nil, err
			case isAsLeft(now, change.After):
			case isGitState(name):
				return nil, r.refuseGitChange(step.ID, change.Place)
			case isGitNote(name) && now.Stamp.HasContent():
				staying[change.Full()] = true
			}
		}
		if err := r.checkGroundsOf(step, g, known); err != nil {
			return nil, err
		}
	}
	return staying, nil
}

// isAsLeft takes a folder for no file, since git makes and removes those as it likes.
func isAsLeft(now, left Version) bool {
	return now.Equal(left) || !now.Stamp.HasContent() && !left.Stamp.HasContent()
}

func (r *Reversal) checkGroundsOf(step timeline.Step, g *gitDir, known knowledge) error {
	read := func(name string) []byte {
		content, _ := r.plannedBytes(g.beside(name), maxHeadSize)
		return content
	}
	for _, name := range r.grounds(g, read) {
		place := g.beside(name)
		left, isKnown := known.files[place.Full()]
		now, err := r.planned(place, left)
		if err != nil {
			return err
		}
		// A step that noted no grounds has only its time to go by.
		if !isAsLeft(now, left) && (isKnown || known.whole || now.Stamp.ModTime > step.Time.UnixNano()) {
			return r.refuseGitChange(step.ID, place)
		}
	}
	return nil
}

// leftBy returns the real files that a step knew, as it left them.
func leftBy(changes []Change, grounds []Ground) map[string]Version {
	left := make(map[string]Version, len(changes))
	for _, change := range changes {
		left[change.Full()] = change.After
	}
	for _, ground := range grounds {
		left[ground.Full()] = ground.Version
	}
	return left
}

// refuseGitClashes is for the clashes that are with the host's work in git.
func (r *Reversal) refuseGitClashes() error {
	for _, place := range r.real.clashes {
		if place.isInGit() && isGitState(lastGitName(place.Path)) {
			return r.refuseGitChange(r.Steps[0].ID, place)
		}
	}
	if len(r.overtaken) > 0 {
		return r.refuseGitChange(r.Steps[0].ID, r.overtaken[0])
	}
	return nil
}

// refusePruned refuses to bring back a ref, a reflog or an index whose objects the host no longer has.
// Git prunes nothing that an object which it keeps leads to.
func (r *Reversal) refusePruned() error {
	var changes []Change
	restored := map[Place]bool{}
	for _, m := range r.Real {
		changes = append(changes, Change{m.Place, m.From, m.To})
		restored[m.Line()] = restored[m.Line()] || m.Object && m.To.Stamp.HasContent()
	}
	for _, g := range gitDirs(changes, r.roots.dir) {
		if restored[g.Line()] || !g.isRepository(g.common) {
			continue
		}
		ids, err := r.namedAfterwards(g)
		if err != nil {
			return err
		}
		if len(ids) > 0 && !g.hasAll(ids) {
			return r.refuseGit(r.Steps[0].ID, g.Place, "pruned objects")
		}
	}
	return nil
}

func (g *gitDir) hasAll(ids map[gitfile.ObjectID]bool) bool {
	var objects gitfile.Objects
	defer objects.Close()
	const mostStores = 16
	stores := []string{path.Join(g.Root, g.common, "objects")}
	for i := 0; i < min(len(stores), mostStores); i++ {
		store, err := nofollow.Open(stores[i])
		if err != nil || objects.Add(store) != nil {
			continue
		}
		for line := range strings.Lines(string(store.ReadSmall("info/alternates"))) {
			line = strings.TrimSuffix(line, "\n")
			if !path.IsAbs(line) {
				line = path.Join(stores[i], line)
			}
			stores = append(stores, line)
		}
	}
	return !slices.ContainsFunc(slices.Collect(maps.Keys(ids)), func(id gitfile.ObjectID) bool { return strings.Trim(string(id), "\x00") != "" && !objects.Has(id) })
}

// namedAfterwards returns the objects that the plan's files in a git folder name, and the present ones do not.
func (r *Reversal) namedAfterwards(g *gitDir) (map[gitfile.ObjectID]bool, error) {
	ids := map[gitfile.ObjectID]bool{}
	for name, change := range g.changes {
		m := r.real.moves[change.Full()]
		if m.To.Stamp.Type != nofollow.File || !isGitState(name) && !strings.HasPrefix(name, "logs/") {
			continue
		}
		list := idsInLines
		switch {
		case name == gitIndex:
			list = g.idsInIndex
		case name == tableList:
			list = func(file nofollow.Version) ([]gitfile.ObjectID, error) { return r.idsInTables(g, file) }
		case strings.HasPrefix(name, "reftable/"):
			continue
		}
		coming, err := list(m.Source)
		if err != nil {
			return nil, err
		}
		present, _ := list(g.root.Version(change.Path))
		has := make(map[gitfile.ObjectID]bool, len(present))
		for _, id := range present {
			has[id] = true
		}
		for _, id := range coming {
			if !has[id] {
				ids[id] = true
			}
		}
	}
	return ids, nil
}

// idsInLines reads a ref, packed-refs or a reflog.
func idsInLines(file nofollow.Version) (ids []gitfile.ObjectID, err error) {
	content, err := file.Bytes(maxRealBytes)
	for line := range strings.Lines(string(content)) {
		fields := strings.Fields(line)
		for _, field := range fields[:min(len(fields), 2)] {
			ids = append(ids, gitfile.ParseID(field))
		}
	}
	return ids, err
}

// idsInIndex finds none in an index that cannot be read, which comes back as it was.
func (g *gitDir) idsInIndex(file nofollow.Version) (ids []gitfile.ObjectID, _ error) {
	content, err := file.Bytes(maxRealBytes)
	entries, _ := gitfile.IndexEntries(content, func([]byte) bool { return true })
	for _, e := range entries {
		if !(&gitfile.Entry{Mode: e.Mode}).IsSubmodule() {
			ids = append(ids, gitfile.ObjectID(e.ID))
		}
	}
	return ids, err
}

// idsInTables reads the tables that a list names, each from the plan or else from the host.
func (r *Reversal) idsInTables(g *gitDir, list nofollow.Version) (ids []gitfile.ObjectID, err error) {
	folder := rand.Text()
	defer func() { _ = r.scratch.RemoveAll(folder) }()
	content, errList := list.Bytes(maxRealBytes)
	settings, _ := gitfile.ParseConfig(g.root.ReadSmall(path.Join(g.common, "config")))
	format, errFormat := gitfile.FormatOf(settings)
	if err := errors.Join(errList, errFormat, gitfile.WriteFile(r.scratch, path.Join(folder, tableList), content)); err != nil {
		return nil, err
	}
	for _, name := range strings.Fields(string(content)) {
		name = path.Join("reftable", path.Base(name))
		table := g.root.Version(path.Join(g.Path, name))
		if change, moves := g.changes[name]; moves && !table.Stamp.Exists() {
			table = r.real.moves[change.Full()].Source
		}
		if table.Dir == nil {
			return nil, ErrNotKept
		}
		if err := table.CopyTo(r.scratch, path.Join(folder, name), 0o600); err != nil {
			return nil, err
		}
	}
	refs, err := gitfile.ReadRefs(r.scratch, folder, format)
	if err != nil {
		return nil, err
	}
	for name, ref := range refs.All() {
		log, _ := refs.Log(name)
		for _, entry := range log {
			ids = append(ids, entry.Old, entry.New)
		}
		if name == gitHead || !gitfile.IsRootName(name) {
			ids = append(ids, ref.ID)
		}
	}
	return ids, nil
}
