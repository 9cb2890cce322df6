package statedir

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/parcai/parcai/internal/problem"
)

// maxSocketAddress fits sockaddr_un on Linux and macOS.
const maxSocketAddress = 103

// WithSocketAddress calls use with an address of the socket that bind and
// connect accept, however long the folder's path is.
func (d Dir) WithSocketAddress(use func(address string) error) error {
	socket := d.Socket()
	if len(socket) <= maxSocketAddress {
		return use(socket)
	}
	if runtime.GOOS != "linux" {
		return problem.New("the socket's path %s is longer than %d bytes", socket, maxSocketAddress).
			Hint("set %s to a shorter path", Variable)
	}
	folder, err := os.Open(filepath.Dir(socket))
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(socket)))
}
