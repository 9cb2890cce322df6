// Package wholefile reads a small file, and replaces one by a rename, so that a reader
// sees all of it or none, and no link is followed.
package wholefile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write lets finish set the mode, which starts as 0600, or wait for the disk.
func Write(path string, content []byte, finish func(*os.File) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".parcai-")
	if err != nil {
		return err
	}
	if _, err = draft.Write(content); err == nil {
		err = finish(draft)
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}
