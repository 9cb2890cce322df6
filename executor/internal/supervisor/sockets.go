package supervisor

import (
	"errors"
	"net"
	"syscall"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/wire"
)

var errNoPorts = errors.New("this sandbox publishes no ports")

func (s *supervisor) nextPorts(known []uint16) ([]uint16, error) {
	if s.ports == nil {
		return nil, errNoPorts
	}
	return s.ports.Next(known), nil
}

func (s *supervisor) connect(c *call) error {
	if s.ports == nil {
		return errNoPorts
	}
	conn, err := s.ports.Connect(c.Request.Port)
	if err != nil {
		return err
	}
	defer conn.Close()
	return finishWithSocket(c, conn)
}

func (s *supervisor) passDiverted(c *call) error {
	if s.diverted == nil {
		return errors.New("this sandbox diverts no connections")
	}
	conn, destination := s.diverted()
	defer conn.Close()
	return wire.Control(conn, func(fd int) error { return c.Finish(protocol.Reply{Destination: destination}, fd) })
}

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
	return wire.Control(socket, func(fd int) error { return c.Finish(protocol.Reply{}, fd) })
}
