package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/parcai/parcai/internal/problem"
)

// upstream is a company's proxy.
type upstream struct {
	host, address string
	secure        bool
	user          *url.Userinfo
	roots         func() *x509.CertPool
	choose        func(*url.URL) (*url.URL, error)
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func portOf(u *url.URL) string { return cmp.Or(u.Port(), defaultPorts[u.Scheme]) }

func newUpstream(raw, noProxy string, roots func() *x509.CertPool) (*upstream, error) {
	raw = strings.TrimSpace(raw)
	if !strings.Contains(raw, "://") {
		raw = "http://" + raw
	}
	// The parser's error would quote the password. So would a dial's, if an
	// unescaped character had ended the host early.
	parsed, err := url.Parse(raw)
	if err != nil || parsed.Hostname() == "" || defaultPorts[parsed.Scheme] == "" ||
		strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return nil, problem.New("the upstream proxy is not an http or https URL").
			Hint("write it as http://USER:PASSWORD@HOST:PORT, with characters such as / and # in the password percent-encoded")
	}
	u := &upstream{
		host:    parsed.Hostname(),
		address: net.JoinHostPort(parsed.Hostname(), portOf(parsed)),
		secure:  parsed.Scheme == "https",
		user:    parsed.User,
		roots:   roots,
	}
	choices := httpproxy.Config{HTTPSProxy: "http://" + u.address, NoProxy: strings.Join(strings.Fields(noProxy), ",")}
	u.choose = choices.ProxyFunc()
	return u, nil
}

// carries reports whether NO_PROXY leaves t to this proxy.
func (u *upstream) carries(t target) bool {
	chosen, _ := u.choose(&url.URL{Scheme: "https", Host: t.String()})
	return chosen != nil
}

func (u *upstream) dial(ctx context.Context) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", u.address)
	if err == nil && u.secure {
		conn, err = handshake(ctx, conn, u.host, u.roots())
	}
	if err != nil {
		return nil, fmt.Errorf("the upstream proxy %s: %w", u.address, err)
	}
	return conn, nil
}

// handshake starts verified TLS on conn, which it closes if that fails.
func handshake(ctx context.Context, conn net.Conn, host string, roots *x509.CertPool) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	secured := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: roots})
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secured, nil
}

// tunnel asks the proxy for a connection to t, by name.
func (u *upstream) tunnel(ctx context.Context, t target) (net.Conn, error) {
	conn, err := u.dial(ctx)
	if err != nil {
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { conn.Close() })
	err = u.connect(conn, t)
	if !keep() {
		err = fmt.Errorf("the upstream proxy %s: %w", u.address, ctx.Err())
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (u *upstream) connect(conn net.Conn, t target) error {
	request := fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n", t)
	if u.user != nil {
		password, _ := u.user.Password()
		request += "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(u.user.Username()+":"+password)) + "\r\n"
	}
	if _, err := io.WriteString(conn, request+"\r\n"); err != nil {
		return fmt.Errorf("the upstream proxy %s: %w", u.address, err)
	}
	//nolint:bodyclose // what follows the header is the tunnel
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHead)}), &http.Request{Method: http.MethodConnect})
	switch {
	case err != nil: // it may quote the answer, which may echo the credentials
		return fmt.Errorf("the upstream proxy %s gave no HTTP answer", u.address)
	case response.StatusCode/100 != 2:
		return u.declined(response.StatusCode)
	}
	return nil
}

func (u *upstream) declined(status int) error {
	err := problem.New("the upstream proxy %s answered %d %s", u.address, status, http.StatusText(status))
	if status == http.StatusProxyAuthRequired {
		return err.Hint("check the user and password in network.upstream_proxy")
	}
	return err
}

// byteByByte keeps a buffered reader from taking the greeting of a server that speaks first.
type byteByByte struct{ io.Reader }

func (r byteByByte) Read(b []byte) (int, error) { return r.Reader.Read(b[:min(len(b), 1)]) }
