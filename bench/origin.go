package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	// originHost is the only allowed host, and a hosts line leads it to loopback.
	originHost = "origin.test"
	// madeUpToken is the value of $BENCH_TOKEN, which is bound to originHost.
	madeUpToken = "Zk3Qw8Lm2Vx7Rt5Yb9Nc4Hd6Jf1Gs0Pa"
	mebibyte    = 1 << 20
)

// origin serves /N, which is N MiB of random bytes, with TLS and without.
type origin struct {
	secure, plain *httptest.Server
	caFile        string
}

// origin starts the scenario's server at the first call, and allows it in the user's configuration.
func (l *lab) origin() (*origin, error) {
	if l.server != nil {
		return l.server, nil
	}
	certificate, err := selfSigned()
	if err != nil {
		return nil, err
	}
	handler := downloads()
	o := &origin{httptest.NewUnstartedServer(handler), httptest.NewServer(handler), filepath.Join(l.home, "origin.pem")}
	o.secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	o.secure.StartTLS()
	l.server = o
	config, err := json.Marshal(map[string]any{
		"clone":        "overlay",
		"network":      map[string]any{"allowlist": []string{originHost}, "hosts": map[string]string{originHost: "127.0.0.1"}, "ca_file": o.caFile},
		"secret_hosts": map[string][]string{"BENCH_TOKEN": {originHost}},
	})
	return o, errors.Join(err,
		os.WriteFile(o.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}), 0o644),
		os.WriteFile(filepath.Join(l.stateDir(), "config.json"), config, 0o600),
	)
}

func (o *origin) close() {
	o.secure.Close()
	o.plain.Close()
}

func downloads() http.HandlerFunc {
	block := make([]byte, mebibyte)
	_, _ = rand.Read(block)
	return func(w http.ResponseWriter, r *http.Request) {
		// So a download with a token succeeds only if its fake was swapped.
		if token, sent := r.Header["X-Token"]; sent && token[0] != madeUpToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		blocks, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Content-Length", strconv.Itoa(blocks*mebibyte))
		w.Header().Set("Connection", "close")
		for range blocks {
			_, _ = w.Write(block)
		}
	}
}

func downloadURL(server *httptest.Server, mebibytes int) string {
	return strings.Replace(server.URL, "127.0.0.1", originHost, 1) + "/" + strconv.Itoa(mebibytes)
}

func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: originHost}, DNSNames: []string{originHost}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
