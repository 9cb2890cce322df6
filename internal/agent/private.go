package agent

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// privateHome is the host's path of a session's home. Commands change it at any
// time, so no link in it is followed.
type privateHome string

func (p privateHome) with(work func(*nofollow.Dir) error) error {
	home, err := nofollow.Open(string(p))
	if err != nil {
		return err
	}
	defer home.Close()
	return work(home.Force())
}

func (p privateHome) read(name string) (f file, err error) {
	err = p.with(func(home *nofollow.Dir) error {
		f, err = readIn(home, name, maxProfile)
		return err
	})
	return f, err
}

func (p privateHome) remove(name string) error {
	return p.with(func(home *nofollow.Dir) error { return home.RemoveAll(name) })
}

// write puts a file in place of whatever lies there, or on the way there.
func (p privateHome) write(name string, f file) error {
	return p.with(func(home *nofollow.Dir) error {
		if old, err := readIn(home, name, int64(len(f.content))); err == nil && old.executable == f.executable && bytes.Equal(old.content, f.content) {
			return nil
		}
		if err := makeFolder(home, path.Dir(name)); err != nil {
			return err
		}
		if stamp, _ := home.Stat(name); stamp.IsFolder() {
			if err := home.RemoveAll(name); err != nil {
				return err
			}
		}
		return p.moveIn(home, name, f)
	})
}

// moveIn writes the file beside the home, where no command reaches it half-made.
func (p privateHome) moveIn(home *nofollow.Dir, name string, f file) error {
	outside, err := nofollow.Open(filepath.Dir(string(p)))
	if err != nil {
		return err
	}
	defer outside.Close()
	draft, err := os.CreateTemp(outside.Path(), "agent-draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if _, err = draft.Write(f.content); err == nil && f.executable {
		err = draft.Chmod(0o700)
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return outside.Replace(filepath.Base(draft.Name()), home, name)
}

func makeFolder(home *nofollow.Dir, name string) error {
	stamp, _ := home.Stat(name)
	if name == "." || stamp.IsFolder() {
		return nil
	}
	if err := makeFolder(home, path.Dir(name)); err != nil {
		return err
	}
	if stamp.Exists() {
		if err := home.Unlink(name); err != nil {
			return err
		}
	}
	if err := home.Mkdir(name, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (p privateHome) makeFolder(name string) error {
	return p.with(func(home *nofollow.Dir) error { return makeFolder(home, name) })
}
