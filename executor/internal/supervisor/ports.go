package supervisor

import (
	"errors"

	"github.com/parcai/parcai/executor/internal/protocol"
)

func (s *supervisor) servePorts(c *call) {
	var err error
	switch {
	case s.ports == nil:
		err = errors.New("this sandbox publishes no ports")
	case c.Request.Op == protocol.Ports:
		err = c.Finish(protocol.Reply{Ports: s.ports.Next(c.Request.Ports)})
	default:
		err = s.connect(c)
	}
	if err != nil {
		_ = c.Finish(protocol.Reply{Failure: protocol.Fail(err)})
	}
}

func (s *supervisor) connect(c *call) error {
	conn, err := s.ports.Connect(c.Request.Port)
	if err != nil {
		return err
	}
	defer conn.Close()
	return finishWithSocket(c, conn)
}
