package history

import (
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// returnTo takes all in a checkpoint's scope back to what that saved. Nothing is merged.
func (r *Reversal) returnTo(checkpoint timeline.Step, saved Contents) error {
	r.named = true
	if err := r.returnView(checkpoint.ID, saved); err != nil {
		return err
	}
	files := r.followCommands(checkpoint.ID, saved)
	// What is new in the private home goes. Its folders stay, since some are live sandboxes' mount points.
	err := r.roots.walkScope(Scope{Home: saved.Scope.Home}, func(file Change) error {
		if _, known := files[file.Full()]; !known && file.After.Stamp.HasContent() {
			files[file.Full()] = file
		}
		return nil
	})
	if err != nil {
		return err
	}
	staying, err := r.checkGitSince(checkpoint, slices.Collect(maps.Values(files)))
	if err != nil {
		return err
	}
	for _, file := range files {
		if !r.wants(file.Place) || staying[file.Full()] {
			continue
		}
		m, err := r.real.at(r.roots.reroot(file.Place), file.After, file.Before)
		if err != nil {
			return err
		}
		if m.Root != "" && m.From.Stamp.Exists() && !m.From.Equal(file.After) && !m.From.Equal(file.Before) {
			r.real.clashes = append(r.real.clashes, m.Place)
		}
		m.set(file.Before, checkpoint.ID)
	}
	return nil
}

// checkGitSince is checkGit for the files that the return to a checkpoint would change.
func (r *Reversal) checkGitSince(checkpoint timeline.Step, files []Change) (relpath.Set, error) {
	var changes []Change
	for _, file := range files {
		if !file.isInGit() || file.Object || !r.wants(file.Place) {
			continue
		}
		m, err := r.real.at(r.roots.reroot(file.Place), file.After, file.Before)
		if err != nil {
			return nil, err
		}
		if !m.From.Equal(file.Before) {
			changes = append(changes, file)
		}
	}
	left := leftBy(files, nil)
	for _, file := range files {
		if m := r.real.moves[file.Full()]; m != nil && m.From.Equal(file.Before) {
			left[file.Full()] = file.Before
		}
	}
	return r.checkGit(checkpoint, changes, knowledge{left, true})
}

func (r *Reversal) returnView(checkpoint uint64, saved Contents) error {
	for _, change := range r.wanted(saved.View) {
		if r.view.Denies(change.Place) {
			return errDenied(change.Place)
		}
		m, err := r.staged.at(change.Place, change.Before)
		if err != nil {
			return err
		}
		if m.From.Base == nil || !m.From.Equal(change.Before) {
			m.set(change.Before, checkpoint)
		}
	}
	for place := range r.view.Staged() {
		if r.staged.moves[place.Full()] != nil || !saved.Scope.covers(place, false) || !r.wants(place) {
			continue
		}
		m, err := r.staged.at(place)
		if err != nil {
			return err
		}
		if m.From.Base != nil {
			m.set(m.From.Base.Version, checkpoint)
		}
	}
	return nil
}

// followCommands returns a checkpoint's real files, each with the version that commands have left
// after it. Any other is the user's own edit. It also notes the commands that the return leaves nothing of.
func (r *Reversal) followCommands(checkpoint uint64, saved Contents) map[string]Change {
	files := map[string]Change{}
	for _, file := range saved.Real {
		files[file.Full()] = file
	}
	for _, step := range r.After(checkpoint) {
		if kind := step.Origin(); kind == timeline.Apply || kind == timeline.Discard || step.Kind == timeline.Checkpoint {
			continue
		}
		later, err := r.Read(step.ID)
		if err != nil {
			continue
		}
		covered := !slices.ContainsFunc(later.View, func(change Change) bool { return !saved.Scope.covers(change.Place, false) })
		for _, change := range later.Real {
			file, known := files[change.Full()]
			switch {
			case !saved.Scope.covers(change.Place, true):
				covered = false
			case known && file.After.Equal(change.Before):
				files[change.Full()] = Change{file.Place, file.Before, change.After}
			case !known && change.Unit != "" && !change.Before.Stamp.Exists():
				files[change.Full()] = change
			}
		}
		if covered && step.Stands() && step.Kind != timeline.Undo {
			r.spent = slices.Insert(r.spent, 0, step.ID)
		}
	}
	return files
}
