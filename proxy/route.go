package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/parallel"
)

const (
	dialTimeout = 30 * time.Second
	// headStart is how long an address may stay silent before the next is tried too.
	headStart = 250 * time.Millisecond
)

var loopbacks = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

// route is a checked way to a target.
type route struct {
	target
	addrs []netip.Addr // none when the upstream proxy resolves the name
	// orSiblings lets the host's other addresses stand in for its one.
	orSiblings bool
}

// routes are those of connections that are still open.
type routes struct {
	mu   sync.Mutex
	held []*route
}

func (r *routes) hold(way *route) (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held = append(r.held, way)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.held = slices.DeleteFunc(r.held, func(other *route) bool { return other == way })
	}
}

func (r *routes) latest(t target) *route {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, way := range slices.Backward(r.held) {
		if way.target == t {
			return way
		}
	}
	return nil
}

// parseTarget normalises what a client asked for. An address that the DNS stub
// handed out stands for its name.
func (p *Proxy) parseTarget(host, port string) (target, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return target{}, errors.New("the target needs a port from 1 to 65535")
	}
	if host, err = hostrule.Normalize(host); err != nil {
		return target{}, err
	}
	return target{p.names.nameOf(host), uint16(number)}, nil
}

// decide judges a target and records the decision. An allowed name may still fail to resolve.
func (p *Proxy) decide(ctx context.Context, c *client, t target) (route, error) {
	reason, refused := p.judge(ctx, c, t, true)
	if refused != nil {
		p.record(refused.Decision)
		return route{}, refused
	}
	way, err := p.resolve(ctx, t)
	if errors.As(err, &refused) {
		p.record(refused.Decision)
	} else {
		p.record(t.allow(reason))
	}
	return way, err
}

// relayed reports whether t is reached through the upstream proxy.
func (p *Proxy) relayed(t target) bool {
	return p.upstream != nil && !hostrule.IsGuarded(t.host) && p.upstream.carries(t)
}

// resolve finds and checks the addresses of a target whose name has passed.
func (p *Proxy) resolve(ctx context.Context, t target) (route, error) {
	var addrs []netip.Addr
	listed, vouched := p.hosts[t.host]
	literal, notLiteral := netip.ParseAddr(t.host)
	relayed := p.relayed(t)
	switch {
	case vouched:
		addrs = []netip.Addr{listed}
	case notLiteral == nil:
		addrs = []netip.Addr{literal}
	case hostrule.IsLocalName(t.host):
		addrs = loopbacks
	case !relayed:
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		var err error
		if addrs, err = p.lookup(ctx, "ip", t.host); err != nil {
			return route{}, err
		}
		if len(addrs) == 0 {
			return route{}, fmt.Errorf("%s has no address", t.host)
		}
	}
	addrs, refused := p.rules.judgeAddresses(t, addrs, vouched || p.config.Open)
	switch {
	case refused != nil:
		return route{}, refused
	case relayed:
		return route{target: t}, nil
	}
	return route{target: t, addrs: addrs}, nil
}

func (p *Proxy) dial(ctx context.Context, way route) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if len(way.addrs) == 0 {
		return p.upstream.tunnel(ctx, way.target)
	}
	addrs := alternate(way.addrs)
	if way.orSiblings {
		addrs = append(addrs, netip.Addr{})
	}
	return dialFirst(ctx, addrs, func(ctx context.Context, addr netip.Addr) (net.Conn, error) {
		if !addr.IsValid() {
			return p.dialSibling(ctx, way)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(addr, way.port).String())
	})
}

// reach resolves and dials a target whose name has passed, for a pool of
// connections. A pool's dials outlive their requests, so Close ends them here.
func (p *Proxy) reach(ctx context.Context, t target) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.ctx, cancel)()
	if way := p.opening.latest(t); way != nil {
		return p.dial(ctx, *way)
	}
	way, err := p.resolve(ctx, t)
	if err != nil {
		return nil, err
	}
	return p.dial(ctx, way)
}

// dialOpened dials for a connection whose TLS was opened.
func (p *Proxy) dialOpened(ctx context.Context, host string, port uint16) (net.Conn, error) {
	conn, err := p.reach(ctx, target{host, port})
	if refused, ok := errors.AsType[*refusal](err); ok {
		p.record(refused.Decision)
	}
	return conn, err
}

// alternate orders addresses so that their families take turns.
func alternate(addrs []netip.Addr) []netip.Addr {
	var first, other, mixed []netip.Addr
	for _, addr := range addrs {
		if addr.Is4() == addrs[0].Is4() {
			first = append(first, addr)
		} else {
			other = append(other, addr)
		}
	}
	for i := range max(len(first), len(other)) {
		if i < len(first) {
			mixed = append(mixed, first[i])
		}
		if i < len(other) {
			mixed = append(mixed, other[i])
		}
	}
	return mixed
}

// dialFirst returns the first connection made. Each address is tried as soon
// as an earlier one has failed or has had its head start.
func dialFirst(ctx context.Context, addrs []netip.Addr, dial func(context.Context, netip.Addr) (net.Conn, error)) (net.Conn, error) {
	if len(addrs) == 1 {
		return dial(ctx, addrs[0])
	}
	type attempt struct {
		conn net.Conn
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	attempts, pending := make(chan attempt, len(addrs)), 0
	defer func() {
		cancel()
		for range pending {
			if late := <-attempts; late.err == nil {
				late.conn.Close()
			}
		}
	}()
	var firstErr error
	for len(addrs) > 0 || pending > 0 {
		var next <-chan time.Time
		if len(addrs) > 0 {
			go func(addr netip.Addr) {
				var result attempt
				defer func() { attempts <- result }()
				defer parallel.Contain(&result.err)
				result.conn, result.err = dial(ctx, addr)
			}(addrs[0])
			addrs, next = addrs[1:], time.After(headStart)
			pending++
		}
		select {
		case <-next:
		case result := <-attempts:
			pending--
			if result.err == nil {
				return result.conn, nil
			}
			firstErr = cmp.Or(firstErr, result.err)
		}
	}
	return nil, firstErr
}
