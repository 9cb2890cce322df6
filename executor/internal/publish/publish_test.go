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
	p := New(nil)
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

func TestRefusalInsideResetsTheClient(t *testing.T) {
	p := New(func(uint16) (*net.TCPConn, error) { return nil, syscall.ECONNREFUSED })
	defer p.Close()
	outcome := p.Set(freePorts(t, 1))[0]
	if outcome.Err != nil {
		t.Fatal(outcome.Err)
	}
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(outcome.Port)})
	if err == nil {
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	if !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("got %v", err)
	}
}

func TestConnectionsPastTheLimitWaitTheirTurn(t *testing.T) {
	var carried atomic.Int32
	turn := make(chan struct{})
	p := New(func(uint16) (*net.TCPConn, error) {
		if carried.Add(1) > 2 {
			t.Error("more connections than slots")
		}
		defer carried.Add(-1)
		<-turn
		return nil, syscall.ECONNREFUSED
	})
	p.slots = make(chan struct{}, 2)
	defer p.Close()
	defer close(turn)
	port := p.Set(freePorts(t, 1))[0].Port
	const clients = 20
	for range clients {
		conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)})
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
	}
	for range clients {
		turn <- struct{}{}
	}
}
