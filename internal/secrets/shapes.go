package secrets

import (
	"regexp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

// shapes finds the secrets that need no name.
func shapes(e entry) []finding {
	return slices.Concat(privateKeys(e), urlPasswords(e), webhooks(e), authorizations(e), tokens(e))
}

var privateKey = lazy.Regexp(`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z0-9 ]+-----|[\w\s+/=\\]*)`)

func privateKeys(e entry) []finding {
	if !strings.Contains(e.value, "PRIVATE KEY") {
		return nil
	}
	var all []finding
	for _, match := range privateKey().FindAllStringIndex(e.value, -1) {
		f := found(e, withoutMargins(e.slice(match[0], match[1])))
		f.unsent = isPrivateKey
		all = append(all, f)
	}
	return all
}

// withoutMargins makes a key the same value when it is indented or commented out.
func withoutMargins(key text) text {
	var bare textBuilder
	margin := false
	for i := range len(key.value) {
		c := key.value[i]
		if c == '\r' || margin && (c == ' ' || c == '\t' || c == '#') {
			continue
		}
		margin = c == '\n'
		bare.add(c, key.place(i))
	}
	return bare.text()
}

// urlPassword lets a password hold what should have been escaped, as people do.
var (
	urlPassword = lazy.Regexp(`([a-zA-Z][a-zA-Z0-9+]*)://[^\s:/"']*:([^\s/"]+|[^\s"@]+)@([\w.:\[\]${}-]*)`)
	portAndPath = anchored(`\d+[/?,]`)
)

func urlPasswords(e entry) []finding {
	if !strings.Contains(e.value, "://") || !strings.Contains(e.value, "@") {
		return nil
	}
	var all []finding
	for _, match := range urlPassword().FindAllStringSubmatchIndex(e.value, -1) {
		password := e.slice(match[4], match[5])
		if isBlankValue(password.value) || portAndPath().MatchString(password.value) {
			continue
		}
		f := found(e, password.percentDecoded())
		f.addresses = []string{e.value[match[2]:match[3]] + "://" + e.value[match[6]:match[7]]}
		all = append(all, f)
	}
	return all
}

var (
	webhook       = lazy.Regexp(`https://(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})`)
	authorization = lazy.Regexp(`(?i:authorization)[:=] *(?i:bearer|basic|token) +([\w+/=.~-]{8,})`)
)

func webhooks(e entry) []finding {
	if !strings.Contains(e.value, "hooks") {
		return nil
	}
	all := submatches(e, webhook())
	for i := range all {
		all[i].unsent = inPath
	}
	return all
}

func authorizations(e entry) []finding {
	if !strings.Contains(e.value, "uthorization") && !strings.Contains(e.value, "AUTHORIZATION") {
		return nil
	}
	return submatches(e, authorization())
}

func submatches(e entry, pattern *regexp.Regexp) []finding {
	var all []finding
	for _, match := range pattern.FindAllStringSubmatchIndex(e.value, -1) {
		if value := e.slice(match[2], match[3]); !isBlankValue(value.value) {
			all = append(all, found(e, value))
		}
	}
	return all
}

func isTokenByte(c byte) bool { return isAlnum(c) || c == '_' || c == '-' }

// tokens finds the words that begin with a vendor's prefix.
func tokens(e entry) []finding {
	const shortestBody = 16
	var all []finding
	for start := 0; start < len(e.value); start++ {
		if !isTokenByte(e.value[start]) {
			continue
		}
		rest := e.value[start:]
		shape := prefixOf(rest)
		prefix, token := shape.prefix, rest[:tokenLength(rest, shape)]
		if body := token[len(prefix):]; prefix != "" && len(body) >= shortestBody && looksRandom(body) && !placeholder().MatchString(token) && fitsPrefix(prefix, body) {
			all = append(all, found(e, e.slice(start, start+len(token))))
		}
		start += len(token)
	}
	return all
}

// fitsPrefix is a second look at the prefixes that other text may begin with.
func fitsPrefix(prefix, body string) bool {
	switch prefix {
	case jwtPrefix:
		return strings.Count(body, ".") >= 2
	case "dapi", "ops_", "glc_", "sgp_", "phc_", "api_org_":
		return IsGenerated(body)
	}
	return true
}

// tokenLength leaves out a full stop that follows the token.
func tokenLength(rest string, shape tokenPrefix) int {
	end := runEnd(rest, len(shape.prefix), func(c byte) bool { return isTokenByte(c) || strings.IndexByte(shape.body, c) >= 0 })
	return max(len(shape.prefix), len(strings.TrimRight(rest[:end], ".")))
}
