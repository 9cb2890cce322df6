// Package proxy is a filtered sandbox's only way out, and swaps the fakes of an open one. It judges each
// connection by name before any lookup, dials the address that it checked, and
// opens TLS only toward hosts that a secret is bound to.
package proxy

import (
	"context"
	"net"
	"net/http"
	"net/netip"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/proxy/internal/intercept"
)

// Config is one sandbox's network policy. It must not change after Start.
type Config struct {
	// Open is for a sandbox that has the host's network, and so needs no list. The proxy then
	// guards no address, checks no name, and records only what concerns a secret.
	Open bool
	// A host must pass every Allow list, so without any all hosts pass. Block wins.
	Allow, Block []hostrule.List
	// Ask, if set, decides about a host that an Allow list lacks, and without any
	// list about every host. The connection waits, and rule becomes its Decision's.
	// Ask must return once ctx ends, which is when all waiting clients have left or
	// the proxy closes. It is called from many goroutines, and no answer is remembered.
	// It is not called for a blocked host, and does not lift the guard on loopback,
	// link-local and metadata addresses.
	Ask func(ctx context.Context, host string, port uint16) (allowed bool, rule string)
	// Firm repeats those of Allow that Ask cannot get a host past.
	Firm []hostrule.List
	// Hosts resolves names without DNS. Their addresses need no entry of their own.
	Hosts map[string]netip.Addr
	// Upstream is the URL of a company's proxy, http or https, with any
	// credentials. NoProxy lists the hosts that bypass it, as NO_PROXY does.
	Upstream, NoProxy string
	// ExtraRoots holds PEM certificates that are trusted beside the system's.
	ExtraRoots []byte
	// CA signs for the hosts that secrets are bound to. With nil, TLS is never opened.
	CA *CA
	// Secrets returns the current secrets. It may be nil.
	Secrets func() []Secret
	// Hold, if set, sees each request toward an opened host while it still has its fakes, and may
	// wait until the request's context ends. It returns nil to let the request go, or a handler that
	// answers in the server's place and reads the body to its end. It is called from many goroutines.
	Hold func(Outgoing) http.Handler
	// Carrier may be nil.
	Carrier Carrier
	// Record is called once per decision, before the client hears of it, from
	// many goroutines. It must not block, and may be nil.
	Record func(Decision)
	// Missed, if set, hears of fakes that could not be swapped. It is called like Record.
	Missed func(Miss)
	// Token, if set, must be the password of Basic proxy credentials, under any user
	// name, in every request and CONNECT to Listeners.Proxy. It is for a port that
	// others can reach, and goes no further. The other listeners cannot ask for it.
	Token string
}

// Carrier acts for a sandbox at the hosts whose TLS is opened. It is called from many goroutines.
type Carrier interface {
	// Serves reports a host whose TLS is to be opened although no secret is bound to it.
	Serves(host string, port uint16) bool
	// Carry answers each request toward an opened host, as a rule by sending it. The request has
	// its real values, and its URL has the host and port whose certificate send verifies.
	Carry(request *http.Request, send http.RoundTripper) (*http.Response, error)
}

// Secret is a real value, the fake that a sandbox holds, and the hosts that get the real one.
type Secret = intercept.Secret

// Outgoing is a request before the swap.
type Outgoing = intercept.Outgoing

// Miss is a connection or a request whose fakes stayed fakes.
type Miss = intercept.Miss

// CA is the user's own certificate authority.
type CA = intercept.CA

// LoadCA returns the authority kept in dir, and makes it on first use.
func LoadCA(dir string) (*CA, error) { return intercept.LoadCA(dir) }

// Decision is what became of a connection or request. It never holds a path,
// a query or a secret's value.
type Decision struct {
	Host    string
	Port    uint16
	Allowed bool
	Rule    string   // the reason in words, naming the list's file
	Hint    string   // for a refusal, what to change and where
	Secrets []string // the names of secrets swapped in, which is a decision of its own
}

// Listeners are the sockets inside the sandbox. All but Proxy may be nil, and with Config.Open that too.
type Listeners struct {
	// Proxy takes clients that obey HTTP_PROXY and HTTPS_PROXY.
	Proxy net.Listener
	// Redirect takes the connections that the kernel diverted.
	Redirect net.Listener
	// DNS and DNSStream take queries over UDP and TCP.
	DNS       net.PacketConn
	DNSStream net.Listener
	// Each of Loopback leads to the same port on the host's loopback.
	Loopback []net.Listener
	// OriginalDestination tells where a connection from Redirect was going.
	OriginalDestination func(net.Conn) (netip.AddrPort, error)
}

func (l Listeners) close() {
	for _, listener := range append([]net.Listener{l.Proxy, l.Redirect, l.DNSStream}, l.Loopback...) {
		if listener != nil {
			listener.Close()
		}
	}
	if l.DNS != nil {
		l.DNS.Close()
	}
}
