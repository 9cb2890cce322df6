// Package layer keeps a clone's own files, and shows them to commands in place of a
// host folder. What commands see there is the view. A Layer is an Overlay or a Copy.
package layer

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"syscall"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// Layer is all that differs between the kinds of clone. Names are relative to its top.
type Layer interface {
	// Path is the folder of the clone's own files.
	Path() string
	// Mount says how the view appears in a sandbox.
	Mount() plan.Mount
	// Open returns the view, which the caller closes before Close.
	Open(dirs Dirs) (*nofollow.Dir, error)
	Close() error

	// ShowsHost reports whether the view shows the host's own file where the layer holds none.
	ShowsHost() bool
	// Refresh makes the view show what was changed behind it.
	Refresh() error
	// CopyUp takes the host's version of a path into the layer, and Delete takes it out of
	// the view. They fail with fs.ErrExist in a layer that holds every path already.
	CopyUp(name string) error
	Delete(name string) error
	// Exclude keeps the host's version of a path out of the view until Close, whatever commands do there.
	Exclude(name string) error
	Excludes(name string) bool
	// Include takes an Exclude back.
	Include(name string) error
	// Omits reports a folder of the host's whose content the view never shows.
	Omits(folder *nofollow.Dir) bool

	// Decode turns the stamp of one of the layer's files into that of the version that it stands for.
	Decode(own nofollow.Stamp) nofollow.Stamp
	// Temporary returns a new place from which a file can be renamed to a path of the view.
	Temporary(name string) (*nofollow.Dir, string)
	// IsLeftover reports the base name of such a file, which a crash has left in the view.
	IsLeftover(base string) bool
}

// Dirs is the open folders that a layer works with. Scratch lies on the same filesystem as Own.
type Dirs struct{ Host, Own, Scratch *nofollow.Dir }

const why = "the project's clone"

// TemporaryPrefix is none that a command would choose, since a scan deletes such files.
const TemporaryPrefix = ".parcai-unfinished-copy-"

// TemporaryName returns a new base name with that prefix.
func TemporaryName() string { return TemporaryPrefix + rand.Text() }

// IgnoreOutOfReach passes over a file that went away, or that commands cannot use either.
func IgnoreOutOfReach(err error) error {
	const foreignOwner = syscall.EOVERFLOW // How an overlay refuses to copy a file of another user or group.
	if nofollow.IsGone(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, foreignOwner) {
		return nil
	}
	return err
}

// Copy returns a layer in the folder dir that holds every path of host itself.
func Copy(host, dir string) Layer { return &fullCopy{host: host, dir: dir} }

type fullCopy struct {
	host, dir string
	scratch   *nofollow.Dir
}

func (c *fullCopy) Mount() plan.Mount {
	return plan.Mount{Kind: plan.Writable, Target: c.host, Source: c.dir, Private: true, Why: why}
}

func (c *fullCopy) Open(dirs Dirs) (*nofollow.Dir, error) {
	c.scratch = dirs.Scratch
	return dirs.Own.Sub(".")
}

func (c *fullCopy) Path() string                             { return c.dir }
func (*fullCopy) Close() error                               { return nil }
func (*fullCopy) ShowsHost() bool                            { return false }
func (*fullCopy) Refresh() error                             { return nil }
func (*fullCopy) CopyUp(string) error                        { return fs.ErrExist }
func (*fullCopy) Delete(string) error                        { return fs.ErrExist }
func (*fullCopy) Exclude(string) error                       { return nil }
func (*fullCopy) Include(string) error                       { return nil }
func (*fullCopy) Excludes(string) bool                       { return true }
func (*fullCopy) Omits(*nofollow.Dir) bool                   { return false }
func (*fullCopy) Decode(own nofollow.Stamp) nofollow.Stamp   { return own }
func (c *fullCopy) Temporary(string) (*nofollow.Dir, string) { return c.scratch, rand.Text() }
func (*fullCopy) IsLeftover(string) bool                     { return false }
