package journal

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// Progress hears of each step before it is taken. An error abandons the transaction.
type Progress func(action string, done, total int) error

// SourcesChanged lists the edits whose sources were being written.
type SourcesChanged []int

func (SourcesChanged) Error() string { return "files changed while they were copied" }

// KeptPrefix begins the name of each file that an edit replaced.
const KeptPrefix = "old-"

// Kept names the file, in the transaction's folder, that holds what an edit replaced.
func Kept(edit int) string { return KeptPrefix + strconv.Itoa(edit) }

func staged(edit int) string { return "new-" + strconv.Itoa(edit) }

// Prepare stages the edits, using the empty folder dir, and changes nothing that
// they name. It corrects each After to what the filesystem could store. The
// caller must Commit, which holds the locks, or Abandon the result.
func Prepare(dir string, edits []Edit, progress Progress, locks ...Lock) (*Transaction, error) {
	t, err := open(dir)
	if err != nil {
		return nil, err
	}
	t.progress = progress
	if err := t.prepare(edits, locks); err != nil {
		return nil, errors.Join(err, t.Abandon())
	}
	return t, nil
}

func (t *Transaction) prepare(edits []Edit, locks []Lock) error {
	targets := slices.Clip(edits)
	for _, l := range locks {
		targets = append(targets, Edit{Root: l.Root, Path: l.Path})
	}
	above, err := t.foldersAbove(targets)
	if err != nil {
		return err
	}
	stages, err := t.chooseStages(targets, above)
	if err != nil {
		return err
	}
	if err := t.makeStages(); err != nil {
		return err
	}
	for i, l := range locks {
		t.Locks = append(t.Locks, lock{l, stages[len(edits)+i]})
	}
	if err := t.makeTokens(); err != nil {
		return err
	}
	parents := t.describeParents(edits, above)
	var mu sync.Mutex
	var changed SourcesChanged
	err = parallel.Each(len(edits), func(done int) error { return t.progress("copying", done, len(edits)) }, func(i int) error {
		err := t.stageEdit(i, &edits[i], t.stageDirs[stages[i]], parents[nearestPlace(above, edits[i])])
		if errors.Is(err, nofollow.ErrChanged) {
			mu.Lock()
			defer mu.Unlock()
			changed = append(changed, i)
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	if changed != nil {
		return changed
	}
	t.Steps = planSteps(edits, above)
	for i, step := range t.Steps {
		if step.Action == take || step.Action == put {
			t.Steps[i].Stage = stages[step.Edit]
		}
	}
	return nil
}

func (t *Transaction) foldersAbove(edits []Edit) (map[place]nofollow.Stamp, error) {
	above, seen := map[place]nofollow.Stamp{}, map[place]bool{}
	for _, edit := range edits {
		root, err := t.root(edit.Root)
		if err != nil {
			return nil, err
		}
		for at := (place{edit.Root, path.Dir(edit.Path)}); !seen[at]; at.path = path.Dir(at.path) {
			seen[at] = true
			stamp, err := root.Stat(at.path)
			if err != nil && !errors.Is(err, fs.ErrPermission) {
				return nil, err
			}
			if stamp.IsFolder() {
				above[at] = stamp
			}
		}
	}
	return above, nil
}

// nearestPlace returns the closest folder above an edit that exists already.
func nearestPlace(above map[place]nofollow.Stamp, edit Edit) place {
	at := place{edit.Root, path.Dir(edit.Path)}
	for !above[at].Exists() && at.path != "." {
		at.path = path.Dir(at.path)
	}
	return at
}

// chooseStages gives each edit a stage that a rename can reach: the transaction's
// own folder, or else a new one at the top of the edit's filesystem.
func (t *Transaction) chooseStages(edits []Edit, above map[place]nofollow.Stamp) ([]int, error) {
	own, err := t.dir.Volume(".")
	if err != nil {
		return nil, err
	}
	byVolume, byFolder := map[nofollow.Volume]int{own: 0}, map[place]int{}
	stages := make([]int, len(edits))
	for i, edit := range edits {
		at := nearestPlace(above, edit)
		if _, known := byFolder[at]; !known {
			root := t.roots[at.root]
			volume, err := root.Volume(at.path)
			if err != nil {
				return nil, err
			}
			if _, known := byVolume[volume]; !known {
				top := at.path
				for up, _ := root.Volume(path.Dir(top)); top != "." && up == volume; up, _ = root.Volume(path.Dir(top)) {
					top = path.Dir(top)
				}
				t.Stages = append(t.Stages, stage{at.root, path.Join(top, ".parcai-"+rand.Text())})
				byVolume[volume] = len(t.Stages)
			}
			byFolder[at] = byVolume[volume]
		}
		stages[i] = byFolder[at]
	}
	return stages, nil
}

func (t *Transaction) makeStages() error {
	if len(t.Stages) == 0 {
		return nil
	}
	// Written down first, so that a crash leaves no litter in the user's folders.
	if err := statefile.Write(filepath.Join(t.dir.Path(), journalFile), t.record); err != nil {
		return err
	}
	for _, stage := range t.Stages {
		if err := t.roots[stage.Root].Mkdir(stage.Path, ownerAll); err != nil {
			return err
		}
	}
	return t.openStages()
}

func (t *Transaction) stageEdit(i int, edit *Edit, stage *nofollow.Dir, parent parent) (err error) {
	root := t.roots[edit.Root]
	if stage != t.dir && edit.Before.HasContent() {
		// Now, while a full disk can still stop everything.
		old := nofollow.Version{Dir: root, Name: edit.Path, Stamp: edit.Before}
		if err := old.CopyTo(t.dir, Kept(i), edit.Before.Mode); err != nil {
			return hostChanged(*edit, err)
		}
	}
	if edit.Before.IsFolder() && !edit.After.IsFolder() {
		edit.BeforeAttributes = root.Attributes(edit.Path)
	}
	if !edit.After.HasContent() {
		return nil
	}
	if !edit.Share || edit.Source.Dir.HardLink(edit.Source.Name, stage, staged(i)) != nil {
		err = t.stageCopy(edit, stage, staged(i), parent)
	}
	if err == nil && edit.After.ModTime != edit.Source.Stamp.ModTime {
		// Another user's file keeps its time.
		err = unless(fs.ErrPermission, stage.SetModTime(staged(i), edit.After.ModTime))
	}
	if err == nil {
		edit.After, err = stage.Stat(staged(i))
	}
	return err
}

func hostChanged(edit Edit, err error) error {
	if errors.Is(err, nofollow.ErrChanged) {
		return &fs.PathError{Op: "replace", Path: path.Join(edit.Root, edit.Path), Err: ErrTargetChanged}
	}
	return err
}

// syncEach is the number of files past which one flush of the filesystem is quicker.
const syncEach = 32

func flush(dir *nofollow.Dir, names []string) error {
	if len(names) > syncEach {
		return dir.SyncAll()
	}
	// At once, so that they share one commit of the filesystem's own journal.
	failures := make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			defer parallel.Contain(&failures[i])
			// A link has nothing to flush but its folder.
			if err := dir.Sync(name); !nofollow.IsGone(err) {
				failures[i] = err
			}
		})
	}
	group.Wait()
	if slices.ContainsFunc(failures, func(err error) bool { return errors.Is(err, fs.ErrPermission) }) {
		return dir.SyncAll()
	}
	return errors.Join(failures...)
}
