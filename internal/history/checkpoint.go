package history

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Scope returns the contents of a checkpoint that has saved nothing yet.
func Scope(inClone, inHome, onHost []string) Contents {
	return Contents{CloneScope: possible(inClone), HomeScope: possible(inHome), RealScope: possible(withSideFiles(onHost))}
}

// Checkpoint saves kept's changes, whose content is sources, and the files in its scope.
func (h *History) Checkpoint(step timeline.Step, kept Contents, sources []nofollow.Version) (*timeline.Step, error) {
	roots := h.newRoots()
	defer roots.close()
	var err error
	if kept.Files, err = roots.list(kept); err != nil {
		return nil, err
	}
	for i, file := range kept.Files {
		kept.Files[i].Blob = "file-" + strconv.Itoa(i)
		source := nofollow.Version{Dir: roots.open[file.Root], Name: file.Path, Stamp: file.Stamp}
		sources = append(sources, source)
		if file.Root != "" {
			kept.Files[i].succeed(source)
		}
		if file.Stamp.IsFolder() && file.Root != "" {
			kept.Files[i].Attributes = source.Dir.Attributes(file.Path)
		}
	}
	step.Tops = h.tops(kept)
	recorded, err := h.Record(step, nil, func(dir *nofollow.Dir, into *Contents) error {
		*into = kept
		return h.copyAll(dir, into, sources, step.Tops)
	})
	if err != nil {
		return nil, ExplainFailure("saved", err)
	}
	h.Prune()
	return recorded, nil
}

// withSideFiles adds the logs of the databases among some real paths.
func withSideFiles(paths []string) []string {
	all := slices.Clone(paths)
	for _, name := range paths {
		if folder, err := nofollow.OpenReal(path.Dir(name)); err == nil {
			if sqlitefile.IsAt(folder, path.Base(name)) {
				all = append(all, name+sqlitefile.Journal, name+sqlitefile.WAL)
			}
			folder.Close()
		}
	}
	return all
}

// possible is Outermost without the names that no file can have.
func possible(paths []string) []string {
	const longestName = 255
	return slices.DeleteFunc(relpath.Outermost(paths), func(name string) bool {
		return strings.Contains(name, "\x00") || slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > longestName })
	})
}

// copyAll saves sources, which are those of kept's changes and then of its files.
// What an earlier checkpoint has too is linked from there.
func (h *History) copyAll(dir *nofollow.Dir, kept *Contents, sources []nofollow.Version, tops []string) error {
	earlier, release := h.earlierCopies(sources, tops)
	defer release()
	nofollow.Outwait(time.Now().UnixNano())
	copyOne := func(i int) error {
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
	}
	copyEach := func(progress journal.Progress) error {
		return parallel.Each(len(sources), func(done int) error { return progress("saving", done, len(sources)) }, copyOne)
	}
	if h.Lend == nil {
		return copyEach(h.Progress)
	}
	return h.Lend(copyEach)
}

// copyCurrent copies a file that may be changing, and notes which version it got.
func copyCurrent(source nofollow.Version, dir *nofollow.Dir, blob string, saved *stamp) (err error) {
	const attempts = 5
	source.Growing = true
	for range attempts {
		*saved = source.Stamp
		if !saved.HasContent() {
			return nil
		}
		if err = source.CopyTo(dir, blob, saved.Mode); !errors.Is(err, nofollow.ErrChanged) {
			return err
		}
		source.Stamp, _ = source.Dir.Stat(source.Name)
	}
	return err
}

// FilesAreAsKept takes what can no longer be listed for changed.
func (h *History) FilesAreAsKept(kept Contents) bool {
	roots := h.newRoots()
	defer roots.close()
	now, err := roots.list(kept)
	return err == nil && slices.EqualFunc(now, kept.Files, func(a, b File) bool {
		return a.Root == b.Root && a.Path == b.Path && IsUntouched(a.Stamp, b.Stamp)
	})
}

// IsUntouched allows for saving an unreadable file, which moves its change time.
func IsUntouched(now, saved stamp) bool {
	return now.Same(saved) || saved.Mode&0o400 == 0 && now.Like(saved) && now.Inode == saved.Inode
}

// earlierCopy is a version that a checkpoint has saved.
type earlierCopy struct {
	dir  *nofollow.Dir
	blob string
}

// tops sums up a checkpoint's scope in a few paths.
func (h *History) tops(kept Contents) []string {
	const few = 16
	tops := slices.Concat(kept.CloneScope, kept.RealScope)
	for _, name := range kept.HomeScope {
		tops = append(tops, path.Join(h.Home, name))
	}
	for tops = relpath.Outermost(tops); len(tops) > few; tops = relpath.Outermost(tops) {
		for i, name := range tops {
			tops[i] = path.Dir(name)
		}
	}
	return tops
}

// overlap takes a step without tops to hold anything.
func overlap(stepTops, tops []string) bool {
	return len(stepTops) == 0 || slices.ContainsFunc(stepTops, func(a string) bool {
		return slices.ContainsFunc(tops, func(b string) bool { return relpath.Holds(a, b) || relpath.Holds(b, a) })
	})
}

// copyCost is the work of copying, in small files.
func copyCost(files int, bytes int64) int64 { return int64(files) + bytes/(16<<10) }

// earlierCopies finds the sources in earlier checkpoints. It reads only those that
// may save more than the reading costs.
func (h *History) earlierCopies(sources []nofollow.Version, tops []string) (found map[stamp]earlierCopy, release func()) {
	// Reading this many entries of a step costs about as much as copying a small
	// file, and a step that holds less than this share of what is missing is passed over.
	const entriesPerCopy, leastShare, mostSteps = 16, 64, 32
	missing, cost := map[stamp]bool{}, int64(0)
	for _, source := range sources {
		if source.Stamp.HasContent() && !missing[source.Stamp] {
			missing[source.Stamp], cost = true, cost+copyCost(1, source.Stamp.Size)
		}
	}
	found = map[stamp]earlierCopy{}
	var opened []*nofollow.Dir
	budget := cost * entriesPerCopy
	for _, step := range h.Steps() {
		worthReading := int64(step.Count) <= min(budget, cost*entriesPerCopy) && copyCost(step.Count, step.Bytes) > cost/leastShare
		if step.Kind != timeline.Checkpoint || !worthReading || len(opened) == mostSteps || !overlap(step.Tops, tops) {
			continue
		}
		dir, kept, err := h.OpenStep(step.ID)
		if err != nil {
			continue
		}
		opened, budget = append(opened, dir), budget-int64(step.Count)
		take := func(version stamp, blob string) {
			if missing[version] {
				delete(missing, version)
				found[version], cost = earlierCopy{dir, blob}, cost-copyCost(1, version.Size)
			}
		}
		for _, change := range kept.Changes {
			take(change.Own, change.Blob)
		}
		for _, file := range kept.Files {
			take(file.Stamp, file.Blob)
		}
	}
	return found, func() {
		for _, dir := range opened {
			dir.Close()
		}
	}
}
