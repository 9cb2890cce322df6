package hook

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/parcai/parcai/internal/sys/wholefile"
)

// writeFile also makes the folders above the file.
func writeFile(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return wholefile.Write(path, content, func(file *os.File) error { return file.Chmod(mode) })
}
