package clone

import (
	"errors"
	"os"
	"slices"

	"github.com/parcai/parcai/internal/clone/mask"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
)

const noOverlays = "this system has none"

const unstageHint = "run `parcaictl apply` or `parcaictl discard` first, or use another --session"

// Expected returns the kind of clone that a command would get. It changes nothing.
func Expected(config Config) Kind {
	var stored setup
	switch {
	case config.Shape.Kind != Auto:
		return config.Shape.Kind
	case statefile.Read(setupFile(config.Dir), &stored) == nil:
		return stored.Kind
	case glance(config) != "":
		return Copy
	}
	return Overlay
}

// create makes an empty clone, in place of any earlier one.
func (c *Clone) create(shape Shape) error {
	if shape.Kind == Auto && c.setup.Unfit == "" {
		c.setup.Unfit = glance(c.config)
	}
	c.setup = c.setup.with(shape)
	c.setup.Kind = Overlay
	if shape.Kind == Copy || shape.Kind == Auto && c.setup.Unfit != "" {
		c.setup.Kind = Copy
	}
	// The setup goes first, so that half of an earlier clone is never opened.
	if err := os.RemoveAll(setupFile(c.config.Dir)); err != nil {
		return err
	}
	if err := nofollow.RemoveTree(cloneDir(c.config.Dir)); err != nil {
		return err
	}
	switch err := c.openAreas(); {
	case err == nil:
	case c.setup.Kind == Copy, problem.IsNoSpace(err): // A full disk passes, and a copy would stay for good.
		return err
	case shape.Kind == Auto:
		c.setup.Unfit = err.Error()
		return c.create(shape)
	default:
		return problem.New("cannot clone the project with an overlay: %w", err).Hint(`set "clone" to "auto" or "copy"`)
	}
	if c.setup.Kind == Copy && shape.Kind == Auto && c.setup.Unfit != noOverlays {
		c.notify("", "the clone is a copy, since an overlay cannot serve: %s", c.setup.Unfit)
	}
	if err := c.saveSetup(); err != nil {
		return errors.Join(err, c.unmountAreas())
	}
	if c.setup.Masking {
		c.warnOfSecretFiles()
	}
	return nil
}

// saveSetup waits for the disk, since a clone without its setup would be made anew.
func (c *Clone) saveSetup() error { return statefile.WriteDurably(setupFile(c.config.Dir), c.setup) }

// Reshape changes the kind of clone or what it hides, if shape asks for that. It
// calls stop first, which must end the session's sandboxes or fail. After any
// other failure the clone may be Outdated.
func (c *Clone) Reshape(shape Shape, stop func(why string) error) error {
	switching, err := c.mustSwitch(shape.Kind)
	if err != nil {
		return err
	}
	if switching {
		if err := c.stopUnstaged(stop, "the kind of clone changes", []string{"."}); err != nil {
			return err
		}
		return errors.Join(c.unmountAreas(), c.create(shape))
	}
	next := c.setup.with(shape)
	masksMore := next.Masking != c.setup.Masking || next.Masking && len(next.SecretFiles) != len(c.setup.SecretFiles)
	if !masksMore && slices.Equal(next.Hidden, c.setup.Hidden) {
		return c.switchAutoMasking(next)
	}
	added := slices.DeleteFunc(slices.Clone(next.Hidden), c.areas[0].hidden.MayCover)
	closed, change := added, "the denied paths in the project change"
	if masksMore {
		unmasked := slices.DeleteFunc(mask.Find(c.config.Project, next.SecretFiles, next.Hidden), func(name string) bool {
			return secrets.IsGitConfig(name) || c.setup.Masking && c.areas[0].masks.Covers(name)
		})
		closed, change = slices.Concat(added, unmasked), "masking begins"
	}
	if err := c.stopUnstaged(stop, change, closed); err != nil {
		return err
	}
	if slices.ContainsFunc(c.setup.Hidden, func(name string) bool { return !relpath.SetOf(next.Hidden).MayCover(name) }) {
		if err := c.requireFitHistory(); err != nil {
			return err
		}
	}
	// Stored first: without it, dropped files would read as deletions.
	previous := c.setup
	c.setup = next
	if err := c.saveSetup(); err != nil {
		c.setup = previous
		return err
	}
	if masksMore {
		c.warnOfSecretFiles()
	}
	for _, name := range added {
		_, failure := c.areas[0].drop(name) // Opening again empties scratch.
		err = errors.Join(err, failure)
	}
	return errors.Join(err, c.unmountAreas(), c.openAreas())
}

// with takes on what a shape hides and masks. Strict masking only ever grows.
func (s setup) with(shape Shape) setup {
	s.Hidden, s.Masking = shape.Hidden, s.Masking || shape.Masking
	s.AutoMasking, s.HadFakes = shape.AutoMasking, s.HadFakes || shape.AutoMasking
	if s.Masking || s.AutoMasking {
		s.SecretFiles = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.SecretFiles, shape.SecretFiles))))
	}
	return s
}

// mustSwitch reports whether the clone is to become the other kind. Auto waits
// until that disturbs nothing.
func (c *Clone) mustSwitch(want Kind) (bool, error) {
	found := c.survey.finding()
	if found != "" && c.setup.Unfit == "" {
		c.setup.Unfit = found
		if want == Auto {
			c.notify("the clone becomes a copy once nothing is staged or running", "commands cannot change some files: %s", found)
		}
	}
	if want != Auto {
		return want != c.setup.Kind, nil
	}
	if (c.setup.Unfit != "") == (c.setup.Kind == Copy) || c.config.Sandboxes.Busy() {
		return false, nil
	}
	staged, err := c.HasChanges()
	return !staged && err == nil, err
}

// stopUnstaged ends the sandboxes, unless something is staged at the paths.
func (c *Clone) stopUnstaged(stop func(why string) error, why string, names []string) error {
	if err := c.requireUnstaged(names); err != nil {
		return err
	}
	if err := stop(why); err != nil {
		return err
	}
	return c.requireUnstaged(names) // A process may have written as it ended.
}

func (c *Clone) requireUnstaged(names []string) error {
	items, err := c.sync(whole)
	for _, it := range filter(items, (*item).staged) {
		for _, name := range names {
			if name == "." {
				return problem.New(`the kind of clone cannot change while changes are staged: this session has the kind %q, and "clone" or the backend needs the other`, c.setup.Kind).
					Hint(unstageHint)
			}
			if !it.area.git.IsGitDir && relpath.MayHold(name, it.path) {
				return problem.New("cannot deny or mask %s while it has staged changes", name).Hint(unstageHint)
			}
		}
	}
	return err
}
