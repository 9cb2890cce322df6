package executor

import (
	"errors"
	"net"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/publish"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/parallel"
)

// ErrCrowded says that a published port refused a connection, and stays published.
var ErrCrowded = publish.ErrCrowded

// Publish offers each TCP port that a filtered sandbox's processes listen on at
// the host's 127.0.0.1 and ::1, under the same number, for as long as they do.
//
// told is called the first time that each port is seen, with an error if it could
// not be published. Until it returns, no other port is. It may also be called, from
// any goroutine, with ErrCrowded.
// Publish does nothing in other sandboxes, or when called again.
func (s *Sandbox) Publish(told func(port uint16, err error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.publishable || s.publisher != nil {
		return
	}
	s.publisher = publish.New(s.connect, func(port uint16) { told(port, ErrCrowded) })
	go s.followPorts(s.publisher, told)
}

func (s *Sandbox) followPorts(publisher *publish.Publisher, told func(uint16, error)) {
	defer parallel.Contain(nil)
	defer publisher.Close()
	seen := map[uint16]bool{}
	for ports := []uint16(nil); ; {
		reply, err := s.client.Call(protocol.Request{Op: protocol.Ports, Ports: ports})
		wire.CloseAll(reply.FDs)
		if err != nil || reply.Body.Failure != nil {
			return
		}
		ports = reply.Body.Ports
		for _, outcome := range publisher.Set(ports) {
			if !seen[outcome.Port] {
				seen[outcome.Port] = true
				told(outcome.Port, outcome.Err)
			}
		}
	}
}

// connect reaches a port in the sandbox's network namespace.
func (s *Sandbox) connect(port uint16) (*net.TCPConn, error) {
	defer s.attend(nil)()
	reply, err := s.client.Call(protocol.Request{Op: protocol.Connect, Port: port})
	if err = errors.Join(err, reply.Body.Failure.Err()); err != nil {
		return nil, err
	}
	conn, err := onlySocket(reply.FDs, net.FileConn)
	if err != nil {
		return nil, err
	}
	stream, ok := conn.(*net.TCPConn)
	if !ok {
		conn.Close()
		return nil, errors.New("the sandbox sent a socket that is not TCP")
	}
	return stream, nil
}

// closeNetwork frees the host's ports, and a gateway that nobody took.
func (s *Sandbox) closeNetwork() {
	s.TakeGateway().Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publishable = false
	if s.publisher != nil {
		s.publisher.Close()
	}
}
