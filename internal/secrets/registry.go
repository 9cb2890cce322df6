package secrets

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
)

// loan is a line such as //npm.corp.example/:_authToken=${NPM_TOKEN}. It is the one way in which
// a file binds a secret of another source, so it reaches only variables that are named for a registry.
type loan struct {
	variable string
	site
}

// registryToken is the name of a token for JavaScript's packages, as CARGO_REGISTRY_TOKEN and DOCKER_REGISTRY_PASSWORD are not.
var registryToken = anchored(`(?i)(?:\w+_)?(?:NPM|YARN|PNPM|ARTIFACTORY|JFROG|NEXUS|VERDACCIO|CODEARTIFACT|CLOUDSMITH|GEMFURY|FONTAWESOME)_|` +
	`(?:NODE_AUTH|(?:PRIVATE_)?REGISTRY(?:_AUTH)?)_TOKEN$`)

func loansIn(entries []entry) (loans []loan) {
	for _, e := range entries {
		if len(loans) == mostSites || !e.forRegistry || e.commented || len(e.addresses) == 0 || !e.certain && !IsSecretName(e.key) {
			continue
		}
		ref := variableRef().FindStringSubmatch(e.value)
		if s, ok := siteOf(e.addresses[0]); ok && ref != nil && registryToken().MatchString(ref[1]) {
			loans = append(loans, loan{strings.Clone(ref[1]), s})
		}
	}
	return loans
}

func (l loan) isPublic() bool {
	return l.host == "registry.npmjs.org" || l.host == "registry.yarnpkg.com"
}

// lent returns the sites that files borrow a secret for. A token with a vendor's shape, such as
// npmjs's, goes only to a registry for which the user's own files have a credential too.
func lent(l learned, sources []*source) (sites []site) {
	for _, from := range sources {
		for _, loan := range from.loans {
			if loan.variable == l.name && (l.lendable || slices.ContainsFunc(sources, loan.isTheUsers)) {
				sites = append(sites, loan.site)
			}
		}
	}
	return sites
}

func (s site) isTheUsers(from *source) bool {
	return from.outside && slices.ContainsFunc(from.secrets[0].hosts, func(rule hostrule.Rule) bool {
		return rule.Host == s.host && (rule.Port == s.port || rule.Port == httpsPort && s.port == 0)
	})
}

// withLoans returns a secret with the registries that borrow it. A loan never makes it stay real.
func withLoans(l learned, sources []*source) learned {
	for _, s := range lent(l, sources) {
		if s.protocol == https {
			l.hosts = append(slices.Clip(l.hosts), s.rule())
		}
	}
	return l
}

// parseYarnrc gives each token the registry that its mapping is for.
func parseYarnrc(content string) ([]entry, error) {
	entries, err := parser(parseYAMLOrTemplate).orElse(parseTemplate)(content)
	servers := map[string]string{"": "//registry.yarnpkg.com"}
	for _, e := range entries {
		if e.key == "npmRegistryServer" {
			servers[strings.TrimSuffix(e.name, e.key)] = e.value
		}
	}
	for i, e := range entries {
		if e.key != "npmAuthToken" && e.key != "npmAuthIdent" {
			continue
		}
		parent := strings.TrimSuffix(e.name, e.key)
		server, ok := servers[parent]
		if named, isNamed := strings.CutPrefix(parent, "npmRegistries."); isNamed {
			server = strings.TrimSuffix(named, ".")
		} else if !ok {
			server = servers[""]
		}
		entries[i].addresses, entries[i].certain, entries[i].forRegistry = []string{server}, true, true
	}
	return entries, err
}
