package history

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// Outside the clone nothing watches what a command writes. So what it may destroy there
// is saved before it starts, and compared when it has ended.

// Guard is what lay in some trees of the private home and the host. It is stored while its command runs.
type Guard struct {
	Scope Scope
	// Files have the saved version both before and after.
	Files []Change
	Label string
	// Since is the newest step when it was saved.
	Since uint64

	// file is where it is stored, if anywhere.
	file string
	// found is what Compare has returned, whose content waits for its step.
	found []Change
}

const guardPrefix = "guard-"

// Save keeps what lies in a scope outside the clone. Drop must follow.
func (h *History) Save(scope Scope, label string) (*Guard, error) {
	g := &Guard{Scope: Scope{Home: possible(scope.Home), Real: possible(withSideFiles(scope.Real))}, Label: label, Since: h.LastID()}
	roots := h.newRoots()
	defer roots.close()
	var err error
	if g.Files, err = roots.list(g.Scope); err == nil {
		err = h.keepFiles(roots, g.Files, true)
	}
	if err != nil {
		return nil, ExplainFailure("saved", err)
	}
	for i := range g.Files {
		g.Files[i].Before = g.Files[i].After
	}
	h.guards[g] = true
	return g, nil
}

// keepFiles stores the versions after. With whole, it fails rather than leave one out.
func (h *History) keepFiles(roots *roots, files []Change, whole bool) error {
	const attempts = 5
	nofollow.Outwait(time.Now().UnixNano())
	var copies []*Copy
	for i := range files {
		file := &files[i]
		source := nofollow.Version{Dir: roots.open[file.Root], Name: file.Path, Stamp: file.After.Stamp, Growing: true}
		if earlier, found := h.saved[source.Stamp]; found && h.holds(earlier) {
			file.After = earlier
			continue
		}
		file.After.Index = IndexDigest(file.Place, source)
		if source.Stamp.IsFolder() && file.Root != "" {
			file.After.Attributes = source.Dir.Attributes(file.Path)
		}
		need := Identity
		if whole {
			need = OnlyCopy
		}
		copies = append(copies, &Copy{From: source, Into: &file.After, Need: need})
	}
	for attempt := 1; len(copies) > 0; attempt++ {
		if err := h.Keep(copies, whole); err != nil || !whole {
			return err
		}
		if i := slices.IndexFunc(copies, func(c *Copy) bool { return c.TooLarge || c.Unsteady && attempt == attempts }); i >= 0 {
			return problem.New("%s is too large for the history's budget, or keeps changing", copies[i].From.Name).Hint(RaiseBudget)
		}
		copies = slices.DeleteFunc(copies, func(c *Copy) bool { return !c.Unsteady })
		for _, c := range copies {
			c.From.Stamp, _ = c.From.Dir.Stat(c.From.Name)
			c.Into.Stamp = c.From.Stamp
		}
	}
	if whole {
		h.saved = make(map[stamp]Version, len(files))
		for _, file := range files {
			h.saved[file.After.Stamp] = file.After
		}
	}
	return nil
}

// IndexDigest is "" for any other file than a git index.
func IndexDigest(place Place, file nofollow.Version) string {
	if place.Unit == "" || path.Base(place.Path) != "index" || file.Stamp.Type != nofollow.File {
		return ""
	}
	return gitfile.IndexDigest(file)
}

// Persist lets a guard outlast a crash, after which Open compares it.
func (h *History) Persist(g *Guard) error {
	g.file = filepath.Join(h.steps.Path(), guardPrefix+rand.Text())
	return statefile.WriteDurably(g.file, g)
}

// Drop ends a guard, which may be nil.
func (h *History) Drop(g *Guard) {
	delete(h.guards, g)
	if g != nil && g.file != "" {
		_ = os.Remove(g.file)
	}
}

