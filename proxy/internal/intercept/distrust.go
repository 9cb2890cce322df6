package intercept

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
)

const (
	maxClientKinds = 1024
	// silentRefusals is how often a client hangs up on the certificate before that counts.
	// Node sends no alert, but neither does a program that ends while it connects.
	silentRefusals = 2
)

var protocols = []string{"h2", "http/1.1", "http/1.0"}

// clientKind is a TLS library with its settings, toward one host.
type clientKind struct{ host, greeting string }

func kindOf(hello *tls.ClientHelloInfo, host string) clientKind {
	// Extensions are left out: clients shuffle them, and pad some greetings.
	return clientKind{host, fmt.Sprint(withoutGrease(hello.CipherSuites), withoutGrease(hello.SupportedCurves),
		withoutGrease(hello.SignatureSchemes), withoutGrease(hello.SupportedVersions), hello.SupportedProtos)}
}

// withoutGrease drops the values that RFC 8701 has clients pick at random.
func withoutGrease[T ~uint16](values []T) (kept []uint16) {
	for _, value := range values {
		if value&0x0f0f != 0x0a0a {
			kept = append(kept, uint16(value))
		}
	}
	return kept
}

// verdicts is what each kind of client made of the certificate.
type verdicts struct {
	mu    sync.Mutex
	kinds map[clientKind]verdict
}

type verdict struct {
	accepted bool // it has sent a request
	refusals int
}

// note adds to a kind's verdict, and returns the sum.
func (v *verdicts) note(kind clientKind, accepted bool, refusals int) verdict {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.kinds == nil || len(v.kinds) >= maxClientKinds {
		v.kinds = map[clientKind]verdict{}
	}
	sum := verdict{v.kinds[kind].accepted || accepted, v.kinds[kind].refusals + refusals}
	v.kinds[kind] = sum
	return sum
}

// Passes reports a client whose TLS is better left closed, since opening it could only fail: it
// speaks no HTTP, or its kind has refused the certificate and never accepted it. Its fakes stay fakes.
func (i *Interceptor) Passes(hello *tls.ClientHelloInfo, host string, port uint16) bool {
	if offered := hello.SupportedProtos; len(offered) > 0 && !slices.ContainsFunc(offered, func(p string) bool { return slices.Contains(protocols, p) }) {
		return true
	}
	so := i.verdicts.note(kindOf(hello, host), false, 0)
	passes := !so.accepted && so.refusals >= silentRefusals
	if passes {
		i.reportDistrust(target{host, port})
	}
	return passes
}

// judgeSilence learns from a connection that got the certificate, and ended before any request.
// err is the handshake's. wget and git check the certificate only after that.
func (i *Interceptor) judgeSilence(kind clientKind, to target, err error) {
	switch {
	case kind.host == "" || i.ctx.Err() != nil:
	case isRefusal(err):
		i.verdicts.note(kind, false, silentRefusals)
		i.reportDistrust(to)
	case !i.verdicts.note(kind, false, 1).accepted:
		i.reportDistrust(to)
	}
}

// isRefusal goes by text, since crypto/tls hides the alert's type. OpenSSL sends
// its alert in clear, which reads as a damaged record.
func isRefusal(err error) bool {
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && (alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate") ||
		alert.Op == "local error" && strings.Contains(alert.Err.Error(), "bad record MAC"))
}

func (i *Interceptor) reportDistrust(to target) {
	if i.options.Missed == nil {
		return
	}
	var names []string
	for _, s := range i.options.Secrets() {
		if s.boundTo(to.host, to.port) {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	i.options.Missed(Miss{Host: to.host, Port: to.port, Secrets: slices.Compact(names), Distrusted: true})
}
