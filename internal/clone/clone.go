// Package clone is a session's copy-on-write view of its project: what commands
// changed, and how that is applied, discarded and undone.
//
// Each path that the clone holds itself has three versions: the clone's, the
// host's, and the base that the ledger recorded. A scan compares them. Both kinds
// of clone share that logic: a copy is a clone that holds every path itself.
// Package layer has what differs between them, and track.Decide says what is a conflict.
package clone

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/journal"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// Kind is how a clone is made. The values are stored, so they never change.
type Kind string

// The kinds of clone.
const (
	// Auto is Overlay where that can serve, else Copy.
	Auto    Kind = "auto"
	Overlay Kind = "overlay"
	Copy    Kind = "copy"
)

// Sandboxes is what a clone needs from the session's sandboxes.
type Sandboxes interface {
	layer.Mounter
	// Busy reports whether anything may be using the view.
	Busy() bool
	// OpenFiles returns the paths below folder that processes hold, and whether for writing.
	OpenFiles(folder string) map[string]bool
	// Watching reports whether any process waits for word of changed files.
	Watching() bool
}

// Shape is the part of the policy that belongs to the whole session.
type Shape struct {
	Kind Kind
	// Hidden is the denied paths, relative to the project and sorted.
	Hidden []string
	// Masking turns strict masking on for good. AutoMasking lasts until a shape comes without it.
	Masking, AutoMasking bool
	// SecretFiles are masked besides those with the usual names.
	SecretFiles []string
}

// Config describes a session's clone.
type Config struct {
	// Dir is the session's folder, and Project a real path.
	Dir, Project string
	Git          gitfile.Layout
	// Session names the branches that take commits which cannot land in place.
	Session string
	// SignCommit is gitmerge.Input.Sign.
	SignCommit func(commit []byte, wasSigned bool) ([]byte, error)
	// RunGit runs git confined, with scratch as the only folder that it may write.
	RunGit func(scratch string, command gitmerge.Command) (gitmerge.Output, error)
	// Home is the folder that holds the session's private home.
	Home string
	// Shape serves for a new clone; Reshape changes that of an existing one.
	Shape Shape
	// Vault opens the session's secrets, once masking is on.
	Vault     func() (*secrets.Vault, error)
	Sandboxes Sandboxes
	// Changed is called when Refresh has work. It must not block.
	Changed func()
	// Progress hears of long work, which an error from it abandons safely.
	Progress journal.Progress
	// Lend, if set, runs the copies of a checkpoint. The clone may be read meanwhile.
	Lend func(work func(journal.Progress) error) error

	// blind does without watchers, as a system that has none does.
	blind bool
	// midway, if set, replaces the time after its last write at which a git that holds a lock counts as waiting.
	midway time.Duration
}

// setup is the clone's stored shape.
type setup struct {
	Kind        Kind
	Hidden      []string
	Masking     bool
	SecretFiles []string
	// AutoMasking is as the last command had it. HadFakes says that it was ever on, so that fakes may be staged.
	AutoMasking, HadFakes bool
	// Unfit says why an overlay cannot serve.
	Unfit string
}

// Clone is not safe for concurrent use, and no command may start during a call.
type Clone struct {
	config Config
	setup  setup
	// areas begins with the project's, and ends with those in outside.
	areas, outside []*area
	around         surroundings
	history        *history.History
	survey         *survey
	notices        []problem.Notice
	// knownChange is a change that the last scan found.
	knownChange *item
	digests     digests
	// lending says that a reader may be at work while the history is in use.
	lending bool
	causes
}

func cloneDir(sessionDir string) string { return filepath.Join(sessionDir, "clone") }

func setupFile(sessionDir string) string { return filepath.Join(cloneDir(sessionDir), "setup") }

// Exists reports whether the session has a clone yet.
func Exists(sessionDir string) bool {
	_, err := os.Lstat(setupFile(sessionDir))
	return err == nil
}

// IsMasked reports whether the session has a clone that masks secrets strictly, or may do so.
func IsMasked(sessionDir string) bool {
	var stored setup
	err := statefile.Read(setupFile(sessionDir), &stored)
	return stored.Masking || err != nil && !nofollow.IsGone(err)
}

// Open opens the session's clone, or makes it. Call Refresh before the first command.
func Open(config Config) (*Clone, error) {
	c := &Clone{config: config, causes: causes{lingering: map[*history.Guard]time.Time{}, unwatched: true}}
	var err error
	if c.history, err = openHistory(config, c.tell); err != nil {
		return nil, err
	}
	if err = statefile.Read(setupFile(config.Dir), &c.setup); errors.Is(err, fs.ErrNotExist) {
		err = c.create(config.Shape)
	} else if err == nil {
		err = c.openAreas()
	}
	if err != nil {
		c.history.Close()
		return nil, err
	}
	if err := c.finishUndo(); err != nil {
		c.notify("`parcaictl undo` finishes it", "an undo was cut short in the sandbox: %v", err)
	}
	return c, nil
}

