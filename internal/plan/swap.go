package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/environ"
)

// Swap is the proxy of a sandbox that has the host's network. It is there
// to put real values in place of fakes, and forbids nothing.
type Swap struct {
	// Ports are those to which TCP connections are diverted, sorted.
	Ports []uint16
	// Relays says that the proxy takes the place of the caller's own, in the variables that named it.
	Relays bool
	// Policy is a digest of all that the proxy is configured with.
	Policy string

	rules []textLine
}

// swaps reports whether the plan has a Swap.
func (in Input) swaps() bool {
	return !in.Policy.NoNetwork && !in.Policy.Filtered() && (len(in.SwapPorts) > 0 || in.Git.Proxied || in.relays())
}

// relays reports a proxy of the caller's own that would get past the swap, or whose password must stay outside.
func (in Input) relays() bool {
	upstream := findUpstream(in)
	address, err := upstream.parse()
	return in.Policy.AutoSecrets && address != nil && err == nil && (len(in.SwapPorts) > 0 || strings.Contains(upstream.address, "@"))
}

// OpensTLS reports whether a proxy may have to, and so needs CAPEM.
func (in Input) OpensTLS() bool {
	return in.Policy.Secrets || !in.Policy.NoNetwork && (len(in.SwapPorts) > 0 || in.Git.Proxied)
}

// addNetwork shows what the sandbox's proxy needs, if it has one.
func (b *builder) addNetwork(p *Plan) (err error) {
	p.Git = b.in.Git
	switch {
	case b.in.Policy.Filtered():
		p.Gateway, err = b.addGateway()
	case b.in.swaps():
		p.Swap = b.addSwap()
	}
	return err
}

func (b *builder) addSwap() *Swap {
	roots, upstream := findRoots(b.in, b.host), findUpstream(b.in)
	s := &Swap{Ports: b.in.SwapPorts, Relays: b.in.relays()}
	if len(s.Ports) > 0 {
		ports := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Ports), "[]"), " ", ", ")
		s.rules = append(s.rules, textLine{"swap", "fakes become real toward their own hosts, on port " + ports, ""})
	}
	s.rules = append(s.rules, describeFilter(b.in.Policy, upstream, roots)...)
	var digest fingerprint
	digest.add(bit(s.Relays), fmt.Sprint(s.Ports), upstream.address, upstream.except, roots.bundleName())
	s.Policy = hexDigest(digest, sha256.Size)
	b.showRoots(roots)
	return s
}

// WithProxy returns env with the variables that lead clients to a sandbox's proxy, where
// that has a url on the host's loopback. diverts says that they get there by themselves.
func (p Plan) WithProxy(env []string, url string, diverts bool) []string {
	var settings []string
	switch {
	case url == "":
		return env
	case p.Swap == nil:
		// The proxy is all that a command can connect to, so not even localhost bypasses it.
		return MergeEnv(env, append(settingsFor(url, ""), "NODE_USE_ENV_PROXY=1"))
	case p.Swap.Relays:
		for _, setting := range env {
			if name, value, _ := strings.Cut(setting, "="); value != "" && isProxySetting(name) && !slices.Contains(bypassVariables, strings.ToUpper(name)) {
				settings = append(settings, name+"="+url)
			}
		}
	case len(p.Swap.Ports) > 0 && !diverts && environ.Get(env, "HTTPS_PROXY")+environ.Get(env, "https_proxy") == "":
		settings = []string{"HTTPS_PROXY=" + url, "https_proxy=" + url, "NODE_USE_ENV_PROXY=1"}
	}
	return MergeEnv(env, settings)
}

var bypassVariables = []string{"NO_PROXY", "NPM_CONFIG_NOPROXY", "NO_GRPC_PROXY"}
