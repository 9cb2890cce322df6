package session

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// An agent on the host has the host's /tmp, and its commands have the session's. A file is copied from one
// to the other only when a tool of the agent's names it, so no command can see or plant a file there by itself.

const maxScratch = 256 << 20

// scratchFile is a path that the host and the session each have a version of.
type scratchFile struct {
	// host and own are the folders in which name lies.
	host, own, name string
	// before is the host's version when the tool began.
	before nofollow.Stamp
}

func (f scratchFile) path() string { return filepath.Join(f.host, f.name) }

// scratchCopy is a scratch file's two versions when they were last equal. It is stored.
type scratchCopy struct {
	Host, Own nofollow.Stamp
	// Made says that the host had no such file before the agent, so that it may be replaced.
	Made bool
}

// isOurs reports whether the host's version is the agent's, and nobody has changed it.
func (c scratchCopy) isOurs(host nofollow.Stamp) bool { return c.Made && host.Like(c.Host) }

type scratchMove int

const (
	leaveScratch scratchMove = iota
	copyScratch
	removeScratch
	// refuseScratch has something to copy, and a file of the host's in the way.
	refuseScratch
)

// toHost decides what a tool needs before it opens the host's version.
func (c scratchCopy) toHost(host, own nofollow.Stamp) scratchMove {
	switch {
	case !own.Exists() && c.isOurs(host):
		return removeScratch
	case own.Type != nofollow.File, host.Exists() && own.Same(c.Own):
		return leaveScratch
	case !host.Exists() || c.isOurs(host):
		return copyScratch
	}
	return refuseScratch
}

// mayRun reports a place in which programs on the host look for settings or code by themselves.
func (f scratchFile) mayRun(agentsFolder string) bool {
	for path := f.path(); path != f.host && path != agentsFolder; path = filepath.Dir(path) {
		base := filepath.Base(path)
		if _, err := os.Lstat(filepath.Join(path, ".git")); err == nil || base[0] == '.' || base == "node_modules" || base == "HEAD" {
			return true
		}
	}
	return false
}

// findScratch reports whether a path lies in a temporary folder, or in the agent's scratch folder in the home.
func (s *Session) findScratch(input plan.Input, folder, path string) (scratchFile, bool) {
	if input.Capabilities.OwnPaths || relpath.Holds(s.Project, path) {
		return scratchFile{}, false
	}
	if _, isClosed := overlap(path, closedPaths(input)); isClosed {
		return scratchFile{}, false
	}
	home := hostpath.Real(input.Home)
	if name, inHome := relpath.Within(home, path); inHome {
		return scratchFile{host: home, own: s.home(), name: name}, folder != "" && relpath.Holds(folder, path)
	}
	for host, own := range map[string]string{"/tmp": "tmp", "/var/tmp": "var-tmp"} {
		if name, inside := relpath.Within(host, path); inside {
			// What lies around the project is work, which is staged.
			top, _, _ := strings.Cut(name, "/")
			return scratchFile{host: host, own: filepath.Join(s.Dir, own), name: name}, !relpath.Holds(filepath.Join(host, top), s.Project)
		}
	}
	return scratchFile{}, false
}

// makeScratchFolder gives commands a folder that the agent takes for granted.
func (s *Session) makeScratchFolder(input plan.Input, folder string) {
	if folder == "" {
		return
	}
	f, found := s.findScratch(input, folder, folder)
	if !found {
		return
	}
	if own, err := nofollow.Open(f.own); err == nil {
		_ = makeFolders(own, f.name) // The command's own error then names the folder.
		own.Close()
	}
}

