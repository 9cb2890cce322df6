package secrets

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

// siblings are the settings of one file, or of one environment. Only they say where that source's
// secrets go, so that a project's file cannot send another source's secret anywhere.
type siblings struct {
	deployed bool              // the source is for a server elsewhere
	values   map[string]string // by the joined words of their names
	// servers are by stem, as OPENAI is that of OPENAI_BASE_URL. In families all kinds of database are one word.
	servers, families map[string][]server
	endpoints         []server // all whose names have that word
	// users are the URLs whose password is a variable, by its name.
	users map[string][]server
}

// server is a site, with the words of the name that sets it.
type server struct {
	site
	words []string
}

var (
	addressWords = set("URL URI HOST HOSTNAME ENDPOINT ADDR ADDRESS SERVER BASE ISSUER REGISTRY")
	// apiWords tell an API's address from a link to the vendor's site, such as DISCORD_URL.
	apiWords        = set("API BASE ENDPOINT")
	credentialWords = set(`API KEY APIKEY TOKEN SECRET PASSWORD PASSWD PASS PWD PW AUTH AUTHORIZATION BEARER ACCESS ADMIN ROOT MASTER USER SERVICE ROLE PRIVATE
		PERSONAL PAT JWT HEADERS X`)
	// vagueWords end a stem that names no service: APP_URL is the project's own, and APP_PASSWORD may be a mailbox's.
	vagueWords = set("API APP BASE AUTH SITE SERVER WEB CLIENT ADMIN WEBHOOK ENV VALUES SETTINGS DATA CONFIG SECRETS")
	sqlWords   = set("DB DATABASE DATASOURCE PG POSTGRES POSTGRESQL MYSQL MARIADB MSSQL SQL")
	storeKinds = set("MONGO MONGODB REDIS")

	// bundled marks the variables that frameworks put into what browsers download.
	bundled     = anchored(`(?:(?:NEXT|NUXT|EXPO)_PUBLIC|PUBLIC|VITE|REACT_APP|VUE_APP|GATSBY)_`)
	stemWord    = lazy.Regexp(`[A-Z]+[a-z]*\d*|[a-z]+\d*|\d+`)
	urlUser     = anchored(`[^/]*//([^/@:]*)(?::([^/]*))?@`)
	variableRef = lazy.Regexp(`\$\{(\w+)(?:\??|:?-([^}]*))\}|\$(\w+)`)
)

// stemWords is nameWords for comparing names: it keeps digits, and drops a framework's prefix.
func stemWords(name string) []string {
	name = name[len(bundled().FindString(name)):]
	if rest, ok := strings.CutPrefix(name, "PG"); ok && (rest == "HOST" || rest == "PASSWORD") {
		return []string{"PG", rest}
	}
	words := stemWord().FindAllString(name, -1)
	for i, word := range words {
		words[i] = strings.ToUpper(word)
	}
	return words
}

// stem drops the last words while they are of a kind, but never the first.
func stem(words []string, isEnding func(string) bool) []string {
	for len(words) > 1 && isEnding(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return words
}

func joined(words []string) string { return strings.Join(words, "") }

func family(words []string) string {
	words = slices.Clone(words)
	for i, word := range words {
		if sqlWords.has(word) {
			words[i] = "DB"
		}
	}
	return joined(slices.Compact(words))
}

func namesDatabase(words []string) bool {
	return slices.ContainsFunc(words, sqlWords.has) || slices.ContainsFunc(words, storeKinds.has)
}

// namesAddress allows for a service after the word, as in AWS_ENDPOINT_URL_S3.
func namesAddress(words []string) bool {
	return len(words) > 0 && addressWords.has(words[len(words)-1]) || slices.Contains(words, "ENDPOINT")
}

var contextWords = set("PORT REGION ID")

// isTelling reports a variable that siblings may consult, though it is no secret.
func isTelling(name string) bool {
	words := stemWords(name)
	return namesAddress(words) || len(words) > 1 && contextWords.has(words[len(words)-1]) || IsSecretName(name)
}

func newSiblings(path string, entries []entry) *siblings {
	n := &siblings{
		deployed: isDeployed(path), values: map[string]string{},
		servers: map[string][]server{}, families: map[string][]server{}, users: map[string][]server{},
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.commented || e.value == "" })
	names := make([][]string, len(entries))
	for i, e := range entries {
		names[i] = stemWords(e.name)
		n.values[joined(names[i])] = e.trimmed().value
	}
	for i, e := range entries {
		n.add(names[i], e.trimmed().value)
	}
	return n
}