// Compare returns what has changed in a guard's scope. Of new real files it names only those that
// the scope does, and those that would overrule what is put back in a git folder: others may be anyone's.
func (h *History) Compare(g *Guard) ([]Change, error) {
	roots := h.newRoots()
	defer roots.close()
	var changes []Change
	known := map[string]bool{}
	for _, file := range g.Files {
		known[file.Full()] = true
		now, err := roots.stat(file.Root, file.Path)
		if err != nil && !nofollow.IsGone(err) {
			return nil, err
		}
		if !IsUntouched(now, file.Before.Stamp) {
			changes = append(changes, Change{file.Place, file.Before, Version{Stamp: now}})
		}
	}
	add := func(file Change) error {
		inGit := file.Unit != "" && path.Base(file.Unit) == gitName
		if inGit && path.Dir(file.Path) == file.Unit && slices.Contains(gitStores, path.Base(file.Path)) {
			return fs.SkipDir
		}
		// The folders of the private home include the mount points of live sandboxes.
		wanted := file.Root == "" && file.After.Stamp.HasContent() || inGit && known[filepath.Join(file.Root, file.Unit)] || slices.Contains(g.Scope.Real, file.Full())
		if wanted && !known[file.Full()] {
			changes, known[file.Full()] = append(changes, file), true
		}
		return nil
	}
	// What cannot be listed cannot be removed either.
	_ = roots.walkScope(g.Scope, add)
	if err := h.keepFiles(roots, changes, false); err != nil {
		return nil, err
	}
	g.found = slices.DeleteFunc(changes, func(change Change) bool { return change.Before.Equal(change.After) })
	return g.found, nil
}

// Forget takes changes that are recorded out of a guard that goes on.
func (g *Guard) Forget(changes []Change) {
	after := map[string]Change{}
	for _, change := range changes {
		if g.Scope.covers(change.Place, true) {
			after[change.Full()] = Change{change.Place, change.After, change.After}
		}
	}
	g.Files = slices.DeleteFunc(g.Files, func(file Change) bool { _, changed := after[file.Full()]; return changed })
	for _, name := range sortedPaths(after) {
		g.Files = append(g.Files, after[name])
	}
}

// IsUntouched allows for saving an unreadable file, which moves its change time.
func IsUntouched(now, saved stamp) bool {
	return now.Same(saved) || saved.Mode&0o400 == 0 && now.Like(saved) && now.Inode == saved.Inode
}

// recoverGuards records what the commands that a crash cut short have done outside the clone.
func (h *History) recoverGuards() error {
	names, err := h.steps.Names()
	// All are read first, so that none has its content taken for litter.
	failures := map[*Guard]error{}
	for _, name := range names {
		if !strings.HasPrefix(name, guardPrefix) {
			continue
		}
		g := &Guard{file: filepath.Join(h.steps.Path(), name)}
		if statefile.IsUnfinished(name) {
			h.Drop(g) // Its command never began.
			continue
		}
		h.guards[g], failures[g] = true, statefile.Read(g.file, g)
		if errors.Is(failures[g], statefile.ErrNewer) {
			return failures[g]
		}
	}
	for g, failure := range failures {
		entry := Entry{Step: timeline.Step{Kind: timeline.Command, Label: g.Label, Others: []string{"whatever ran while parcai was down"}}}
		if failure == nil {
			entry.Real, failure = h.Compare(g)
		}
		if failure == nil {
			entry.Real = h.withoutRecorded(entry.Real, g.Since)
		}
		if failure == nil && len(entry.Real) > 0 {
			_, failure = h.Record(&entry)
		}
		// After a full disk, the next Open tries again.
		if !problem.IsNoSpace(failure) {
			h.Drop(g)
		}
		if failure != nil {
			h.notify(problem.HintOf(failure), "what an interrupted command did outside the clone cannot be undone: %v", failure)
		}
	}
	return err
}

// withoutRecorded leaves out the changes that the steps after one have, since a crash may come between a step and the end of its guard.
func (h *History) withoutRecorded(changes []Change, since uint64) []Change {
	recorded := map[string]Version{}
	for _, step := range h.After(since) {
		contents, _ := h.Read(step.ID)
		for _, change := range contents.Real {
			if step.Kind != timeline.Checkpoint {
				recorded[change.Full()] = change.After
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(changes), func(change Change) bool {
		after, found := recorded[change.Full()]
		return found && after.Equal(change.After)
	})
}

// CheckpointScope returns what the user's newest checkpoint covers of the real files. Commands that
// write there are guarded, so that the return to it can tell their work from the user's.
func (h *History) CheckpointScope() []string {
	step, found := h.Latest(func(step *timeline.Step) bool {
		return step.Kind == timeline.Checkpoint && step.HasRealFiles && step.Stands()
	})
	if !found {
		return nil
	}
	contents, _ := h.Read(step.ID)
	return contents.Scope.Real
}
