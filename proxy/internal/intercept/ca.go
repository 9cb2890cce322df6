package intercept

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/filelock"
	"github.com/parcai/parcai/internal/sys/wholefile"
)

const (
	// caFile holds the key and the certificate, so that one rename replaces both.
	caFile = "ca-key.pem"

	day          = 24 * time.Hour
	caLifetime   = 3650 * day
	caRenewal    = 365 * day // longer than a daemon runs
	leafLifetime = 30 * day
	maxLeaves    = 256
)

// CA is a user's certificate authority, which only sandboxes trust.
type CA struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey

	mu     sync.Mutex
	leaves map[string]*tls.Certificate
}

// LoadCA returns the authority kept in dir. It makes one on first use, and
// renews one that nears its end.
func LoadCA(dir string) (*CA, error) { return loadCA(dir, time.Now()) }

// PEM returns the certificate, without the key.
func (ca *CA) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.cert.Raw})
}

func loadCA(dir string, now time.Time) (*CA, error) {
	unusable := func(err error) error {
		return problem.New("cannot keep the certificate authority: %w", err).Hint("check that you own %s and that its disk has room", dir)
	}
	folder, err := lockFolder(dir)
	if err != nil {
		return nil, unusable(err)
	}
	defer folder.Close()

	path := filepath.Join(dir, caFile)
	ca := &CA{leaves: map[string]*tls.Certificate{}}
	stored, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if ca.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, err
		}
	case err != nil:
		return nil, unusable(err)
	default:
		if err := ca.parse(stored); err != nil {
			return nil, problem.New("the certificate authority in %s is damaged: %w", path, err).
				Hint("delete that file and run `parcaictl daemon stop`; the next command makes a new one")
		}
		if lasts(ca.cert, now, caRenewal) {
			return ca, nil
		}
	}
	// A renewal keeps the key and the name, so the old certificate verifies new leaves.
	if err := ca.signSelf(now); err != nil {
		return nil, err
	}
	if err := ca.save(path); err != nil {
		return nil, unusable(err)
	}
	return ca, nil
}

func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := filelock.Lock(folder); err != nil {
		folder.Close()
		return nil, &fs.PathError{Op: "lock", Path: dir, Err: err}
	}
	return folder, nil
}

// lasts reports whether cert is valid now, and for margin more.
func lasts(cert *x509.Certificate, now time.Time, margin time.Duration) bool {
	return now.After(cert.NotBefore) && now.Add(margin).Before(cert.NotAfter)
}

func (ca *CA) parse(stored []byte) error {
	pair, err := tls.X509KeyPair(stored, stored)
	if err != nil {
		return err
	}
	key, ok := pair.PrivateKey.(*ecdsa.PrivateKey)
	if !ok || key.Curve != elliptic.P256() {
		return errors.New("its key is not P-256")
	}
	ca.key = key
	if ca.cert, err = x509.ParseCertificate(pair.Certificate[0]); err != nil {
		return err
	}
	return ca.cert.CheckSignatureFrom(ca.cert)
}

func (ca *CA) signSelf(now time.Time) (err error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"parcai"}, CommonName: "parcai sandbox CA"},
		NotBefore:             now.Add(-day),
		NotAfter:              now.Add(caLifetime),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
	}
	if ca.cert != nil {
		template.SubjectKeyId = ca.cert.SubjectKeyId
	}
	ca.cert, err = ca.sign(template, template, ca.key)
	return err
}

// sign also fills in a random serial number and the key identifiers.
func (ca *CA) sign(template, parent *x509.Certificate, key *ecdsa.PrivateKey) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

func (ca *CA) save(path string) error {
	key, err := x509.MarshalPKCS8PrivateKey(ca.key)
	if err != nil {
		return err
	}
	content := append(ca.PEM(), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	return wholefile.Write(path, content, (*os.File).Sync)
}

// leaf returns a server certificate for a normalised host.
func (ca *CA) leaf(host string, now time.Time) (*tls.Certificate, error) {
	ca.mu.Lock()
	defer ca.mu.Unlock()
	if cached := ca.leaves[host]; cached != nil && lasts(cached.Leaf, now, day) {
		return cached, nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		// The host may be too long for a common name, which clients ignore anyway.
		Subject:               pkix.Name{Organization: []string{"parcai"}, CommonName: "parcai masked host"},
		NotBefore:             now.Add(-day),
		NotAfter:              now.Add(leafLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	if slices.Contains(localhost, host) {
		template.DNSNames, template.IPAddresses = localhost[:1], []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback}
	}
	cert, err := ca.sign(template, ca.cert, key)
	if err != nil {
		return nil, err
	}
	if len(ca.leaves) >= maxLeaves {
		clear(ca.leaves) // a leaf is too cheap to be worth ranking
	}
	ca.leaves[host] = &tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert}
	return ca.leaves[host], nil
}
