package history

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Restore is one step, opened to be undone.
type Restore struct {
	Step timeline.Step
	Dir  *nofollow.Dir
	Kept Contents
	// IsObject reports a path in git's store of objects, and Alike two stamps of one version.
	IsObject func(root, name string) bool
	Alike    func(a, b stamp) bool
	project  string
	roots    *roots
}

// Restore opens a step. The result must be closed, even after a failure.
func (h *History) Restore(step timeline.Step) (*Restore, error) {
	dir, kept, err := h.OpenStep(step.ID)
	return &Restore{Step: step, Dir: dir, Kept: kept, project: h.Project, roots: h.newRoots()}, err
}

// Folder returns the open root of one of Plan's edits, or nil for the private home.
func (u *Restore) Folder(root string) *nofollow.Dir { return u.roots.open[root] }

// Close releases the step and the real folders.
func (u *Restore) Close() {
	u.Dir.Close()
	u.roots.close()
}

// putBack plans the edits that return one real folder, or the private home, to
// what a step kept.
type putBack struct {
	*Restore
	root  string
	dir   *nofollow.Dir
	names *nofollow.Speller
	edits map[string]journal.Edit
	// overridden is where the host has been at work since.
	overridden []string
}

// Plan returns the edits, and the later host edits that they would overwrite.
func (u *Restore) Plan() (edits []journal.Edit, overridden []string, err error) {
	byRoot := map[string][]File{}
	if len(u.Kept.HomeScope) > 0 {
		byRoot[""] = nil
	}
	for _, file := range u.Kept.Files {
		if u.Step.Kind == timeline.Checkpoint {
			file = u.roots.reroot(file)
		}
		byRoot[file.Root] = append(byRoot[file.Root], file)
	}
	for _, root := range slices.Sorted(maps.Keys(byRoot)) {
		p := putBack{Restore: u, root: root, edits: map[string]journal.Edit{}}
		if p.dir, err = u.roots.dir(root); err != nil {
			return nil, nil, err
		}
		p.names = p.dir.Speller()
		if err := p.plan(byRoot[root]); err != nil {
			return nil, nil, err
		}
		for _, name := range p.paths() {
			edits = append(edits, p.edits[name])
		}
		slices.Sort(p.overridden)
		overridden = append(overridden, slices.Compact(p.overridden)...)
	}
	return edits, overridden, nil
}

func (p *putBack) paths() []string { return slices.SortedFunc(maps.Keys(p.edits), relpath.Compare) }

func (p *putBack) add(name string, before, after stamp) {
	p.edits[name] = journal.Edit{Root: p.roots.path(p.root), Path: name, Before: before, After: after}
}

// override notes a host edit. The private home has none.
func (p *putBack) override(name string) {
	if p.root != "" {
		name = path.Join(p.root, name)
		p.overridden = append(p.overridden, strings.TrimPrefix(name, p.project+"/"))
	}
}

func (p *putBack) plan(files []File) error {
	known, added := relpath.Set{}, relpath.Set{}
	for _, file := range files {
		known[file.Path] = true
		if !file.Stamp.Exists() && path.Base(file.Path) == gitName {
			added[file.Path] = true
		}
	}
	for _, file := range files {
		// The host may have come to rely on an object, and a spare one harms nothing.
		if !file.Stamp.Exists() && p.Step.Kind == timeline.Apply && p.IsObject(p.root, file.Path) && !added.Covers(file.Path) {
			continue
		}
		if err := p.planFile(file); err != nil {
			return err
		}
	}
	if err := p.dropLaterSideFiles(files); err != nil {
		return err
	}
	if p.root == "" {
		if err := p.removeNewFiles(known); err != nil {
			return err
		}
	}
	if err := p.emptyFolders(); err != nil {
		return err
	}
	return p.addParents()
}

