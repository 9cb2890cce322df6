// Package peer tells who is at the other end of a unix socket.
package peer

import (
	"errors"
	"net"
)

// UID returns the uid that the other end had when it connected or listened.
func UID(conn net.Conn) (uid int, err error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return 0, errors.New("not a unix socket")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	controlErr := raw.Control(func(fd uintptr) { uid, err = uidOf(int(fd)) })
	return uid, errors.Join(controlErr, err)
}
