package intercept

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"testing"
)

// greetingOf returns what a client with this config says first.
func greetingOf(config *tls.Config) (hello *tls.ClientHelloInfo) {
	client, server := net.Pipe()
	defer server.Close()
	go func() { _ = tls.Client(client, config).Handshake() }()
	_ = tls.Server(server, &tls.Config{GetConfigForClient: func(heard *tls.ClientHelloInfo) (*tls.Config, error) {
		hello = heard
		server.Close()
		return nil, errors.ErrUnsupported
	}}).Handshake()
	return hello
}

func TestAClientWithItsOwnRootsPassesNextTime(t *testing.T) {
	reports := make(chan string, 8)
	r := newRig(t, false, false, func(http.ResponseWriter, *http.Request) {}, withSecrets(token, elsewhere), func(o *Options) {
		o.Missed = func(m Miss) { reports <- fmt.Sprintln(m.Host, m.Secrets, m.Distrusted) }
	})
	refuse := func(config *tls.Config) {
		if conn, err := tls.Dial("tcp", r.address, config); err == nil {
			conn.Close()
			t.Fatal("it accepted the certificate")
		}
		same(t, "the report", <-reports, host+" [TOKEN] true\n")
	}
	pinned := &tls.Config{ServerName: host, RootCAs: x509.NewCertPool(), NextProtos: []string{"http/1.1"}}
	same(t, "before any refusal", r.Passes(greetingOf(pinned), host, 443), false)
	refuse(pinned)
	same(t, "after one", r.Passes(greetingOf(pinned), host, 443), true)
	same(t, "the report", <-reports, host+" [TOKEN] true\n")
	same(t, "toward another host", r.Passes(greetingOf(pinned), "other.test", 443), false)
	same(t, "another kind of client", r.Passes(greetingOf(r.tls), host, 443), false)

	r.fetch(request("GET", "/", nil))
	refuse(&tls.Config{ServerName: host, RootCAs: x509.NewCertPool()})
	same(t, "a kind that has accepted the CA too", r.Passes(greetingOf(r.tls), host, 443), false)
	late := &tls.Config{ServerName: host, RootCAs: r.tls.RootCAs, MaxVersion: tls.VersionTLS12}
	for range silentRefusals {
		same(t, "one that has hardly hung up", r.Passes(greetingOf(late), host, 443), false)
		must(tls.Dial("tcp", r.address, late)).Close()
		<-reports
	}
	same(t, "one that hangs up after each handshake", r.Passes(greetingOf(late), host, 443), true)
	same(t, "one that speaks no HTTP", r.Passes(greetingOf(&tls.Config{ServerName: host, NextProtos: []string{"mqtt"}}), host, 443), true)
}
