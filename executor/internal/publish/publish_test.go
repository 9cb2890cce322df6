package publish

import (
	"errors"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

func freePorts(t *testing.T, n int) (ports []uint16) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		ports = append(ports, uint16(listener.Addr().(*net.TCPAddr).Port))
	}
	slices.Sort(ports)
	return ports
}

func TestPortsAreBounded(t *testing.T) {
	p := New(nil, nil)
	defer p.Close()
	for range 2 {
		// A few to spare, for those that another program takes meanwhile.
		outcomes, published := p.Set(freePorts(t, MaxPorts+20)), 0
		for _, outcome := range outcomes {
			if outcome.Err == nil {
				published++
			}
		}
		if last := outcomes[len(outcomes)-1].Err; published != MaxPorts || !strings.Contains(last.Error(), "already has") {
			t.Errorf("published %d, then %v", published, last)
		}
		p.Set(nil)
	}
}

func dial(port uint16) (*net.TCPConn, error) {
	return net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
}

func wantReset(t *testing.T, port uint16) {
	t.Helper()
	conn, err := dial(port)
	if err == nil {
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	if !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("got %v", err)
	}
}

func TestRefusalInsideResetsTheClient(t *testing.T) {
	p := New(func(uint16) (*net.TCPConn, error) { return nil, syscall.ECONNREFUSED }, nil)
	defer p.Close()
	outcome := p.Set(freePorts(t, 1))[0]
	if outcome.Err != nil {
		t.Fatal(outcome.Err)
	}
	wantReset(t, outcome.Port)
}

func TestConnectionsPastTheLimitAreResetAndToldOfOnce(t *testing.T) {
	var told atomic.Int32
	carried, done := make(chan struct{}), make(chan struct{})
	p := New(func(uint16) (*net.TCPConn, error) {
		carried <- struct{}{}
		<-done
		return nil, syscall.ECONNREFUSED
	}, func(uint16) { told.Add(1) })
	p.slots = make(chan struct{}, 2)
	port := p.Set(freePorts(t, 1))[0].Port
	for range cap(p.slots) {
		conn, err := dial(port)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		<-carried
	}
	for range 5 {
		wantReset(t, port)
	}
	close(done)
	if p.Close(); told.Load() != 1 {
		t.Errorf("told %d times", told.Load())
	}
}
