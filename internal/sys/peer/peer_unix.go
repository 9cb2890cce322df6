//go:build unix

// Package peer tells who is at the other end of a unix socket.
package peer

import (
	"errors"
	"net"
	"syscall"
)

// Identity returns the uid that the other end had when it connected or listened, and its process.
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

// AwaitByte waits until the other end sends something, which stays unread, or hangs up.
func AwaitByte(socket *net.UnixConn) (sent bool, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return false, err
	}
	err = raw.Read(func(fd uintptr) bool {
		length, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		sent = length > 0
		return !errors.Is(err, syscall.EAGAIN)
	})
	return sent, err
}
