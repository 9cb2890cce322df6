package hostrule

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/problem"
)

// Rule is one entry of a list. It covers Host and its subdomains.
type Rule struct {
	Host           string // normalised
	Port           uint16 // 0 stands for every port
	SubdomainsOnly bool
	// Exact leaves the subdomains out. No entry spells it: it is for the hosts that parcai binds a secret to.
	Exact bool
}

// List is the rules of one file.
type List struct {
	From  string // the file
	Rules []Rule
}

// Match returns the first rule that covers a normalised host.
func (l List) Match(host string, port uint16) (Rule, bool) {
	for _, rule := range l.Rules {
		if rule.Matches(host, port) {
			return rule, true
		}
	}
	return Rule{}, false
}

// Parse reads "example.com" or "*.example.com", either with ":port", or an
// address. A URL means its host, and its port if one is written.
func Parse(entry string) (Rule, error) {
	entry = strings.TrimSpace(entry)
	rule, err := parse(entry)
	if err == nil {
		return rule, nil
	}
	failure := problem.New("%.80q is not a host: %w", withoutCredentials(entry), err)
	if domain := strings.TrimLeft(entry, "*."); domain != entry && withoutCredentials(entry) == entry {
		if meant, err := parse("*." + domain); err == nil {
			subdomains := meant.String()
			meant.SubdomainsOnly = false
			return Rule{}, failure.Hint("write %s for the subdomains alone, or %s for the domain too", subdomains, meant)
		}
	}
	return Rule{}, failure.Hint("write one host in each entry, such as example.com, *.example.com, example.com:443 or 192.0.2.1")
}

// scheme also matches a bare "//".
var scheme = lazy.Regexp(`^([a-zA-Z][a-zA-Z0-9+.-]*:)?//`)

func parse(entry string) (rule Rule, err error) {
	authority := entry[len(scheme().FindString(entry)):]
	if _, err := netip.ParsePrefix(authority); err == nil {
		return rule, errors.New("ranges of addresses are not supported")
	}
	if end := strings.IndexAny(authority, "/?#"); end >= 0 {
		authority = authority[:end]
	}
	host := authority[strings.LastIndexByte(authority, '@')+1:]
	if name, port, err := net.SplitHostPort(host); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return rule, errors.New("a port is a number from 1 to 65535")
		}
		host, rule.Port = name, uint16(number)
	}
	host, rule.SubdomainsOnly = strings.CutPrefix(host, "*.")
	if strings.Contains(host, "*") {
		return rule, errors.New(`"*" stands only at the start, before a dot and a domain`)
	}
	if rule.Host, err = normalize(host); err != nil {
		return rule, err
	}
	if _, err := netip.ParseAddr(rule.Host); err == nil && rule.SubdomainsOnly {
		return rule, errors.New("an address has no subdomains")
	}
	return rule, nil
}

// withoutCredentials drops whatever may be a password or a query's token,
// however badly the URL is formed.
func withoutCredentials(entry string) string {
	prefix := scheme().FindString(entry)
	start, end := strings.LastIndexByte(entry, '@'), strings.IndexAny(entry, "?#")
	if end < 0 {
		end = len(entry)
	}
	switch {
	case start < 0:
		return entry[:end]
	case start > end:
		return prefix + "..."
	}
	return prefix + "..." + entry[start:end]
}

// Matches reports whether the rule covers a normalised host. localhost,
// 127.0.0.1 and ::1 count as one host.
func (r Rule) Matches(host string, port uint16) bool {
	if r.Port != 0 && r.Port != port {
		return false
	}
	if host == r.Host || isLocalhost(host) && isLocalhost(r.Host) {
		return !r.SubdomainsOnly
	}
	subdomain, ok := strings.CutSuffix(host, r.Host)
	return ok && !r.Exact && r.Host != "" && strings.HasSuffix(subdomain, ".")
}

func isLocalhost(host string) bool {
	return host == "localhost" || host == "127.0.0.1" || host == "::1"
}

// String returns the entry that Parse reads as this rule, but for Exact.
func (r Rule) String() string {
	host := r.Host
	if r.SubdomainsOnly {
		host = "*." + host
	}
	if r.Port == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(r.Port)))
}

// IsPlain reports a rule that parcai may write for the user. One covers its subdomains, so "com" must not get in by a slip.
func (r Rule) IsPlain() bool { return !IsGuarded(r.Host) && strings.ContainsAny(r.Host, ".:") }

// IsLoopback reports whether the rule names localhost, 127.0.0.0/8 or ::1.
func (r Rule) IsLoopback() bool {
	if addr, err := netip.ParseAddr(r.Host); err == nil {
		return addr.IsLoopback()
	}
	return r.Host == "localhost" && !r.SubdomainsOnly
}