// scratchToHost gives the host what commands have made of an edit's scratch files, and returns those.
func (s *Session) scratchToHost(input plan.Input, edit Edit) (files []scratchFile) {
	for _, path := range edit.Files {
		f, found := s.findScratch(input, edit.ScratchFolder, path)
		if !found {
			continue
		}
		err := s.withScratch(f, func(last *scratchCopy, host, own nofollow.Version) (err error) {
			switch last.toHost(host.Stamp, own.Stamp) {
			case leaveScratch:
			case refuseScratch:
				err = problem.New("the host has another file of that name, which is left as it is; use another name")
			case removeScratch:
				err = host.Dir.Unlink(f.name)
			case copyScratch:
				if !host.Stamp.Exists() && f.mayRun(edit.ScratchFolder) {
					return problem.New("programs on the host could run what lies there; use another name")
				}
				// Nothing on the host is to run it.
				if err = copyOver(own, host, 0o600); err == nil {
					*last = scratchCopy{Host: host.Dir.Version(f.name).Stamp, Own: own.Stamp, Made: true}
				}
			}
			f.before = host.Dir.Version(f.name).Stamp
			return err
		})
		if err != nil {
			s.notices.tell("", "this tool does not see the %s that the shell has: %v", f.path(), err)
		}
		files = append(files, f)
	}
	return files
}

// scratchToSession gives commands what a tool has made of its scratch files.
func (s *Session) scratchToSession(files []scratchFile) {
	for _, f := range files {
		err := s.withScratch(f, func(last *scratchCopy, host, own nofollow.Version) error {
			switch {
			case host.Stamp.Same(f.before):
				return nil // The tool has failed, and what it never wrote stays hidden.
			case own.Stamp.Type == nofollow.File && !own.Stamp.Same(last.Own):
				return problem.New("it has a version of its own, which is left as it is; use another name")
			case !host.Stamp.Exists() && own.Stamp.Type == nofollow.File:
				return own.Dir.Unlink(f.name)
			case host.Stamp.Type != nofollow.File:
				return nil
			}
			mode := host.Stamp.Permissions()
			if own.Stamp.Type == nofollow.File {
				mode = own.Stamp.Permissions()
			}
			if err := copyOver(host, own, mode); err != nil {
				return err
			}
			*last = scratchCopy{Host: host.Stamp, Own: own.Dir.Version(f.name).Stamp, Made: !f.before.Exists() || last.isOurs(f.before)}
			return nil
		})
		if err != nil {
			s.notices.tell("", "the shell does not see this version of %s: %v", f.path(), err)
		}
	}
}

// withScratch opens both sides of a file, and keeps what work makes of its record.
func (s *Session) withScratch(f scratchFile, work func(last *scratchCopy, host, own nofollow.Version) error) error {
	if err := os.MkdirAll(f.own, 0o700); err != nil {
		return err
	}
	host, err := nofollow.Open(f.host)
	if err != nil {
		return err
	}
	defer host.Close()
	own, err := nofollow.Open(f.own)
	if err != nil {
		return err
	}
	defer own.Close()
	record, copies := filepath.Join(s.Dir, "scratch"), map[string]scratchCopy{}
	_ = statefile.Read(record, &copies) // Without it, no file of the host's is replaced.
	last := copies[f.path()]
	if err := work(&last, host.Version(f.name), own.Version(f.name)); err != nil || last == copies[f.path()] {
		return err
	}
	copies[f.path()] = last
	maps.DeleteFunc(copies, func(path string, _ scratchCopy) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
	return statefile.Write(record, copies)
}

// copyOver puts a copy of one file in the place of another, whole. It follows no link on either side.
func copyOver(from, to nofollow.Version, mode uint32) error {
	if from.Stamp.Size > maxScratch {
		return problem.New("it is larger than %d MiB", maxScratch>>20)
	}
	folder := filepath.Dir(to.Name)
	if err := makeFolders(to.Dir, folder); err != nil {
		return err
	}
	unfinished := filepath.Join(folder, ".parcai-"+rand.Text())
	if err := from.CopyTo(to.Dir, unfinished, mode); err != nil {
		return err
	}
	rename := to.Dir.Move
	if to.Stamp.Exists() {
		rename = to.Dir.Replace
	}
	err := rename(unfinished, to.Dir, to.Name)
	if err != nil {
		_ = to.Dir.Unlink(unfinished)
	}
	return err
}

func makeFolders(dir *nofollow.Dir, name string) error {
	var folders []string
	for ; name != "."; name = filepath.Dir(name) {
		folders = append(folders, name)
	}
	for _, folder := range slices.Backward(folders) {
		if err := dir.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
