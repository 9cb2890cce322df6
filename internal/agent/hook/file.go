package hook

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/parcai/parcai/internal/sys/wholefile"
)

const maxSettings = 4 << 20

// readSettings returns nil for a file that is missing.
func readSettings(path string) ([]byte, error) {
	text, err := wholefile.Read(path, maxSettings)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

// writeFile also makes the folders above the file.
func writeFile(path string, content []byte, mode fs.FileMode) error {
	return writeThen(path, content, func(file *os.File) error { return file.Chmod(mode) })
}

// writeSettings keeps the file's mode and owner, and outlasts a crash.
func writeSettings(path string, content []byte) error {
	return writeThen(path, content, func(file *os.File) error {
		if info, err := os.Stat(path); err == nil {
			_ = file.Chown(wholefile.Owner(info)) // Only root can, and only root needs to.
			if err := file.Chmod(info.Mode().Perm()); err != nil {
				return err
			}
		}
		return file.Sync()
	})
}

func writeThen(path string, content []byte, finish func(*os.File) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return wholefile.Write(path, content, finish)
}