func (p *putBack) planFile(file File) error {
	now, err := p.names.Stat(file.Path)
	if err != nil {
		return err
	}
	// Two versions can look alike; then only the inode tells the successor.
	isSuccessor := now.HasContent() && now.Inode == file.Successor.Inode && now.Inode != file.Stamp.Inode
	if p.Alike(now, file.Stamp) && !isSuccessor || file.Stamp.Exists() && !file.Stamp.IsFolder() && !file.Stamp.HasContent() {
		return nil
	}
	if p.hostEdited(file, now) {
		p.override(file.Path)
	}
	p.add(file.Path, now, file.Stamp)
	edit := p.edits[file.Path]
	edit.AfterAttributes = file.Attributes
	if file.Stamp.HasContent() {
		edit.Source, err = Blob(p.Dir, file.Blob)
		// Checkpoints share their files with each other.
		edit.After, edit.Share = edit.Source.Stamp, p.Step.Kind != timeline.Checkpoint
		edit.After.UID, edit.After.GID = file.Stamp.UID, file.Stamp.GID
	}
	p.edits[file.Path] = edit
	return err
}

// dropLaterSideFiles removes those that a database has got since the step. They would
// be taken for the earlier database's.
func (p *putBack) dropLaterSideFiles(files []File) error {
	known := map[string]File{}
	for _, file := range files {
		known[file.Path] = file
	}
	for _, name := range p.paths() {
		database, _ := sqlitefile.Split(name)
		source := p.edits[name].Source
		if !sqlitefile.IsAt(p.dir, database) && (source.Dir == nil || name != database || !sqlitefile.IsAt(source.Dir, source.Name)) {
			continue
		}
		for _, side := range sqlitefile.Files(database)[1:] {
			now, err := p.names.Stat(side)
			if err != nil {
				return err
			}
			// One that is older than the step belongs to both versions.
			if _, kept := known[side]; kept || now.Type != nofollow.File || now.ChangeTime < p.Step.Time.UnixNano() && side != database+sqlitefile.Index {
				continue
			}
			p.add(side, now, stamp{})
			if now.Size > 0 && side != database+sqlitefile.Index {
				p.override(side)
			}
		}
	}
	return nil
}

func (p *putBack) hostEdited(file File, now stamp) bool {
	switch {
	case p.Alike(now, file.Successor), now.IsFolder() && file.Successor.IsFolder() && now.Permissions() == file.Successor.Permissions():
		return false
	case file.Sum != "" && now.Type == file.Successor.Type && now.Size == file.Successor.Size && now.Mode == file.Successor.Mode:
		return Sum(nofollow.Version{Dir: p.dir, Name: file.Path, Stamp: now}) != file.Sum
	case file.Index != "":
		return gitfile.IndexDigest(nofollow.Version{Dir: p.dir, Name: file.Path, Stamp: now}) != file.Index
	}
	return now.Exists() || p.Step.Kind != timeline.Checkpoint
}

// removeNewFiles leaves folders, some of which are live sandboxes' mount points.
func (p *putBack) removeNewFiles(known relpath.Set) error {
	for _, name := range p.Kept.HomeScope {
		err := p.roots.walk("", name, func(file File) error {
			if file.Stamp.HasContent() && !known[file.Path] {
				p.add(file.Path, file.Stamp, stamp{})
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// emptyFolders deals with what was put since into folders that are to go: the
// folder stays, unless a file needs its place.
func (p *putBack) emptyFolders() error {
	for _, name := range slices.Backward(p.paths()) {
		edit := p.edits[name]
		if !edit.Before.IsFolder() || edit.After.IsFolder() {
			continue
		}
		if !edit.After.Exists() {
			if err := p.spareIfInUse(name); err != nil {
				return err
			}
			continue
		}
		err := p.dir.Walk(name, func(inside string, found stamp) error {
			if _, planned := p.edits[inside]; !planned {
				p.add(inside, found, stamp{})
				p.override(inside)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *putBack) spareIfInUse(folder string) error {
	dir, err := p.dir.Sub(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	names, err := dir.Names()
	for _, name := range names {
		if _, planned := p.edits[relpath.Join(folder, name)]; !planned {
			delete(p.edits, folder)
		}
	}
	return err
}

// addParents makes again the folders that have been taken away since.
func (p *putBack) addParents() error {
	parents := relpath.Set{}
	for name, edit := range p.edits {
		if edit.After.Exists() {
			parents.AddAbove(name)
		}
	}
	for name := range parents {
		if _, planned := p.edits[name]; planned {
			continue
		}
		now, err := p.names.Stat(name)
		if err != nil {
			return err
		}
		if !now.IsFolder() {
			p.add(name, now, NewFolder)
		}
		if !now.IsFolder() && now.Exists() {
			p.override(name)
		}
	}
	return nil
}
