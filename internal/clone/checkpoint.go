package clone

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/parcai/parcai/internal/clone/timeline"
	"github.com/parcai/parcai/internal/nofollow"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/relpath"
	"github.com/parcai/parcai/internal/statefile"
)

// The most that one checkpoint saves of real folders.
const (
	MaxRealBytes = 1 << 30
	MaxRealFiles = 200_000
)

// CheckpointOptions says what to save. Each list may be empty.
type CheckpointOptions struct {
	// Clone is absolute paths in the project.
	Clone []string
	// Home is paths relative to the private home.
	Home []string
	// Real is host paths whose folders have no links.
	Real  []string
	Label string
}

// Checkpoint saves a point that Undo returns to.
func (c *Clone) Checkpoint(options CheckpointOptions) (Outcome, error) {
	kept := contents{CloneScope: options.Clone, HomeScope: options.Home}
	var sources []nofollow.Version
	if len(options.Clone) > 0 {
		items, picked, err := c.find(options.Clone)
		if err != nil {
			return Outcome{}, err
		}
		for i, it := range withFooting(items, newStaging(items).chooseToSave(picked.has)) {
			kept.Changes, sources = append(kept.Changes, keptChangeOf(it, i)), append(sources, it.ownVersion())
		}
	}
	roots := c.newRoots()
	defer roots.close()
	var err error
	if kept.Files, err = listTargets(roots, options); err != nil {
		return Outcome{}, err
	}
	for i, file := range kept.Files {
		kept.Files[i].Blob = "file-" + strconv.Itoa(i)
		sources = append(sources, nofollow.Version{Dir: roots.open[file.Root], Name: file.Path, Stamp: file.Stamp})
	}
	step := timeline.Step{Kind: timeline.Checkpoint, Label: options.Label, HasRealFiles: len(options.Real) > 0}
	recorded, err := c.record(step, nil, func(dir *nofollow.Dir, into *contents) error {
		*into = kept
		return c.copyAll(dir, into, sources)
	})
	if err != nil {
		return Outcome{}, explainFailure("saved", err)
	}
	c.prune()
	return Outcome{Step: recorded}, nil
}

