package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// alsoProtected, like the paths that no sandbox shows, is never read on an agent's behalf.
var alsoProtected = []string{".config/gh", ".git-credentials", ".parcai"}

var (
	errProtected   = errors.New("it leads to a protected path")
	errProjectLink = errors.New("it leads through a link in the project, which a command could have made")
	errStrayLink   = errors.New("it leads on through a link outside the agent's folder, which a command could have made")
	errNotAFile    = errors.New("it is not a regular file")
	errTooLarge    = errors.New("it is too large")
)

// host finds the user's own files. Its paths are real.
type host struct {
	home string
	// project is "" where there is none.
	project   string
	protected []string
	// own, if set, are the only folders whose links may lead anywhere. Any other may be
	// some project, so a link there must stay in tree, or else in the folder that holds it.
	own  []string
	tree string
}

func newHost(home, project string, protected ...string) host {
	h := host{home: hostpath.Real(home), project: project, protected: []string{"/proc", "/sys", "/dev", "/etc/shadow"}}
	for _, name := range append(plan.CredentialPaths(), alsoProtected...) {
		protected = append(protected, filepath.Join(h.home, name))
	}
	for _, path := range protected {
		h.protected = append(h.protected, hostpath.Real(path))
	}
	return h
}

// within ignores letter case, as some filesystems do. Each use only withholds.
func within(path, folder string) bool {
	return folder != "" && relpath.Holds(filepath.Clean(strings.ToLower(folder)), strings.ToLower(path))
}

// resolve follows the links in an absolute path, as far as the user chose them.
func (h host) resolve(path string) (string, error) {
	var bounds []string
	at, err := hostpath.Follow(path, func(name string) (string, error) {
		text, err := os.Readlink(name)
		switch {
		case errors.Is(err, syscall.EINVAL):
			return "", nil
		case err == nil && within(name, h.project):
			return "", errProjectLink
		}
		bounds = append(bounds, h.boundOf(name))
		return text, err
	})
	switch {
	case err != nil:
		return "", err
	case slices.ContainsFunc(h.protected, func(folder string) bool { return within(at, folder) }):
		return "", errProtected
	case slices.ContainsFunc(bounds, func(folder string) bool { return folder != "" && !relpath.Holds(folder, at) }):
		return "", errStrayLink
	}
	return at, nil
}

func (h host) owns(path string) bool {
	return slices.ContainsFunc(h.own, func(folder string) bool { return relpath.Holds(folder, path) })
}

// boundOf returns the folder that a link may not lead out of, or "" if it may lead anywhere.
func (h host) boundOf(link string) string {
	switch folder := filepath.Dir(link); {
	// No project is the home, a folder above it, or Nix's store.
	case h.own == nil, h.owns(link), relpath.Holds(folder, h.home), relpath.Holds("/nix/store", link):
		return ""
	case h.tree != "" && relpath.Holds(h.tree, link):
		return h.tree
	default:
		return folder
	}
}

// file is a regular file as it was read.
type file struct {
	content    []byte
	changed    time.Time
	executable bool
}

func (h host) read(path string, limit int64) (file, error) {
	path, err := h.resolve(path)
	if err != nil {
		return file{}, err
	}
	dir, err := nofollow.OpenReal(filepath.Dir(path))
	if err != nil {
		return file{}, err
	}
	defer dir.Close()
	return readIn(dir, filepath.Base(path), limit)
}

func readIn(dir *nofollow.Dir, name string, limit int64) (file, error) {
	stamp, err := dir.Stat(name)
	switch {
	case err != nil:
		return file{}, err
	case !stamp.Exists():
		return file{}, fs.ErrNotExist
	case stamp.Type != nofollow.File:
		return file{}, errNotAFile
	case stamp.Size > limit:
		return file{}, errTooLarge
	}
	content, err := nofollow.Version{Dir: dir, Name: name, Stamp: stamp}.Bytes(limit)
	return file{content, time.Unix(0, stamp.ModTime), stamp.Mode&0o100 != 0}, err
}
