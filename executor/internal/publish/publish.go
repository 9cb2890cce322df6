// Package publish offers a sandbox's TCP ports on the host's loopback.
package publish

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
)

const (
	// MaxPorts is how many ports one sandbox may have published at once.
	MaxPorts = 128
	// MaxConnections is how many it may have carried at once. Others are reset.
	MaxConnections = 512
	// acceptPause lets a shortage of descriptors pass.
	acceptPause = 100 * time.Millisecond
)

// ErrCrowded is why a connection past MaxConnections was reset.
var ErrCrowded = problem.New("the sandbox's published ports already have %d connections", MaxConnections).Hint("close some, or use fewer at once")

// Publisher holds the host's listeners for one sandbox.
type Publisher struct {
	connect func(port uint16) (*net.TCPConn, error)
	crowded func(port uint16)
	slots   chan struct{}
	open    context.Context
	cancel  func()
	running sync.WaitGroup

	mu sync.Mutex
	// ports has no listeners for a port that could not be published.
	ports     map[uint16][]*net.TCPListener
	published int
}

// Outcome is what became of a new port.
type Outcome struct {
	Port uint16
	Err  error
}

// New publishes nothing yet. connect reaches a port in the sandbox, and crowded
// hears of the first connection that each listener had to refuse.
func New(connect func(port uint16) (*net.TCPConn, error), crowded func(port uint16)) *Publisher {
	p := &Publisher{connect: connect, crowded: crowded, slots: make(chan struct{}, MaxConnections), ports: map[uint16][]*net.TCPListener{}}
	p.open, p.cancel = context.WithCancel(context.Background())
	return p
}

// Set publishes the sorted ports and withdraws all others, whose connections live
// on. A port that failed is not tried again while it stays in the set: that would
// snatch it from a server of the user's that is only restarting.
func (p *Publisher) Set(ports []uint16) (outcomes []Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for port, listeners := range p.ports {
		if _, wanted := slices.BinarySearch(ports, port); wanted {
			continue
		}
		delete(p.ports, port)
		if listeners != nil {
			p.published--
		}
		for _, listener := range listeners {
			listener.Close()
		}
	}
	for _, port := range ports {
		if _, known := p.ports[port]; !known && p.open.Err() == nil {
			outcomes = append(outcomes, Outcome{port, p.add(port)})
		}
	}
	return outcomes
}

// Close returns when every listener and connection is closed.
func (p *Publisher) Close() {
	p.cancel()
	p.Set(nil)
	p.running.Wait()
}

func (p *Publisher) add(port uint16) (err error) {
	p.ports[port] = nil
	if p.published == MaxPorts {
		return problem.New("the sandbox already has %d ports published", MaxPorts).Hint("stop some of its servers, then start this one again")
	}
	if p.ports[port], err = listen(port); errors.Is(err, syscall.EADDRINUSE) {
		return problem.New("the host's port %d is taken: %w", port, syscall.EADDRINUSE).Hint("start the server on another port")
	} else if err != nil {
		return err
	}
	p.published++
	for _, listener := range p.ports[port] {
		p.running.Go(func() { p.accept(listener, port) })
	}
	return nil
}

// listen does without ::1 on a host that lacks it, but not where another server
// has it: "localhost" would then mean either.
func listen(port uint16) ([]*net.TCPListener, error) {
	at := func(address netip.Addr) (*net.TCPListener, error) {
		var config net.ListenConfig
		config.SetMultipathTCP(false)
		listener, err := config.Listen(context.Background(), "tcp", netip.AddrPortFrom(address, port).String())
		if err != nil {
			return nil, err
		}
		return listener.(*net.TCPListener), nil
	}
	four, err := at(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	if err != nil {
		return nil, err
	}
	switch six, err := at(netip.IPv6Loopback()); {
	case err == nil:
		return []*net.TCPListener{four, six}, nil
	case errors.Is(err, syscall.EADDRINUSE):
		four.Close()
		return nil, err
	}
	return []*net.TCPListener{four}, nil
}

func (p *Publisher) accept(listener *net.TCPListener, port uint16) {
	defer parallel.Contain(nil)
	tell := sync.OnceFunc(func() { p.crowded(port) })
	for {
		outer, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptPause)
			continue
		}
		select {
		case p.slots <- struct{}{}:
			p.running.Go(func() {
				defer func() { <-p.slots }()
				defer parallel.Contain(nil)
				p.carry(outer, port)
			})
		default:
			reset(outer)
			tell()
		}
	}
}

func (p *Publisher) carry(outer *net.TCPConn, port uint16) {
	defer outer.Close()
	inner, err := p.connect(port)
	if err != nil {
		reset(outer)
		return
	}
	defer inner.Close()
	abort := sync.OnceFunc(func() {
		reset(outer)
		reset(inner)
	})
	defer context.AfterFunc(p.open, abort)()
	pass := func(to, from *net.TCPConn) {
		defer parallel.Contain(nil)
		switch _, err := io.Copy(to, from); {
		case err == nil:
			_ = to.CloseWrite()
		case !errors.Is(err, syscall.EPIPE):
			// After EPIPE the other direction ends by itself, and may hold an answer yet.
			abort()
		}
	}
	var upload sync.WaitGroup
	upload.Go(func() { pass(inner, outer) })
	pass(outer, inner)
	upload.Wait()
}

// reset ends a connection so that the peer cannot take what it got for the whole.
func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0)
	conn.Close()
}
