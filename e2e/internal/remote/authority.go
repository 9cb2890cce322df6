// Package remote stands in for the internet: servers on loopback that remember
// what reached them.
package remote

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"testing"
	"time"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// Authority is a certificate authority that nothing trusts until it is told to.
type Authority struct {
	// PEM is its certificate.
	PEM string

	own tls.Certificate
}

// NewAuthority makes one with a new key.
func NewAuthority(t testing.TB) *Authority {
	own := sign(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "Test authority " + rand.Text()},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	return &Authority{string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Leaf.Raw})), own}
}

func (a *Authority) issue(t testing.TB, names []string) tls.Certificate {
	return sign(t, &a.own, &x509.Certificate{
		Subject: pkix.Name{CommonName: names[0]}, DNSNames: names,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// sign gives the template a new key, with which it signs itself if there is no issuer.
func sign(t testing.TB, issuer *tls.Certificate, template *x509.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rig.Check(t, err)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	rig.Check(t, err)
	leaf, err := x509.ParseCertificate(der)
	rig.Check(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}
