package plan

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/text/termsafe"
)

var proxySettings = settingsFor("http://"+ProxyAddress, "localhost,127.0.0.1,::1")

func settingsFor(url, except string) []string {
	return []string{
		"HTTP_PROXY=" + url, "http_proxy=" + url, "HTTPS_PROXY=" + url, "https_proxy=" + url,
		"ALL_PROXY=" + url, "all_proxy=" + url, "NO_PROXY=" + except, "no_proxy=" + except,
	}
}

// networkSettings are the variables that lead a command's clients to the proxy, and make them trust it.
func networkSettings(in Input, h *host) []string {
	var settings []string
	folder, gitAlone := bundleFolder, false
	switch {
	case in.Policy.Filtered() && !in.Capabilities.OwnPaths: // Elsewhere the proxy's port is chosen at launch.
		settings = slices.Clone(proxySettings)
	case in.Policy.Filtered(), in.swaps() && len(in.SwapPorts) > 0:
	case in.swaps() && in.Git.Proxied:
		gitAlone = true
	default:
		return nil
	}
	if in.Capabilities.OwnPaths {
		folder, _ = h.resolve(filepath.Join(in.networkFolder(), bundles))
	}
	switch roots := findRoots(in, h); {
	case !roots.needBundle():
		return settings
	case gitAlone:
		return []string{"GIT_SSL_CAINFO=" + filepath.Join(folder, roots.bundleName())}
	default:
		return append(settings, roots.settings(in, folder)...)
	}
}

// CheckMasking is here because a session can turn masking on after the policy is resolved.
func CheckMasking(in Input) error {
	switch p := in.Policy; {
	case p.Secrets && in.inPlace():
		return problem.New("--in-place cannot be used while secrets are masked: it shows the project's real files").
			Hint("use --apply in its place; once on, masking stays on for the session")
	case p.Secrets && p.Filtered() && len(p.Unvouched) > 0:
		list := p.Unvouched[0]
		return problem.New("%s is not trusted, and names %s, which needs trust while secrets are masked", termsafe.Name(list.From), hostWords(list.Rules)).
			Hint("run `parcaictl trust`, or pass --secrets to run without that entry")
	}
	return nil
}

// showRoots shows the certificates to trust.
func (b *builder) showRoots(roots roots) {
	if roots.needBundle() {
		folder, _ := b.host.resolve(b.in.networkFolder())
		m := Mount{Kind: ReadOnly, Target: bundleFolder, Source: filepath.Join(folder, bundles), Why: "certificates to trust"}
		if b.in.Capabilities.OwnPaths {
			m.Target = m.Source
		}
		b.mounts[m.Target] = m
		b.coverStores(roots, m.Source)
	}
}

// addGateway shows what a filtered sandbox needs.
func (b *builder) addGateway() (*Gateway, error) {
	p := b.in.Policy
	roots, upstream := findRoots(b.in, b.host), findUpstream(b.in)
	folder, _ := b.host.resolve(b.in.networkFolder())
	b.showRoots(roots)
	g := &Gateway{rules: describeFilter(p, upstream, roots)}
	var files []resolverFile
	if !b.in.Capabilities.OwnPaths {
		g.LoopbackPorts, files = loopbackPorts(p), resolverFiles(b.host)
	}
	for _, file := range files {
		inode, err := b.substitute(file.replaces, filepath.Join(folder, file.name))
		if err != nil {
			return nil, err
		}
		g.covered = append(g.covered, inode)
	}
	var digest fingerprint
	for _, rule := range g.rules {
		digest.add(0, rule.kind, rule.subject, rule.why)
	}
	digest.add(0, upstream.address, upstream.except, roots.bundleName())
	g.Policy = hexDigest(digest, sha256.Size)
	return g, nil
}

