package hook

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/wholefile"
)

const maxSettings = 4 << 20

// readSettings returns nil for a file that is missing.
func readSettings(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, problem.New("it is not a regular file")
	}
	text, err := io.ReadAll(io.LimitReader(file, maxSettings+1))
	if len(text) > maxSettings {
		return nil, problem.New("it is larger than %d MiB", maxSettings>>20)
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