func listTargets(roots *roots, options CheckpointOptions) ([]keptFile, error) {
	var files []keptFile
	for _, name := range outermost(options.Home) {
		if err := roots.walk("", name, func(file keptFile) error { files = append(files, file); return nil }); err != nil {
			return nil, err
		}
	}
	inHome, bytes := len(files), int64(0)
	for _, name := range outermost(options.Real) {
		err := roots.walk(path.Dir(name), path.Base(name), func(file keptFile) error {
			file.Successor = file.Stamp
			files = append(files, file)
			if bytes += contentSize(file.Stamp); bytes > MaxRealBytes || len(files)-inHome > MaxRealFiles {
				return problem.New("%s is too large for a checkpoint, which saves up to %d MiB and %d files of real folders", name, MaxRealBytes>>20, MaxRealFiles).
					Hint("name only the paths that the command will change")
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// outermost drops the paths that lie below others.
func outermost(paths []string) []string {
	var tops []string
	for i, name := range paths {
		covered := func(other string) bool { return other != name && relpath.Holds(other, name) }
		if !slices.ContainsFunc(paths, covered) && !slices.Contains(paths[:i], name) {
			tops = append(tops, name)
		}
	}
	return tops
}

// copyAll saves sources, which are those of kept's changes and then of its files.
// What the last checkpoint has too is linked from there.
func (c *Clone) copyAll(dir *nofollow.Dir, kept *contents, sources []nofollow.Version) error {
	previous, earlier := c.lastCheckpoint()
	defer previous.Close()
	nofollow.Outwait(time.Now().UnixNano())
	return parallel.Each(len(sources), func(done int) error { return c.config.Progress("saving", done, len(sources)) }, func(i int) error {
		var blob string
		var saved *stamp
		if i < len(kept.Changes) {
			blob, saved = kept.Changes[i].Blob, &kept.Changes[i].Own
		} else {
			blob, saved = kept.Files[i-len(kept.Changes)].Blob, &kept.Files[i-len(kept.Changes)].Stamp
		}
		if same, found := earlier[*saved]; found && previous.HardLink(same, dir, blob) == nil {
			return nil
		}
		return copyCurrent(sources[i], dir, blob, saved)
	})
}

// copyCurrent copies a file that may be changing, and notes which version it got.
func copyCurrent(source nofollow.Version, dir *nofollow.Dir, blob string, saved *stamp) (err error) {
	const attempts = 5
	source.Growing = true
	for range attempts {
		if *saved = source.Stamp; !saved.HasContent() {
			return nil
		}
		if err = source.CopyTo(dir, blob, saved.Mode); !errors.Is(err, nofollow.ErrChanged) {
			return err
		}
		source.Stamp, _ = source.Dir.Stat(source.Name)
	}
	return err
}

// lastCheckpoint returns its folder, and the blob of each version in it.
func (c *Clone) lastCheckpoint() (*nofollow.Dir, map[stamp]string) {
	steps := c.timeline.Steps()
	i := slices.IndexFunc(steps, func(step timeline.Step) bool { return step.Kind == timeline.Checkpoint })
	if i < 0 {
		return nil, nil
	}
	dir, kept, _ := c.openStep(steps[i].ID)
	blobs := map[stamp]string{}
	for _, change := range kept.Changes {
		blobs[change.Own] = change.Blob
	}
	for _, file := range kept.Files {
		blobs[file.Stamp] = file.Blob
	}
	if dir == nil {
		return nil, nil
	}
	return dir, blobs
}

// NoteRealWrites records what a command that could write real files since started
// did to those in the last checkpoint, so that Undo does not take it for the host's work.
func (c *Clone) NoteRealWrites(started time.Time) error {
	steps := c.timeline.Steps()
	i := slices.IndexFunc(steps, func(step timeline.Step) bool { return step.HasRealFiles })
	if i < 0 {
		return nil
	}
	dir, kept, err := c.openStep(steps[i].ID)
	if err != nil {
		return err
	}
	defer dir.Close()
	roots := c.newRoots()
	defer roots.close()
	const clockTick = 10 * time.Millisecond
	noted := false
	for i, file := range kept.Files {
		if file.Root == "" {
			continue
		}
		if now, err := roots.stat(file.Root, file.Path); err == nil && !now.Like(file.Successor) && now.ChangeTime > started.Add(-clockTick).UnixNano() {
			kept.Files[i].Successor, noted = now, true
		}
	}
	if !noted {
		return nil
	}
	return statefile.WriteDurably(filepath.Join(dir.Path(), contentsFile), kept)
}

// roots opens the folders that kept files name.
type roots struct {
	home string
	open map[string]*nofollow.Dir
}

func (c *Clone) newRoots() *roots {
	return &roots{home: c.config.Home, open: map[string]*nofollow.Dir{}}
}

func (r *roots) path(root string) string {
	if root == "" {
		return r.home
	}
	return root
}

func (r *roots) dir(root string) (*nofollow.Dir, error) {
	if r.open[root] == nil {
		dir, err := nofollow.Open(r.path(root))
		if err != nil {
			return nil, err
		}
		if r.open[root] = dir; root == "" {
			dir.Force()
		}
	}
	return r.open[root], nil
}

func (r *roots) stat(root, name string) (stamp, error) {
	dir, err := r.dir(root)
	if err != nil {
		return stamp{}, err
	}
	return dir.Stat(name)
}

// walk visits the folders, files and links at and below a path.
func (r *roots) walk(root, name string, visit func(keptFile) error) error {
	dir, err := r.dir(root)
	if err != nil {
		return err
	}
	return dir.Walk(name, func(name string, found stamp) error {
		mountPoint := root == "" && found.Type == nofollow.File && found.Mode == 0 && found.Size == 0
		if name == "." {
			return nil
		}
		if mountPoint || !found.IsFolder() && !found.HasContent() {
			return fs.SkipDir
		}
		return visit(keptFile{Root: root, Path: name, Stamp: found})
	})
}

func (r *roots) close() {
	for _, dir := range r.open {
		dir.Close()
	}
}
