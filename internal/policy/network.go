package policy

import (
	"cmp"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/problem"
)

type network struct {
	off bool
	// restricted is whether there is an allowlist. An empty one is closed.
	restricted            bool
	allowlist, blocklist  []hostrule.Rule
	hosts                 map[string]netip.Addr
	upstreamProxy, caFile string
	ask                   bool
}

func (n network) closed() bool { return n.off || n.restricted && len(n.allowlist) == 0 }

func (n network) filters() bool {
	return n.restricted || n.ask || len(n.blocklist) > 0 || len(n.hosts) > 0
}

// rules reads a list of hosts.
func (n node) rules(parse func(string) (hostrule.Rule, error)) (rules []hostrule.Rule, err error) {
	err = n.eachString(func(entry string) error {
		rule, err := parse(entry)
		rules = append(rules, rule)
		return err
	})
	return rules, err
}

func parseAllowed(entry string) (hostrule.Rule, error) {
	rule, err := hostrule.Parse(entry)
	if err == nil && rule.IsLoopback() && rule.Port == 0 {
		example := hostrule.Rule{Host: rule.Host, Port: 5432}
		return rule, problem.New("%q needs a port, or it would open every service of this machine", rule).
			Hint("name each service, as in %q; the sandbox's own loopback needs no entry", example)
	}
	return rule, err
}

func (l *layer) readAllowlist(n node) error {
	rules, err := n.rules(parseAllowed)
	// To the shell script, which wrote one into every file, an empty list was open.
	if err != nil || len(rules) == 0 && n.key == "allowed_domains" {
		return err
	}
	if l.network.restricted {
		return n.blame(problem.New(`"allowed_domains" and "network.allowlist" are the same setting`).Hint("merge the two into one"))
	}
	l.network.restricted, l.network.allowlist = true, rules
	return nil
}

func (l *layer) readBlocklist(n node) error {
	rules, err := n.rules(hostrule.Parse)
	l.network.blocklist = append(l.network.blocklist, rules...)
	return err
}

func (l *layer) readHosts(n node) error {
	l.network.hosts = map[string]netip.Addr{}
	normalise := func(name string) string {
		normal, _ := hostrule.Normalize(strings.TrimSpace(name))
		return normal
	}
	return n.eachMember(normalise, func(host string, at, value node) error {
		if _, err := netip.ParseAddr(host); host == "" || err == nil {
			return at.blame(problem.New("a key is not a host's name").
				Hint(`write "api.corp.test": "127.0.0.1", with no scheme, port or *`))
		}
		return value.withString(func(text string) error {
			addr, err := netip.ParseAddr(strings.TrimSpace(text))
			if err != nil {
				return problem.New("%.60q is not an IP address", text).Hint("write one such as 127.0.0.1")
			}
			l.network.hosts[host] = addr.Unmap()
			return nil
		})
	})
}

// readFileName reads a path in a file that serves every project.
func (l *layer) readFileName(setting *string, n node) error {
	text, err := n.str()
	if err != nil || strings.TrimSpace(text) == "" {
		return err
	}
	text = l.origin.trimmed(text)
	if _, inHome := cutHome(text); !inHome && !filepath.IsAbs(text) {
		return n.blame(problem.New("%q is a relative path, but this file serves every project", text).Hint("start it with / or ~/"))
	}
	*setting, err = l.origin.absolute(text)
	return n.blame(err)
}

// resolveNetwork fills in what the proxy needs. p.Secrets is already decided.
func (l *Layers) resolveNetwork(p *Policy, trusted bool) {
	admin, user := l.admin.network, l.user.network
	p.UpstreamProxy = cmp.Or(admin.upstreamProxy, user.upstreamProxy)
	p.CAFile = cmp.Or(admin.caFile, user.caFile)
	p.Hosts = overlaid(user.hosts, admin.hosts)

	files := l.files()
	var vouched []hostrule.Rule
	for _, file := range files {
		if len(file.network.blocklist) > 0 {
			p.Blocklists = append(p.Blocklists, hostrule.List{From: file.file, Rules: slices.Clone(file.network.blocklist)})
		}
		rules := slices.Clone(file.network.allowlist)
		if len(rules) == 0 {
			continue
		}
		isOwn := file == &l.project
		if !file.isProject || isOwn && trusted {
			vouched = append(vouched, only(rules, isGuarded)...)
			p.Allowlists = append(p.Allowlists, hostrule.List{From: file.file, Rules: rules})
			continue
		}
		lacksTrust := func(rule hostrule.Rule) bool {
			return isGuarded(rule) && !slices.ContainsFunc(vouched, func(other hostrule.Rule) bool { return other.Matches(rule.Host, rule.Port) })
		}
		unvouched := only(rules, lacksTrust)
		switch {
		case len(unvouched) == 0:
		case p.Secrets || slices.ContainsFunc(files, func(other *layer) bool { return other != file && other.network.filters() }):
			// Without this file the filter would keep those hosts out of reach, so to name one widens.
			rules = slices.DeleteFunc(rules, lacksTrust)
			p.AwaitsTrust = p.AwaitsTrust || isOwn && !p.NoNetwork
		default:
			p.Unvouched = append(p.Unvouched, hostrule.List{From: file.file, Rules: unvouched})
		}
		p.Allowlists = append(p.Allowlists, hostrule.List{From: file.file, Rules: rules})
	}
}

func only(rules []hostrule.Rule, keep func(hostrule.Rule) bool) []hostrule.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(rule hostrule.Rule) bool { return !keep(rule) })
}

func isGuarded(rule hostrule.Rule) bool { return hostrule.IsGuarded(rule.Host) }

// overlaid returns a new map in which top's entries win, or nil if it would be empty.
func overlaid[V any](bottom, top map[string]V) map[string]V {
	if len(bottom)+len(top) == 0 {
		return nil
	}
	merged := make(map[string]V, len(bottom)+len(top))
	maps.Copy(merged, bottom)
	maps.Copy(merged, top)
	return merged
}
