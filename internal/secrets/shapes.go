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
		f.route = route{unswappable: isPrivateKey}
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
		// The variable's name says nothing of where this part goes.
		f := found(entry{}, password.percentDecoded())
		if e.name != "" {
			f.name, f.key = e.name, e.key
		}
		switch strings.ToLower(e.value[match[2]:match[3]]) {
		case "https", "git+https":
			f.route = routeOf(entry{hosts: hostOf(e.value[match[6]:match[7]])}, f.secret)
		case "http", "socks5", "socks5h", "ftp", "smtp", "smtps", "ssh":
		default:
			f.route = route{unswappable: isDatabase}
		}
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
		all[i].route = route{unswappable: inPath}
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
		prefix := prefixOf(rest).prefix
		token := rest[:tokenLength(rest, prefix)]
		if body := token[len(prefix):]; prefix != "" && len(body) >= shortestBody && looksRandom(body) && !placeholder().MatchString(token) &&
			(prefix != "eyJ" || strings.Count(token, ".") >= 2) {
			all = append(all, found(e, e.slice(start, start+len(token))))
		}
		start += len(token)
	}
	return all
}

func tokenLength(rest, prefix string) int {
	dotted := strings.Contains(prefix, ".") || prefix == "eyJ" || prefix == "glpat-"
	end := len(prefix)
	for end < len(rest) && (isTokenByte(rest[end]) || dotted && rest[end] == '.' && end+1 < len(rest) && isTokenByte(rest[end+1])) {
		end++
	}
	return end
}
