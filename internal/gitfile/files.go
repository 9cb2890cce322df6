package gitfile

import (
	"errors"
	"fmt"
	"path"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// ReadFile returns a plain file's content, or nil if nothing is there.
func ReadFile(dir *nofollow.Dir, name string, limit int64) ([]byte, error) {
	stamp, err := dir.Stat(name)
	if err != nil || !stamp.Exists() {
		return nil, err
	}
	if stamp.Type != nofollow.File || stamp.Size > limit {
		return nil, fmt.Errorf("%q is no plain file, or is too large", name)
	}
	return nofollow.Version{Dir: dir, Name: name, Stamp: stamp}.Bytes(limit)
}

// WriteFile puts a new file in the place of another, or of folders that hold no file. It has the
// other's mode or else its folder's, as in a shared repository. It is for a copy that no git is using.
func WriteFile(dir *nofollow.Dir, name string, content []byte) error {
	folderMode, err := MakeFolder(dir, path.Dir(name))
	if err != nil {
		return err
	}
	mode := folderMode & 0o666
	switch old, _ := dir.Stat(name); {
	case old.IsFolder():
		err = dir.Walk(name, func(below string, stamp nofollow.Stamp) error {
			if !stamp.IsFolder() {
				return fmt.Errorf("%q is in the way of %q", below, name)
			}
			return nil
		})
	case old.Type == nofollow.File:
		mode = old.Permissions()
	}
	if err != nil {
		return err
	}
	if err := errors.Join(dir.RemoveAll(name), dir.Create(name, 0o600)); err != nil {
		return err
	}
	file, err := dir.OpenToWrite(name)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close(), dir.Chmod(name, mode))
}

// MakeFolder makes a folder and those above it, each with its parent's mode, which it returns.
func MakeFolder(dir *nofollow.Dir, name string) (mode uint32, err error) {
	stamp, err := dir.Stat(name)
	if err != nil || stamp.IsFolder() || name == "." {
		return stamp.Mode, err
	}
	if mode, err = MakeFolder(dir, path.Dir(name)); err != nil {
		return 0, err
	}
	return mode, dir.Mkdir(name, mode)
}

// RemoveFiles removes those of the paths that are files or links.
func RemoveFiles(dir *nofollow.Dir, names ...string) (err error) {
	for _, name := range names {
		if stamp, _ := dir.Stat(name); stamp.HasContent() {
			err = errors.Join(err, dir.Unlink(name))
		}
	}
	return err
}
