package clone

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// The most that one checkpoint saves of real folders.
const (
	maxRealBytes = 1 << 30
	maxRealFiles = 200_000
)

// CheckpointOptions says what to save. Each list may be empty, and no path need exist.
type CheckpointOptions struct {
	// Clone is absolute paths in the project.
	Clone []string
	// Home is paths relative to the private home.
	Home []string
	// Real is host paths whose folders have no links.
	Real  []string
	Label string
	// Automatic marks the checkpoint before a destructive command.
	Automatic bool
}

// Checkpoint saves a point that Undo returns to.
func (c *Clone) Checkpoint(options CheckpointOptions) (Outcome, error) {
	kept := contents{CloneScope: possible(options.Clone), HomeScope: possible(options.Home), RealScope: possible(withSideFiles(options.Real))}
	var sources []nofollow.Version
	if len(kept.CloneScope) > 0 {
		items, picked, err := c.findWithin(kept.CloneScope)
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
	if kept.Files, err = roots.list(kept); err != nil {
		return Outcome{}, err
	}
	for i, file := range kept.Files {
		kept.Files[i].Blob = "file-" + strconv.Itoa(i)
		source := nofollow.Version{Dir: roots.open[file.Root], Name: file.Path, Stamp: file.Stamp}
		if sources = append(sources, source); file.Root != "" {
			kept.Files[i].succeed(source)
		}
		if file.Stamp.IsFolder() && file.Root != "" {
			kept.Files[i].Attributes = source.Dir.Attributes(file.Path)
		}
	}
	step := timeline.Step{Kind: timeline.Checkpoint, Label: options.Label, Automatic: options.Automatic, HasRealFiles: len(options.Real) > 0, Tops: c.tops(kept)}
	recorded, err := c.record(step, nil, func(dir *nofollow.Dir, into *contents) error {
		*into = kept
		return c.copyAll(dir, into, sources, step.Tops)
	})
	if err != nil {
		return Outcome{}, explainFailure("saved", err)
	}
	c.prune()
	return Outcome{Step: recorded}, nil
}

// withSideFiles adds the logs of the databases among some real paths.
func withSideFiles(paths []string) []string {
	all := slices.Clone(paths)
	for _, name := range paths {
		if folder, err := nofollow.OpenReal(path.Dir(name)); err == nil {
			if isDatabase(folder, path.Base(name)) {
				all = append(all, name+sqlitefile.Journal, name+sqlitefile.WAL)
			}
			folder.Close()
		}
	}
	return all
}

// Outermost sorts paths, and drops those that lie in others.
func Outermost(paths []string) []string {
	if slices.Contains(paths, ".") {
		return []string{"."}
	}
	var tops []string
	for _, name := range slices.SortedFunc(slices.Values(paths), relpath.Compare) {
		if len(tops) == 0 || !relpath.Holds(tops[len(tops)-1], name) {
			tops = append(tops, name)
		}
	}
	return tops
}

// possible is Outermost without the names that no file can have.
func possible(paths []string) []string {
	const longestName = 255
	return slices.DeleteFunc(Outermost(paths), func(name string) bool {
		return strings.Contains(name, "\x00") || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > longestName })
	})
}

// copyAll saves sources, which are those of kept's changes and then of its files.
// What an earlier checkpoint has too is linked from there.
func (c *Clone) copyAll(dir *nofollow.Dir, kept *contents, sources []nofollow.Version, tops []string) error {
	earlier, release := c.earlierCopies(sources, tops)
	defer release()
	nofollow.Outwait(time.Now().UnixNano())
	return parallel.Each(len(sources), func(done int) error { return c.config.Progress("saving", done, len(sources)) }, func(i int) error {
		var blob string
		var saved *stamp
		if i < len(kept.Changes) {
			blob, saved = kept.Changes[i].Blob, &kept.Changes[i].Own
		} else {
			blob, saved = kept.Files[i-len(kept.Changes)].Blob, &kept.Files[i-len(kept.Changes)].Stamp
		}
		if same, found := earlier[*saved]; found && same.dir.HardLink(same.blob, dir, blob) == nil {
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

// DropIfUnchanged removes an automatic checkpoint if nothing has changed in its scope,
// so that undo does not stop there. While a process lives, which may be the command's
// and still at work, it removes only one that keeps nothing.
func (c *Clone) DropIfUnchanged(step uint64) (dropped bool, err error) {
	found, ok := c.findStep(step)
	if !ok || found.Kind != timeline.Checkpoint || !found.Automatic || found.Count > 0 && c.config.Sandboxes.Busy() {
		return false, nil
	}
	dir, kept, err := c.openStep(step)
	if err != nil {
		return false, err
	}
	dir.Close()
	if !c.filesAreAsKept(kept) {
		return false, nil
	}
	if same, err := c.cloneIsAsKept(kept); err != nil || !same {
		return false, err
	}
	err = c.timeline.Remove(step)
	return err == nil, err
}

// filesAreAsKept takes what can no longer be listed for changed.
func (c *Clone) filesAreAsKept(kept contents) bool {
	roots := c.newRoots()
	defer roots.close()
	now, err := roots.list(kept)
	return err == nil && slices.EqualFunc(now, kept.Files, func(a, b keptFile) bool {
		return a.Root == b.Root && a.Path == b.Path && isUntouched(a.Stamp, b.Stamp)
	})
}

func (c *Clone) cloneIsAsKept(kept contents) (bool, error) {
	if len(kept.CloneScope) == 0 {
		return true, nil
	}
	items, picked, err := c.findWithin(kept.CloneScope)
	if err != nil {
		return false, err
	}
	unseen := map[[2]string]stamp{}
	for _, change := range kept.Changes {
		unseen[[2]string{change.Root, change.Path}] = change.Own
	}
	for _, it := range items {
		key := [2]string{it.area.path, it.path}
		if own, found := unseen[key]; found && isUntouched(it.own, own) {
			delete(unseen, key)
		} else if it.staged() && picked.has(it) {
			return false, nil
		}
	}
	return len(unseen) == 0, nil
}

// isUntouched allows for saving an unreadable file, which moves its change time.
func isUntouched(now, saved stamp) bool {
	return now.Same(saved) || saved.Mode&0o400 == 0 && now.Like(saved) && now.Inode == saved.Inode
}

// Covering returns the newest step if that is the user's own checkpoint, and has saved
// all that options would, just as it is now. Otherwise it returns 0.
func (c *Clone) Covering(options CheckpointOptions) uint64 {
	steps := c.timeline.Steps()
	if len(steps) == 0 || steps[0].Kind != timeline.Checkpoint || steps[0].Automatic {
		return 0
	}
	dir, kept, err := c.openStep(steps[0].ID)
	if err != nil {
		return 0
	}
	dir.Close()
	for _, scopes := range [][2][]string{{kept.CloneScope, options.Clone}, {kept.HomeScope, options.Home}, {kept.RealScope, options.Real}} {
		if !slices.Equal(Outermost(scopes[0]), Outermost(slices.Concat(scopes[0], scopes[1]))) {
			return 0
		}
	}
	if same, _ := c.cloneIsAsKept(kept); !same || !c.filesAreAsKept(kept) {
		return 0
	}
	return steps[0].ID
}