func loopbackPorts(p policy.Policy) (ports []uint16) {
	if len(p.Allowlists) == 0 {
		return nil
	}
	for _, rule := range p.Allowlists[0].Rules {
		if rule.Port == 0 || !rule.Matches("localhost", rule.Port) {
			continue
		}
		names := func(list hostrule.List) bool { _, ok := list.Match("localhost", rule.Port); return ok }
		omits := func(list hostrule.List) bool { return !names(list) }
		if !slices.ContainsFunc(p.Allowlists, omits) && !slices.ContainsFunc(p.Blocklists, names) {
			ports = append(ports, rule.Port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// describeFilter leaves out nothing of the policy but credentials, since the
// gateway's digest is taken from it.
func describeFilter(p policy.Policy, upstream upstream, roots roots) (lines []textLine) {
	for _, list := range p.Allowlists {
		lines = append(lines, textLine{"allow only", hostWords(list.Rules), list.From})
	}
	if p.AskHosts {
		lines = append(lines, textLine{"ask", "about other hosts", ""})
		for _, list := range p.FirmAllowlists() {
			lines = append(lines, textLine{"never ask", "past the allowlist", list.From})
		}
	}
	for _, list := range p.Blocklists {
		lines = append(lines, textLine{"block", hostWords(list.Rules), list.From})
	}
	for _, name := range slices.Sorted(maps.Keys(p.Hosts)) {
		lines = append(lines, textLine{"host", name + " = " + p.Hosts[name].String(), ""})
	}
	if address, err := upstream.parse(); address != nil && err == nil {
		lines = append(lines, textLine{"upstream", address.Scheme + "://" + address.Host, upstream.from})
	}
	for _, file := range roots.company {
		lines = append(lines, textLine{"company CA", file.path, file.from})
	}
	if !p.Masks() {
		return lines
	}
	if p.Secrets {
		lines = append(lines, textLine{"secrets", "masked", ""})
	}
	for _, name := range slices.Sorted(maps.Keys(p.SecretHosts)) {
		line := textLine{"secret", name + " -> " + hostWords(p.SecretHosts[name].Hosts), ""}
		if p.SecretHosts[name].Bodies {
			line.why = "in bodies too"
		}
		lines = append(lines, line)
	}
	return lines
}

func hostWords(rules []hostrule.Rule) string {
	words := make([]string, len(rules))
	for i, rule := range rules {
		words[i] = rule.String()
	}
	return cmp.Or(strings.Join(words, ", "), "no host")
}

// upstream is the proxy that parcai's own goes through.
type upstream struct{ address, except, from string }

// findUpstream ignores the policy's variables, so that a project cannot choose it.
func findUpstream(in Input) upstream {
	first := func(names ...string) (value, name string) {
		for _, name := range names {
			if value := environ.Get(in.Environ, name); strings.TrimSpace(value) != "" {
				return strings.TrimSpace(value), name
			}
		}
		return "", ""
	}
	var u upstream
	if in.Policy.Filtered() {
		u.address, u.from = in.Policy.UpstreamProxy, "network.upstream_proxy"
	}
	if u.address == "" {
		u.address, u.from = first("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")
	}
	if u.address == "" {
		return upstream{}
	}
	if !strings.Contains(u.address, "://") {
		u.address = "http://" + u.address
	}
	u.except, _ = first("NO_PROXY", "no_proxy")
	return u
}

// parse returns nil if there is no proxy. Its error never shows the URL.
func (u upstream) parse() (*url.URL, error) {
	if u.address == "" {
		return nil, nil
	}
	address, err := url.Parse(u.address)
	// An unescaped / ? or # in a password would make a host of what precedes it.
	if err != nil || address.Hostname() == "" || strings.Contains(address.Path+address.RawQuery+address.Fragment, "@") {
		return nil, problem.New("%s is not a proxy's URL", u.from).
			Hint("write one such as http://user:password@host:port, with the password's special characters as %%XX")
	}
	if address.Scheme != "http" && address.Scheme != "https" {
		return nil, problem.New("%s is not an http or https proxy, which a filtered network needs", u.from).
			Hint(`name one as "network": {"upstream_proxy": ...} in your config.json, or unset it`)
	}
	return address, nil
}

// Upstream returns how the proxy reaches the world: through which proxy, if any,
// except toward which hosts, and with which certificates (PEM) trusted beside the
// system's. It reads files, so it is for a sandbox's launch, not for every command.
// The proxy's password in in.Environ must be the real one.
func Upstream(in Input) (proxyURL, noProxy string, extraRoots []byte, err error) {
	upstream := findUpstream(in)
	if _, err := upstream.parse(); err != nil && in.Policy.Filtered() {
		return "", "", nil, err
	} else if err != nil {
		upstream.address = "" // Its clients go to it by themselves.
	}
	if extraRoots, err = findRoots(in, in.host()).companyPEM(); err != nil {
		return "", "", nil, err
	}
	return upstream.address, upstream.except, extraRoots, nil
}
