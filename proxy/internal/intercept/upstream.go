package intercept

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/proxy/internal/httpkit"
)

// target is the host and port that the filter checked.
type target struct {
	host string
	port uint16
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

// localhost is the names that a rule takes for one host.
var localhost = []string{"localhost", "127.0.0.1", "::1"}

// parseTarget reads a Host header, or an address to dial. It has port unless it names another.
func parseTarget(authority string, port uint16) (target, error) {
	u := url.URL{Host: authority}
	host, err := hostrule.Normalize(u.Hostname())
	if err != nil || u.Port() == "" {
		return target{host, port}, err
	}
	named, err := strconv.ParseUint(u.Port(), 10, 16)
	return target{host, uint16(named)}, err
}

// named returns t as a request names it, and refuses one that names anything else. A client may send
// no server name: none does for an IP address, and Java does not for localhost. Cargo names no port.
func (t target) named(serverName, hostHeader string) (target, error) {
	const hint = "open a connection to the host that the request is for"
	if name, err := hostrule.Normalize(serverName); serverName != "" && (err != nil || name != t.host) {
		return t, problem.New("the TLS server name is %q, but this connection is to %s", serverName, t).Hint(hint)
	}
	named, err := parseTarget(hostHeader, t.port)
	sameHost := named.host == t.host || slices.Contains(localhost, named.host) && slices.Contains(localhost, t.host)
	if err != nil || !sameHost || named.port != t.port {
		return t, problem.New("the Host header is %q, but this connection is to %s", hostHeader, t).Hint(hint)
	}
	return named, nil
}

func (i *Interceptor) newTransport(offered ...string) *http.Transport {
	transport := httpkit.NewTransport()
	transport.ForceAttemptHTTP2 = slices.Contains(offered, "h2")
	transport.DialTLSContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		return i.dial(ctx, address, offered)
	}
	return transport
}

// dial opens verified TLS that lasts no longer than the Interceptor.
func (i *Interceptor) dial(ctx context.Context, address string, offered []string) (_ net.Conn, err error) {
	defer parallel.Contain(&err)
	to, err := parseTarget(address, 443)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	defer context.AfterFunc(i.ctx, cancel)()

	config := &tls.Config{ServerName: to.host, NextProtos: slices.Clone(offered), RootCAs: i.options.Roots()}
	plain, err := i.options.Dial(ctx, to.host, to.port)
	if err != nil {
		return nil, err
	}
	forget := context.AfterFunc(i.ctx, func() { plain.Close() })
	conn := tls.Client(&watchedConn{Conn: plain, closed: func() { forget() }}, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		conn.Close()
		if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			i.options.Untrusted(to.host, to.port, certificateFault(err), untrustedHint)
			return nil, problem.New("%w", err).Hint(untrustedHint)
		}
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return conn, nil
}

const untrustedHint = "a secret goes only to a server whose certificate is trusted; " +
	"if a company CA signed it, name that CA's file as network.ca_file in your config.json"

// certificateFault quotes nothing, since the server chose what its certificate says.
func certificateFault(err error) string {
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "its certificate is for another name"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "its certificate has expired or is not valid yet"
	}
	return "its certificate is not trusted"
}
