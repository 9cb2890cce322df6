package proxy

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
)

// target is where a client wants to go. Its host is normalised.
type target struct {
	host string
	port uint16
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

func (t target) allow(reason string) Decision {
	return Decision{Host: t.host, Port: t.port, Allowed: true, Rule: reason}
}

func (t target) refuse(reason, hint string) *refusal {
	return &refusal{Decision{Host: t.host, Port: t.port, Rule: reason, Hint: hint}}
}

// refusal is a Decision on its way as an error.
type refusal struct{ Decision }

func (r *refusal) Error() string {
	return fmt.Sprintf("refused %s: %s", target{r.Host, r.Port}, r.Rule)
}

// rules decides, and touches no network.
type rules struct{ allow, block []hostrule.List }

// judgeName returns the reason that t passes the lists, or its refusal.
func (r rules) judgeName(t target) (string, *refusal) {
	if refused := r.blocked(t, t.host, "it"); refused != nil {
		return "", refused
	}
	entries, lacking := r.entriesFor(t.host, t.port)
	switch {
	case len(lacking) > 0:
		files := strings.Join(lacking, " and ")
		return "", t.refuse("it is not in network.allowlist of "+files, addHint(t, files))
	case len(entries) == 0:
		return "no list forbids it", nil
	}
	return "it matches " + strings.Join(entries, " and "), nil
}

// entriesFor returns the entries that let a host pass, and the files that lack one.
func (r rules) entriesFor(host string, port uint16) (entries, lacking []string) {
	for _, list := range r.allow {
		if rule, ok := list.Match(host, port); ok {
			entries = append(entries, `"`+rule.String()+`" in network.allowlist of `+list.From)
		} else {
			lacking = append(lacking, list.From)
		}
	}
	return entries, lacking
}

func (r rules) blocked(t target, host, subject string) *refusal {
	for _, list := range r.block {
		if rule, ok := list.Match(host, t.port); ok {
			return t.refuse(
				fmt.Sprintf("%s matches %q in network.blocklist of %s", subject, rule, list.From),
				fmt.Sprintf("remove %q from network.blocklist in %s", rule, list.From))
		}
	}
	return nil
}

// judgeAddresses returns those of t's addresses that may be dialed. One blocked
// address refuses them all, or the host's other family would get around the
// blocklist. Vouched addresses, those of a hosts line, may be of any class.
func (r rules) judgeAddresses(t target, addrs []netip.Addr, vouched bool) ([]netip.Addr, *refusal) {
	var usable []netip.Addr
	var firstRefusal *refusal
	for _, addr := range addrs {
		addr = addr.Unmap()
		for _, form := range []netip.Addr{addr.WithZone(""), hostrule.Innermost(addr)} {
			if refused := r.blocked(t, form.String(), "its address"); refused != nil {
				return nil, refused
			}
		}
		if refused := r.guarded(t, addr); refused == nil || vouched {
			usable = append(usable, addr)
		} else if firstRefusal == nil {
			firstRefusal = refused
		}
	}
	if len(usable) == 0 {
		return nil, firstRefusal
	}
	return usable, nil
}

// guarded refuses an address of a special class that lacks its own entry.
func (r rules) guarded(t target, addr netip.Addr) *refusal {
	class := hostrule.Classify(addr)
	if class == hostrule.Ordinary {
		return nil
	}
	own := target{addr.WithZone("").String(), t.port}
	entries, lacking := r.entriesFor(own.host, own.port)
	if len(entries) > 0 && len(lacking) == 0 {
		return nil
	}
	files := strings.Join(lacking, " and ")
	if len(r.allow) == 0 {
		files = ".parcai.json, beside every other host that you need"
	}
	return t.refuse(fmt.Sprintf("%s addresses such as %s need their own entry in network.allowlist", class, own.host), addHint(own, files))
}

// addHint names the narrowest entry that a person would write for t.
func addHint(t target, files string) string {
	entry := hostrule.Rule{Host: t.host, Port: t.port}
	switch {
	case t.host == "127.0.0.1" || t.host == "::1":
		entry.Host = "localhost"
	case !entry.IsLoopback() && (t.port == 80 || t.port == 443):
		entry.Port = 0
	}
	return fmt.Sprintf("add %q to network.allowlist in %s", entry, files)
}

// judgeClaim refuses a connection to t that asks the server for another host:
// one address often serves many. A bare address has no name to agree with, so
// there the claimed name must pass the lists itself.
func (r rules) judgeClaim(t target, field, claimed string) *refusal {
	if claimed == "" {
		return nil
	}
	hint := "connect to the host that you ask for"
	name, err := hostrule.Normalize(claimed)
	if err != nil {
		return t.refuse("its "+field+" is not a host", hint)
	}
	if (hostrule.Rule{Host: name}).Matches(t.host, t.port) && (hostrule.Rule{Host: t.host}).Matches(name, t.port) {
		return nil
	}
	if _, err := netip.ParseAddr(t.host); err == nil {
		_, refused := r.judgeName(target{name, t.port})
		return refused
	}
	return t.refuse(fmt.Sprintf("its %s names another host, %s", field, name), hint)
}
