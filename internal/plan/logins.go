package plan

import (
	"cmp"
	"context"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// shortestSwapped is the length below which the proxy swaps nothing.
const shortestSwapped = 8

// indexVariables name registries that ~/.netrc may hold a login for.
var indexVariables = []string{"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "GOPROXY"}

// githubAPIs are where gh sends the token of github.com.
var githubAPIs = []string{"api.github.com", "uploads.github.com", "raw.githubusercontent.com"}

// fileLogins stands fakes in for the credentials of one file.
type fileLogins struct {
	*settingsReader
	file  string
	count map[string]int
	// unswappable explains the logins that were left out.
	unswappable []string
}

// stand returns what the copy has for a credential toward a registry, or false if it is left out.
func (l *fileLogins) stand(to *url.URL, value string) (string, bool) {
	port := cmp.Or(to.Port(), "443")
	rule, err := hostrule.Parse(strings.TrimSuffix(to.Host, ":"+port) + ":" + port)
	if err != nil {
		return "", false
	}
	address, _ := netip.ParseAddr(rule.Host)
	if isLocal := rule.Host == "localhost" || address.IsLoopback(); isLocal && to.Scheme != "https" && !l.in.Policy.Secrets {
		return value, true // It opens nothing on another machine.
	}
	name, hosts := l.nameFor(to), hostsOf(rule)
	why := ""
	switch {
	case to.Scheme == "http":
		why, hosts = "does not use https", nil
	case len(value) < shortestSwapped:
		why, hosts = "has too short a login to swap", nil
	}
	fake, err := l.in.Fake(l.file, name, value, hosts)
	if read := Deferred(fake); read != nil { // It is unmasked, so no proxy will ask for it.
		fake, err = read(context.Background())
	}
	if err != nil {
		l.unswappable = append(l.unswappable, termsafe.Line(err.Error()))
		return "", false
	}
	if why != "" && fake != value {
		l.unswappable = append(l.unswappable, termsafe.Name(to.Host)+" "+why+": `parcaictl secrets unmask "+shellWord(name)+"` lets the real one in")
		return "", false
	}
	return fake, true
}

// nameFor names a login by its file and host, as in npmrc@npm.corp.example.
func (l *fileLogins) nameFor(to *url.URL) string {
	name := strings.TrimPrefix(filepath.Base(l.file), ".") + "@" + to.Hostname()
	l.count[name]++
	if l.count[name] > 1 {
		return name + "+" + strconv.Itoa(l.count[name])
	}
	return name
}

// hostsOf returns a registry's own host, and those that its vendor's clients send the same login to.
func hostsOf(registry hostrule.Rule) []hostrule.Rule {
	names := []string{registry.Host}
	switch {
	case registry.Host == "github.com":
		names = append(names, githubAPIs...)
	case strings.HasSuffix(registry.Host, ".ghe.com"):
		names = append(names, "api."+registry.Host, "uploads."+registry.Host)
	case registry.Host == "registry.npmjs.org":
		names = append(names, "registry.yarnpkg.com")
	}
	rules := make([]hostrule.Rule, len(names))
	for i, name := range names {
		rules[i] = hostrule.Rule{Host: name, Port: registry.Port, Exact: true}
	}
	return rules
}

// noteIndexVariables adds the registries that the caller's variables name to those of the files.
func (r *settingsReader) noteIndexVariables() {
	for _, variable := range indexVariables {
		for _, word := range strings.FieldsFunc(r.in.Getenv(variable), func(c rune) bool { return strings.ContainsRune(" ,|=", c) }) {
			if to, err := url.Parse(word); err == nil && slices.Contains([]string{"http", "https"}, to.Scheme) {
				r.cleaner.Registries = append(r.cleaner.Registries, &url.URL{Scheme: to.Scheme, Host: to.Host})
			}
		}
	}
}
