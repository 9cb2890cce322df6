package wholefile

import (
	"fmt"
	"io"
	"os"

	"github.com/parcai/parcai/internal/text/termsafe"
)

// Read reads a small file. It follows links, and never waits for a FIFO or a device.
func Read(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a regular file of at most %d bytes", termsafe.Name(path), limit)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|withoutWaiting, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !os.SameFile(info, opened) || !opened.Mode().IsRegular() {
		return nil, fmt.Errorf("%s was replaced while it was read", termsafe.Name(path))
	}
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("%s grew while it was read", termsafe.Name(path))
	}
	return content, err
}
