package clone

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/diff/patch"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Query says which of the past a reader wants, and what it may see. Paths are absolute.
type Query struct {
	// Step is the only one, or 0 for any. Limit is how many at most, or 0 for all.
	Step  uint64
	Limit int
	// Paths picks changes; none means all. Those below Home name the private home too.
	Paths []string
	Home  string
	// Denied is left out. Protected is named but never shown, and with Confined so is any real file outside the project.
	Denied, Protected []string
	Confined          bool
	// SecretFiles, relative to the project, are masked besides those that the session knows.
	SecretFiles []string
	Bindings    map[string]secrets.Binding
}

// Past is steps that can be read while the clone goes on. It must be closed.
type Past struct {
	Query
	project string
	// steps are newest first.
	steps  []timeline.Step
	reader *history.Reader
	// sides has each area's own folder and then the host's, by its path. gitDir is the area that is the project's git folder, if any.
	sides  map[string][]*nofollow.Dir
	gitDir string
	sha256 bool
	// vault has fakes for all that is known to be secret.
	vault *secrets.Vault
	named relpath.Set
	// masked has the secret files by the hash of their real content, since a search misses the short secrets in a copy.
	masked map[string][]byte
}

// Past records what is due, and opens the steps that may answer a query.
func (c *Clone) Past(query Query) (*Past, error) {
	p := &Past{Query: query, project: c.config.Project, sides: map[string][]*nofollow.Dir{}, named: relpath.SetOf(slices.Concat(c.setup.SecretFiles, query.SecretFiles))}
	p.steps, p.sha256 = c.Steps(), c.config.Git.UsesSHA256()
	c.NoticeDamagedSteps()
	if query.Step != 0 {
		p.steps = slices.DeleteFunc(p.steps, func(step timeline.Step) bool { return step.ID != query.Step })
		if len(p.steps) == 0 {
			return nil, NoSuchStep(query.Step)
		}
	} else if len(query.Paths) == 0 {
		p.steps = foldOngoing(p.steps)
	}
	for _, name := range c.setup.Hidden {
		p.Denied = append(slices.Clip(p.Denied), filepath.Join(p.project, name))
	}
	if masks := c.areas[0].masks; masks.IsOn() {
		p.vault = secrets.Scratch(masks.Vault)
	} else {
		p.vault = secrets.Scratch(nil)
		p.vault.Bind(query.Bindings)
	}
	var err error
	if p.reader, err = c.history.Reader(); err != nil {
		return nil, err
	}
	for _, a := range c.areas {
		if a.git.IsGitDir {
			p.gitDir = a.path
		}
		for _, dir := range []*nofollow.Dir{a.own, a.host} {
			if dir, err = dir.Sub("."); err != nil {
				p.Close()
				return nil, err
			}
			p.sides[a.path] = append(p.sides[a.path], dir)
		}
	}
	return p, nil
}

// NoSuchStep is the error for a step that the history does not have.
func NoSuchStep(id uint64) error {
	return problem.New("there is no step %d", id).Hint("`parcaictl history` shows the steps")
}

// Close releases the folders that it reads from.
func (p *Past) Close() {
	p.reader.Close()
	for dirs := range maps.Values(p.sides) {
		for _, dir := range dirs {
			dir.Close()
		}
	}
}

// Summary is a step with what it changed at the paths of a query.
type Summary struct {
	timeline.Step
	// Paths are as status lists them.
	Paths []string
	// Counted says that some lines could be counted.
	Counted        bool
	Added, Removed int
	// Damage says why none of that is known.
	Damage error
}

// List hands the steps that answer the query to use, a few at a time and newest first.
func (p *Past) List(use func([]Summary) error) error {
	const batchSize = 64
	left := p.Limit
	if left == 0 {
		left = len(p.steps)
	}
	for steps := p.steps; len(steps) > 0 && left > 0; {
		size := min(batchSize, len(steps), max(left, 4))
		batch := make([]Summary, size)
		err := parallel.Each(size, func(int) error { return nil }, func(i int) error {
			contents, err := p.contents(steps[i])
			batch[i] = p.summarize(steps[i], p.picked(contents.All()), unapplied(steps[i], contents))
			batch[i].Damage = err
			return nil
		})
		if err != nil {
			return err
		}
		batch = slices.DeleteFunc(batch, func(s Summary) bool { return len(p.Paths) > 0 && len(s.Paths) == 0 && s.Damage == nil })
		batch = batch[:min(len(batch), left)]
		if err := use(batch); err != nil {
			return err
		}
		steps, left = steps[size:], left-len(batch)
	}
	return nil
}

