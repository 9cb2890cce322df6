package jsonedit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/parcai/parcai/internal/sys/wholefile"
)

// MaxSize is the largest file that Read takes.
const MaxSize = 4 << 20

// Read returns nil for a file that is missing.
func Read(path string) ([]byte, error) {
	text, err := wholefile.Read(path, MaxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

// Write keeps the file's mode and owner, and outlasts a crash. It also makes the folders above the file.
func Write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return wholefile.Write(path, content, func(file *os.File) error {
		if info, err := os.Stat(path); err == nil {
			_ = file.Chown(wholefile.Owner(info)) // Only root can, and only root needs to.
			if err := file.Chmod(info.Mode().Perm()); err != nil {
				return err
			}
		}
		return file.Sync()
	})
}
