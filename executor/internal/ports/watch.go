// Package ports follows which TCP ports a sandbox's processes listen on.
package ports

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"
)

const (
	// A listen is announced before it takes effect, so it is looked for at growing
	// intervals, from shortestPause, until settleTime has passed.
	shortestPause = time.Millisecond
	settleTime    = 5 * time.Second
	// longestPause bounds how long a port that was closed quietly goes unnoticed.
	longestPause = time.Second
	// connectTimeout ends the wait for a server whose backlog is full.
	connectTimeout = 30 * time.Second
)

// Watcher looks at the ports only while it has a reason to.
type Watcher struct {
	list func() ([]netip.AddrPort, error)
	wake chan struct{}

	mu         sync.Mutex
	lastListen time.Time
	targets    map[uint16]netip.Addr
}

// NewWatcher takes the function that lists the listening addresses.
func NewWatcher(list func() ([]netip.AddrPort, error)) *Watcher {
	return &Watcher{list: list, wake: make(chan struct{}, 1)}
}

// Listening says that a process is about to listen.
func (w *Watcher) Listening() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastListen = time.Now()
	w.rouse()
}

// Doubt says that a port may have been closed.
func (w *Watcher) Doubt() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.targets) > 0 {
		w.rouse()
	}
}

func (w *Watcher) rouse() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Next returns the sorted ports as soon as they differ from known.
func (w *Watcher) Next(known []uint16) []uint16 {
	for {
		addresses, err := w.list()
		w.mu.Lock()
		if err == nil {
			w.targets = targets(addresses)
		}
		ports, since := slices.Sorted(maps.Keys(w.targets)), time.Since(w.lastListen)
		w.mu.Unlock()
		if !slices.Equal(ports, known) {
			return ports
		}
		var due <-chan time.Time
		if len(ports) > 0 || since < settleTime || err != nil {
			due = time.After(min(since, longestPause))
		}
		time.Sleep(shortestPause)
		select {
		case <-w.wake:
		case <-due:
		}
	}
}

// targets picks for each port the address at which to reach it: the lowest, which
// prefers IPv4 to IPv6, and the loopback to others.
func targets(addresses []netip.AddrPort) map[uint16]netip.Addr {
	picked := map[uint16]netip.Addr{}
	for _, listening := range addresses {
		address := listening.Addr().Unmap()
		switch address {
		case netip.IPv4Unspecified():
			address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		case netip.IPv6Unspecified():
			address = netip.IPv6Loopback()
		}
		if other, ok := picked[listening.Port()]; !ok || address.Less(other) {
			picked[listening.Port()] = address
		}
	}
	return picked
}

// Connect reaches a port that Next has reported.
func (w *Watcher) Connect(port uint16) (*net.TCPConn, error) {
	w.mu.Lock()
	address, ok := w.targets[port]
	w.mu.Unlock()
	if !ok {
		return nil, syscall.ECONNREFUSED
	}
	dialer := net.Dialer{Timeout: connectTimeout}
	conn, err := dialer.DialTCP(context.Background(), "tcp", netip.AddrPort{}, netip.AddrPortFrom(address, port))
	if err != nil {
		w.Doubt()
	}
	return conn, err
}
