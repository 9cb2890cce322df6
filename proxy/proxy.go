package proxy

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/proxy/internal/intercept"
)

// Proxy filters the traffic of one sandbox.
type Proxy struct {
	config    Config
	listeners Listeners
	rules     rules
	firm      rules // what is left of rules after a yes
	questions questions
	hosts     map[string]netip.Addr
	lookup    lookupFunc
	roots     func() *x509.CertPool
	upstream  *upstream              // nil without one
	opener    *intercept.Interceptor // nil when TLS is never opened
	opening   routes                 // checked for the connections that opener has
	names     nameTable
	web       *web

	ctx   context.Context // ends at Close
	stop  context.CancelFunc
	close sync.Once

	mu      sync.Mutex // guards clients, and orders work.Add before stop
	clients map[*client]struct{}
	work    sync.WaitGroup

	turningAway chan struct{} // holds a token for each connection past maxClients that is being told so
}

type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// Start serves the listeners until Close. It takes them over, also when it fails.
func Start(config Config, listeners Listeners) (*Proxy, error) {
	return start(config, listeners, net.DefaultResolver.LookupNetIP)
}

func start(config Config, listeners Listeners, lookup lookupFunc) (*Proxy, error) {
	p := &Proxy{
		config:    config,
		listeners: listeners,
		rules:     rules{allow: config.Allow, block: config.Block},
		firm:      rules{allow: config.Firm, block: config.Block},
		questions: questions{open: map[target]*question{}},
		lookup:    lookup,
		clients:   map[*client]struct{}{},

		turningAway: make(chan struct{}, maxTurningAway),
	}
	if err := p.configure(); err != nil {
		listeners.close()
		return nil, err
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.web = newWeb(p)
	if config.CA != nil {
		p.opener = p.newOpener()
	}

	if listeners.Proxy != nil {
		p.spawn(func() { _ = p.web.server.Serve(admitListener{listeners.Proxy, p}) })
	}
	if config.Open {
		p.serve(listeners.Redirect, p.serveDiverted)
	} else {
		p.serve(listeners.Redirect, p.serveRedirected)
	}
	p.serve(listeners.DNSStream, p.names.serveStream)
	for _, listener := range listeners.Loopback {
		p.serve(listener, p.serveLoopback)
	}
	if listeners.DNS != nil {
		p.spawn(func() { p.names.servePackets(p.ctx, listeners.DNS) })
	}
	return p, nil
}

func (p *Proxy) newOpener() *intercept.Interceptor {
	if p.config.Secrets == nil {
		p.config.Secrets = func() []Secret { return nil }
	}
	options := intercept.Options{
		CA: p.config.CA, Secrets: p.config.Secrets, Roots: p.roots, Dial: p.dialOpened,
		Swapped: p.recordSwap, Untrusted: p.recordUntrusted, Missed: p.config.Missed, Hold: p.config.Hold,
	}
	if p.config.Carrier != nil {
		options.Carry = p.config.Carrier.Carry
	}
	return intercept.New(options)
}

func (p *Proxy) configure() (err error) {
	switch {
	case p.listeners.Proxy == nil && !p.config.Open:
		return errors.New("the proxy has no listener")
	case p.listeners.Redirect != nil && p.listeners.OriginalDestination == nil:
		return errors.New("the proxy cannot tell where redirected connections were going")
	}
	p.hosts = make(map[string]netip.Addr, len(p.config.Hosts))
	for name, addr := range p.config.Hosts {
		host, err := hostrule.Normalize(name)
		if err != nil {
			return fmt.Errorf("network.hosts: %w", err)
		}
		if !addr.IsValid() {
			return fmt.Errorf("network.hosts: %s has no address", host)
		}
		p.hosts[host] = addr.Unmap()
	}
	if p.roots, err = lazyRoots(p.config.ExtraRoots); err != nil {
		return err
	}
	if p.config.Upstream != "" {
		p.upstream, err = newUpstream(p.config.Upstream, p.config.NoProxy, p.roots)
	}
	return err
}

// lazyRoots puts off reading the system's roots, which most sandboxes never need.
func lazyRoots(extra []byte) (func() *x509.CertPool, error) {
	if len(extra) > 0 && !x509.NewCertPool().AppendCertsFromPEM(extra) {
		return nil, problem.New("the extra root certificates hold no certificate").
			Hint("give them in PEM form, which starts with -----BEGIN CERTIFICATE-----")
	}
	return sync.OnceValue(func() *x509.CertPool {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		pool.AppendCertsFromPEM(extra)
		return pool
	}), nil
}

// Close ends every connection, tunnels too, and waits for what served them.
func (p *Proxy) Close() error {
	p.close.Do(func() {
		p.mu.Lock()
		p.stop()
		clients := p.clients
		p.clients = nil
		p.mu.Unlock()

		p.listeners.close()
		for c := range clients {
			c.abort()
		}
		p.web.server.Close()
		if p.opener != nil {
			p.opener.Close()
		}
		p.work.Wait()
		p.web.closeIdle()
	})
	return nil
}

// begin counts one piece of work for Close to wait for, unless Close has begun.
func (p *Proxy) begin() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	p.work.Add(1)
	return true
}

// spawn runs a task whose panic ends that task alone. It reports false once Close has begun.
func (p *Proxy) spawn(task func()) bool {
	if !p.begin() {
		return false
	}
	go func() {
		defer p.work.Done()
		defer parallel.Contain(nil)
		task()
	}()
	return true
}

func (p *Proxy) serve(listener net.Listener, handle func(*client)) {
	if listener == nil {
		return
	}
	p.spawn(func() {
		for {
			c, err := admitListener{listener, p}.Accept()
			if err != nil {
				return
			}
			p.spawn(func() {
				defer c.Close()
				handle(c.(*client))
			})
		}
	})
}

func (p *Proxy) record(decision Decision) {
	if p.config.Record != nil && (!p.config.Open || !decision.Allowed || len(decision.Secrets) > 0) {
		p.config.Record(decision)
	}
}

func (p *Proxy) recordSwap(host string, port uint16, names []string) {
	p.record(Decision{Host: host, Port: port, Allowed: true, Rule: "a secret is bound to it", Secrets: names})
}

func (p *Proxy) recordUntrusted(host string, port uint16, reason, hint string) {
	p.record(Decision{Host: host, Port: port, Rule: reason, Hint: hint})
}
