// Package peer tells who is at the other end of a unix socket.
package peer

import (
	"errors"
	"net"
)

// UID returns the uid that the other end had when it connected or listened.
func UID(conn net.Conn) (uid int, err error) {
	uid, _, err = Identity(conn)
	return uid, err
}

// Identity returns that uid, and the process that had it.
func Identity(conn net.Conn) (uid, pid int, err error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return 0, 0, errors.New("not a unix socket")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, 0, err
	}
	controlErr := raw.Control(func(fd uintptr) { uid, pid, err = identityOf(int(fd)) })
	return uid, pid, errors.Join(controlErr, err)
}
