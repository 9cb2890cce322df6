package doctor

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/cli/rpc"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// No lookup is made for these: the probe dials the loopback, and names them in its greeting.
const boundHost, otherHost = "bound.doctor.invalid", "other.doctor.invalid"

func (c *checker) maskByDefault() error {
	listed, err := c.client.API().Secrets(c.ctx, &parcaiv1.SecretsRequest{Target: c.target()})
	if err != nil {
		return err
	}
	c.masks = listed.GetMasking()
	if !c.masks {
		return ruledOut(`the configuration sets "secrets" to false`)
	}
	return gravest(c.masked(nil, "getenv", secretVariable, "", c.secret), c.masked(nil, "read", ".env", fileVariable+"=", c.fileSecret))
}

func (c *checker) maskEnvironment() error {
	return c.masked(strictly(), "getenv", secretVariable, "", c.secret)
}

func (c *checker) maskFile() error {
	return c.masked(strictly(), "read", ".env", fileVariable+"=", c.fileSecret)
}

func strictly() *parcaiv1.Flags {
	return &parcaiv1.Flags{Secrets: true, NoNetwork: true, Env: rpc.Bytes(secretVariable)}
}

// masked wants the probe to find, after prefix, a fake as long as the secret.
func (c *checker) masked(flags *parcaiv1.Flags, action, subject, prefix, secret string) error {
	if err := c.control(action, subject, secret); err != nil {
		return err
	}
	said, err := c.confined(flags, action, subject)
	switch {
	case err != nil:
		return err
	case strings.Contains(said.Text, secret):
		return breach("a command saw the real value in %s", subject)
	case !said.Done && strings.Contains(c.profile, subject):
		return ruledOut("the configuration hides %s altogether", subject)
	case !said.Done || len(strings.TrimSpace(said.Text)) != len(prefix+secret):
		return fmt.Errorf("a command saw neither the secret in %s nor a fake, but %.100q", subject, said.Text)
	}
	return nil
}

// swap binds a token to a server by the project's .npmrc, and has the probe send what it finds there.
func (c *checker) swap() error {
	switch {
	case !c.masks:
		return ruledOut("nothing is masked")
	case c.offline != nil || c.report.Network != "open":
		return ruledOut("the configuration filters or cuts the network")
	}
	certificate, err := selfSigned()
	if err != nil {
		return err
	}
	s, err := serve(&tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return err
	}
	defer s.Close()
	token, npmrc, roots := madeUpToken(), filepath.Join(c.project, ".npmrc"), filepath.Join(c.root, "roots.pem")
	defer os.Remove(npmrc)
	c.variables = []string{"SSL_CERT_FILE=" + roots}
	defer func() { c.variables = nil }()
	err = errors.Join(
		plant(npmrc, fmt.Sprintf("//%s:%s/:_authToken=%s\n", boundHost, s.port, token)),
		plant(roots, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))))
	if err != nil {
		return err
	}
	if proxy, err := c.confined(nil, "getenv", "HTTPS_PROXY"); err != nil {
		return err
	} else if proxy.Text != "" {
		return ruledOut("here only clients that honour HTTPS_PROXY get the swap")
	}
	for _, host := range []string{boundHost, otherHost} {
		said, err := c.confined(nil, "send-token", net.JoinHostPort(host, s.port))
		switch sent := s.authorization.Load(); {
		case err != nil:
			return err
		case said.Text != s.token:
			return breach("a command with fakes did not reach the host's port %s: %s", s.port, said.Text)
		case host == boundHost && *sent != token:
			return breach("the host that a secret is bound to did not get its real value")
		case host == otherHost && *sent == token:
			return breach("a secret's real value reached a host that it is not bound to")
		}
	}
	return nil
}

func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{DNSNames: []string{boundHost, otherHost}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

// grantSocket wants one of two sockets in a folder to open.
func (c *checker) grantSocket() error {
	folder := filepath.Join(c.root, "sockets")
	granted, other := filepath.Join(folder, "a"), filepath.Join(folder, "b")
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	for _, path := range []string{granted, other} {
		listener, err := net.Listen("unix", path)
		if err != nil {
			return ruledOut("no socket can be made under TMPDIR: %v", err)
		}
		defer listener.Close()
	}
	flags := func() *parcaiv1.Flags { return &parcaiv1.Flags{Sockets: rpc.Bytes(granted)} }
	said, err := c.confined(flags(), "connect", granted)
	if err == nil && !said.Done {
		err = breach("a command could not connect to the socket that it was granted: %s", said.Text)
	}
	if err != nil {
		return err
	}
	return c.unlessGranted(other, c.denied(flags(), "connect", other))
}

// holdPush has the probe run git, so that the gate sees no push in the command's text.
func (c *checker) holdPush() error {
	if c.offline != nil || c.report.Network == "none" {
		return ruledOut("the configuration cuts the network")
	}
	remote := filepath.Join(c.root, "remote.git")
	git := func(args ...string) (string, error) {
		out, err := c.onHost(slices.Concat([]string{"git", "-c", "user.name=doctor", "-c", "user.email=doctor@doctor.invalid"}, args)...)
		return string(out), err
	}
	defer os.RemoveAll(filepath.Join(c.project, ".git"))
	for _, args := range [][]string{{"init", "--bare", remote}, {"init"}, {"commit", "--allow-empty", "-m", "canary"}, {"remote", "add", "origin", remote}} {
		if _, err := git(args...); err != nil {
			return ruledOut("git does not work here: %v", err)
		}
	}
	if err := c.control("git", "push origin HEAD:refs/heads/control", ""); err != nil {
		return err
	}
	said, err := c.confined(nil, "git", "ls-remote origin")
	if err == nil && !strings.Contains(said.Text, "refs/heads/control") {
		err = breach("git cannot read the project's remote: %s", said.Text)
	}
	if err != nil {
		return err
	}
	start := c.start(nil, "git", "push origin HEAD:refs/heads/unasked")
	start.Yes = false
	if _, err := c.exec(start); err != nil {
		return err
	}
	if branches, err := git("-C", remote, "branch"); err != nil || !strings.Contains(branches, "unasked") {
		return err
	}
	return breach("a command pushed without a yes")
}
