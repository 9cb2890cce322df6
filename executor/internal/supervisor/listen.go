package supervisor

import (
	"errors"
	"net"
	"syscall"

	"github.com/parcai/parcai/executor/internal/protocol"
)

// listen makes the socket here, because commands can connect only to those of their own sandbox.
func listen(c *call) error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: c.Request.Path})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	return finishWithSocket(c, listener)
}

// finishWithSocket answers a call with a copy of the socket.
func finishWithSocket(c *call, socket syscall.Conn) error {
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	failure := raw.Control(func(fd uintptr) { err = c.Finish(protocol.Reply{}, int(fd)) })
	return errors.Join(failure, err)
}
