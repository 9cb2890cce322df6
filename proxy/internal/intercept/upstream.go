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

// parseTarget reads a Host header, or an address to dial.
func parseTarget(authority string) (target, error) {
	u := url.URL{Host: authority}
	port := uint64(443)
	host, err := hostrule.Normalize(u.Hostname())
	if err == nil && u.Port() != "" {
		port, err = strconv.ParseUint(u.Port(), 10, 16)
	}
	return target{host, uint16(port)}, err
}

// checkNames refuses a request that names anything but t. A client may send no
// server name, and sends none for an IP address.
func (t target) checkNames(serverName, hostHeader string) error {
	const hint = "open a connection to the host that the request is for"
	if name, err := hostrule.Normalize(serverName); serverName != "" && (err != nil || name != t.host) {
		return problem.New("the TLS server name is %q, but this connection is to %s", serverName, t).Hint(hint)
	}
	if named, err := parseTarget(hostHeader); err != nil || named != t {
		return problem.New("the Host header is %q, but this connection is to %s", hostHeader, t).Hint(hint)
	}
	return nil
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
	to, err := parseTarget(address)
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