func (n *siblings) add(words []string, value string) {
	if !namesAddress(words) {
		return
	}
	user := urlUser().FindStringSubmatch(value)
	s, ok := siteOf(n.expand(value))
	if !ok {
		return
	}
	if user != nil {
		if ref := variableRef().FindStringSubmatch(user[2]); ref != nil {
			n.users[ref[1]+ref[3]] = withServer(n.users[ref[1]+ref[3]], server{s, words})
		}
		// A URL that has its own credential says nothing of another one.
		if s.protocol != database || !isBlankValue(user[2]) {
			return
		}
	}
	service := stem(words, func(word string) bool { return addressWords.has(word) || word == "API" })
	if port, err := strconv.ParseUint(n.values[joined(service)+"PORT"], 10, 16); err == nil && s.port == 0 {
		s.port = uint16(port)
	}
	n.servers[joined(service)] = withServer(n.servers[joined(service)], server{s, words})
	if slices.Contains(words, "ENDPOINT") {
		n.endpoints = withServer(n.endpoints, server{s, words})
	}
	n.families[family(service)] = withServer(n.families[family(service)], server{s, words})
}

// mostSites bounds the work for each secret, since a command may have written the file.
const mostSites = 32

// withServer adds to a bounded list, which never loses that one of them is remote.
func withServer(list []server, s server) []server {
	if len(list) < mostSites {
		return append(list, s)
	}
	if !s.isLocal() {
		list[mostSites-1] = s
	}
	return list
}

// expand fills in the variables that the source sets, and the defaults of the others. A URL loses its user.
func (n *siblings) expand(address string) string {
	if user := urlUser().FindStringSubmatchIndex(address); user != nil {
		address = address[:user[2]] + address[user[1]:]
	}
	return variableRef().ReplaceAllStringFunc(address, func(ref string) string {
		match := variableRef().FindStringSubmatch(ref)
		return cmp.Or(n.values[joined(stemWords(match[1]+match[3]))], match[2], ref)
	})
}

// sitesAt reads the addresses that stand with a secret itself.
func (n *siblings) sitesAt(addresses []string) (sites []site) {
	for _, address := range addresses {
		if s, ok := siteOf(n.expand(address)); ok {
			sites = append(sites, s)
		}
	}
	return sites
}

// serversOf returns the servers that the source names for a secret, whose name is that vendor's.
func (n *siblings) serversOf(f finding, named *vendor) []server {
	words := stemWords(f.name)
	service := stem(words, credentialWords.has)
	if len(service) == 0 {
		return nil
	}
	found := slices.Clone(n.servers[joined(service)])
	if len(found) == 0 {
		found = slices.Clone(n.families[family(service)])
	}
	last := service[len(service)-1]
	found = slices.DeleteFunc(found, func(s server) bool {
		return named.hosts != "" && !slices.ContainsFunc(s.words, apiWords.has) || vagueWords.has(last) && (last != "API" || s.isLocal())
	})
	parent := stemWords(strings.TrimSuffix(f.name, f.key))
	for address := range strings.FieldsSeq(named.addresses) {
		wanted := slices.Concat(parent, stemWords(address))
		for _, s := range n.servers[joined(stem(wanted, addressWords.has))] {
			if slices.Equal(s.words, wanted) {
				found = append(found, s)
			}
		}
	}
	return found
}

var passwordWords = set("PASSWORD PASSWD PASS PWD PW")

// sitesOf is serversOf, with a guess at the protocol of each bare host.
func (n *siblings) sitesOf(f finding, named *vendor) []site {
	var sites []site
	words := stemWords(f.name)
	for _, s := range slices.Concat(n.users[f.name], n.serversOf(f, named)) {
		switch {
		case s.protocol != unstated:
		case namesDatabase(words):
			s.protocol = database
		case slices.ContainsFunc(words, passwordWords.has):
			s.protocol = otherProtocol
		default:
			s.protocol, s.port = https, cmp.Or(s.port, httpsPort)
		}
		sites = append(sites, s.site)
	}
	return sites
}

// strayDatabase returns a remote database for which the source has no password, so that another source may have it.
func (n *siblings) strayDatabase(findings []finding) string {
	for _, s := range n.families["DB"] {
		if !s.isLocal() && !slices.ContainsFunc(findings, func(f finding) bool { return f.target == s.host }) {
			return s.host
		}
	}
	return ""
}
