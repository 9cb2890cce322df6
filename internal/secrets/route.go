package secrets

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
)

// Why a secret cannot be swapped.
const (
	tooShort     = "it is too short to tell from other text"
	signs        = "it signs requests and is never sent"
	decrypts     = "it decrypts other secrets and is never sent"
	isPrivateKey = "a private key is used locally and never sent"
	isDatabase   = "a database password does not travel in HTTPS"
	isPlainHTTP  = "its server's address is plain http, and a secret is swapped only in HTTPS"
	isNotHTTP    = "its server is not known to speak HTTPS"
	inPath       = "it is part of a URL's path"
	noHost       = "no host is known for it"
)

// route is where a secret may go, or why it goes nowhere.
type route struct {
	hosts       []hostrule.Rule
	places      Places
	unswappable string
	target      string
	aws         AWS // with the real key id
	// lendable says that a project's registry may have it. See registry.go.
	lendable bool
	verdict
}

// routeAll gives each of a source's findings its route.
func (n *siblings) routeAll(findings []finding) {
	hasTestKey := slices.ContainsFunc(findings, func(f finding) bool { return !f.commented && prefixOf(f.secret).local == isTestKey })
	for i, f := range findings {
		findings[i].route = n.routeOf(f, hasTestKey)
	}
}

func (n *siblings) routeOf(f finding, hasTestKey bool) route {
	if r, ok := n.awsRoute(f); ok {
		return r
	}
	c := clues{finding: f, shape: shapeOf(f.secret), named: noVendor, besideTestKey: hasTestKey}
	if len(f.addresses) > 0 {
		// A variable's name says nothing of where a part of its value goes.
		c.sites = n.sitesAt(f.addresses)
	} else {
		c.named = vendorNamed(f.name)
		c.sites = n.sitesOf(f, c.named)
	}
	owner := c.shape.vendor
	if c.named != noVendor && (!owner.isKnown() || slices.Contains(strings.Fields(c.named.borrows), c.shape.prefix)) {
		owner = c.named
	}
	r := owner.route(n.region())
	switch {
	case f.unsent != "":
		r = route{unswappable: f.unsent}
	case n.isOwnKey(c):
		r = route{unswappable: signs}
	case len(c.sites) > 0:
		r = r.at(c.sites, len(f.addresses) > 0)
	case !owner.isKnown() && namesDatabase(stemWords(f.name)):
		r.unswappable = isDatabase
	}
	r.lendable = len(c.sites) == 0 && !c.shape.isKnown()
	r.verdict = n.judge(c)
	return r
}

// at sends a vendor's secret to the user's servers instead. One that stands in its own URL is sent as that URL says.
func (r route) at(sites []site, inURL bool) route {
	moved := route{places: r.places}
	for _, s := range sites {
		switch {
		case r.unswappable != "" || s.protocol != https:
			moved.unswappable = cmp.Or(r.unswappable, s.protocol.obstacle())
			if !s.isLocal() || moved.target == "" {
				moved.target = s.host
			}
		case slices.ContainsFunc(r.hosts, func(rule hostrule.Rule) bool { return rule.Matches(s.host, s.port) }):
			moved.hosts = append(moved.hosts, r.hosts...)
			moved.places.Basic = r.places.Basic || inURL
		default:
			moved.hosts = append(moved.hosts, s.rule())
			if inURL {
				moved.places = Places{}
			}
		}
	}
	return moved
}

func (p protocol) obstacle() string {
	switch p {
	case plainHTTP:
		return isPlainHTTP
	case database:
		return isDatabase
	}
	return isNotHTTP
}