// layAreas returns the areas that the project needs, unopened.
func layAreas(config *Config, shape setup) []*area {
	folders := []string{config.Project}
	if common := config.Git.CommonDir; common != "" && !relpath.Holds(config.Project, common) {
		folders = append(folders, common)
	}
	areas := make([]*area, len(folders))
	for i, folder := range folders {
		a := newArea(config, "project", folder)
		if i == 0 {
			a.hidden = relpath.SetOf(shape.Hidden)
		} else {
			a.name = fmt.Sprintf("git-%.6x", sha256.Sum256([]byte(folder)))
		}
		a.prefix, _ = filepath.Rel(config.Project, folder)
		a.dir = filepath.Join(cloneDir(config.Dir), a.name)
		a.layer = layer.Overlay(a.name, folder, a.dir, a.hidden, config.Sandboxes)
		if shape.Kind == Copy {
			a.layer, a.indexes.ownStats = layer.Copy(folder, a.file("copy")), true
		}
		a.git = gitdir.Tree{Sides: []string{folder, a.layer.Path()}, IsGitDir: i > 0}
		areas[i] = a
	}
	return areas
}

// Mounts says how a clone of this kind appears to commands. It changes nothing.
func Mounts(config Config, kind Kind) []plan.Mount {
	var mounts []plan.Mount
	for _, a := range layAreas(&config, setup{Kind: kind}) {
		mounts = append(mounts, a.layer.Mount())
	}
	return mounts
}

// Path is where a clone of this kind keeps the project's files.
func Path(config Config, kind Kind) string {
	return layAreas(&config, setup{Kind: kind})[0].layer.Path()
}

func (c *Clone) openAreas() error {
	c.areas, c.knownChange = layAreas(&c.config, c.setup), nil
	for _, a := range c.areas {
		a.head, a.history = &c.history.Head, c.history
		if err := a.open(); err != nil {
			return errors.Join(err, c.unmountAreas())
		}
	}
	if err := c.setMasks(); err != nil {
		return errors.Join(err, c.unmountAreas())
	}
	if c.setup.Kind == Overlay && c.setup.Unfit == "" {
		c.survey = startSurvey(c.areas, surveyDelay)
	}
	if err := c.openOutside(); err != nil {
		return errors.Join(err, c.unmountAreas())
	}
	return nil
}

// Close releases the clone. Call Settle first, once the session's processes have ended.
func (c *Clone) Close() {
	c.closeAreas()
	for guard := range c.lingering {
		c.history.Drop(guard)
	}
	c.history.Close()
}

func (c *Clone) closeAreas() {
	c.survey.stop()
	if len(c.outside) > 0 {
		_ = c.saveSurroundings() // All that is unsaved only spares a search.
	}
	for _, a := range c.areas {
		a.close()
	}
	c.areas, c.outside, c.survey = nil, nil, nil
}

func (c *Clone) unmountAreas() (err error) {
	areas := c.areas
	c.closeAreas()
	for _, a := range areas {
		err = errors.Join(err, a.layer.Close())
	}
	return err
}

// Kind is Overlay or Copy.
func (c *Clone) Kind() Kind { return c.setup.Kind }

// OpenView opens the top folder of the overlay that one of Mounts names, as commands
// see it. The caller closes it before the clone.
func (c *Clone) OpenView(overlay string) (*nofollow.Dir, error) {
	for _, a := range c.areas {
		if a.name == overlay {
			return a.view.Unforced()
		}
	}
	return nil, fs.ErrNotExist
}

// Outdated reports whether the clone has to be closed and opened again, because
// the project's folder was replaced or its git folder has moved.
func (c *Clone) Outdated(git gitfile.Layout) bool {
	config := c.config
	config.Git = git
	same := slices.EqualFunc(c.inside(), layAreas(&config, c.setup), func(a, b *area) bool { return a.path == b.path && !a.replaced() })
	if same {
		c.config.Git = git
	}
	return !same
}

// TakeNotices returns what the user has not been told yet.
func (c *Clone) TakeNotices() []problem.Notice {
	notices := c.notices
	c.notices = nil
	c.history.Told(time.Now())
	return notices
}

func (c *Clone) notify(hint, format string, args ...any) {
	c.tell(problem.Notice{Message: fmt.Sprintf(format, args...), Hint: hint})
}

func (c *Clone) tell(notice problem.Notice) {
	if !slices.Contains(c.notices, notice) {
		c.notices = append(c.notices, notice)
	}
}