// contents returns what a step changed. A checkpoint changed nothing.
func (p *Past) contents(step timeline.Step) (history.Contents, error) {
	if step.Kind == timeline.Checkpoint {
		return history.Contents{}, nil
	}
	contents, err := p.reader.Contents(step.ID)
	if err != nil {
		return history.Contents{}, problem.New("step %d cannot be read: %w", step.ID, err)
	}
	return contents, nil
}

// unapplied returns the files that an apply's command changed in the clone alone, such as held ones.
func unapplied(step timeline.Step, contents history.Contents) map[string]bool {
	if step.Kind != timeline.Apply || !step.Automatic {
		return nil
	}
	files := map[string]bool{}
	for _, change := range contents.View {
		if change.Root != "" && change.Unit == "" {
			files[change.Full()] = true
		}
	}
	for _, change := range contents.Real {
		delete(files, change.Full())
	}
	return files
}

// picked returns the changes that the query names and its reader may know of.
func (p *Past) picked(changes []history.Change) (picked []history.Change) {
	for _, change := range changes {
		full := p.full(change.Place)
		named := func(name string) bool {
			return relpath.Holds(name, full) || name == p.full(change.Line()) || change.Root == p.gitDir && p.gitDir != "" && relpath.Holds(name, filepath.Join(p.project, gitdir.Name))
		}
		if (len(p.Paths) == 0 || slices.ContainsFunc(p.Paths, named)) && !mayLieIn(full, p.Denied) {
			picked = append(picked, change)
		}
	}
	return picked
}

// full is the path that commands know a place by.
func (p *Past) full(place history.Place) string {
	if place.Root == "" {
		return filepath.Join(p.Home, place.Path)
	}
	return place.Full()
}

func mayLieIn(name string, trees []string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return relpath.MayHold(tree, name) })
}

// gitFolderOf returns the git folder that a place lies in, or "".
func (p *Past) gitFolderOf(place history.Place) string {
	if place.Unit == "." || filepath.Base(place.Unit) == gitdir.Name {
		return p.full(place.Line())
	}
	return ""
}

// summarize counts no lines for a step that has too many, since a part would pass for the whole.
// Like the step's count, its lines leave out what was not applied.
func (p *Past) summarize(step timeline.Step, changes []history.Change, notApplied map[string]bool) Summary {
	const maxFiles, maxBytes = 2000, 16 << 20
	summary := Summary{Step: step, Paths: history.Contents{View: changes}.Lines(p.project)}
	var bytes int64
	changes = slices.DeleteFunc(slices.Clone(changes), func(change history.Change) bool {
		before, after := change.Before.Stamp, change.After.Stamp
		return change.Unit != "" || notApplied[change.Full()] || p.withheld(change.Place) != nil || !before.HasContent() && !after.HasContent() || max(before.Size, after.Size) > patch.MaxTextSize
	})
	for _, change := range changes {
		bytes += change.Before.Stamp.Size + change.After.Stamp.Size
	}
	if len(changes) > maxFiles || bytes > maxBytes {
		return summary
	}
	for _, change := range changes {
		before, beforeErr := p.raw(change.Place, change.Before)
		after, afterErr := p.raw(change.Place, change.After)
		if errors.Join(beforeErr, afterErr) != nil {
			continue
		}
		if added, removed, binary, err := patch.Count(before, after); err == nil && !binary {
			summary.Counted, summary.Added, summary.Removed = true, summary.Added+added, summary.Removed+removed
		}
	}
	return summary
}

// withheld says why the content at a place is never shown, if it is not.
func (p *Past) withheld(place history.Place) error {
	switch {
	case place.Root == "":
		return errors.New("it lies in the private home")
	case place.Object:
		return errors.New("it is a git object, which cannot be searched for secrets")
	case mayLieIn(place.Full(), p.Protected):
		return errors.New("it is protected")
	case p.Confined && place.Root != p.gitDir && !relpath.Holds(p.project, place.Full()):
		return errors.New("it lies outside the project")
	}
	return nil
}

// raw returns a version as it was, which may be with real secrets.
func (p *Past) raw(place history.Place, version history.Version) (patch.Version, error) {
	if !version.Stamp.HasContent() {
		return patch.Version{}, nil
	}
	content, err := p.reader.Content(version, func() (files []nofollow.Version) {
		for _, dir := range p.sides[place.Root] {
			files = append(files, dir.Version(place.Path))
		}
		return files
	})
	return patchVersion(version.Stamp, content), err
}
