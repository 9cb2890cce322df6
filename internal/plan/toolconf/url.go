package toolconf

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/secrets"
)

var (
	// urlStart ends one URL where a list goes on with the next.
	urlStart = lazy.Regexp(`(?i)(?:^|[\s,|="'\[])[a-z][a-z0-9+.:-]*://`)
	// A password may hold any character unescaped, but a port and then a path with an @ is none.
	userInfo = lazy.Regexp(`^(?:[^/\s]*@|[^/\s:@\[]+:(?:\d*[^\d/\s]\S*?)?/\S*?@)`)
	longWord = lazy.Regexp(`[\w-]{16,}`)
	uuid     = lazy.Regexp(`^[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)
	// bareLogin begins an address with no scheme, which is how pip and git are told of a proxy.
	bareLogin = lazy.Regexp(`(^|[,|])[\w.%@\\-]+:[^/\s,|]\S*@`)
	parameter = lazy.Regexp(`[?&;][\w.-]+=[^&;#\s"']*`)
)

// urlSpans returns where each URL's scheme starts, where its address does, and where that ends.
func urlSpans(text string) (spans [][3]int) {
	if !strings.Contains(text, "://") {
		return nil
	}
	starts := urlStart().FindAllStringIndex(text, -1)
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		if space := strings.IndexAny(text[start[1]:end], " \t\n"); space >= 0 {
			end = start[1] + space
		}
		spans = append(spans, [3]int{start[0], start[1], end})
	}
	return spans
}

// CleanURLs returns text in which no URL has a credential, and each still leads to its host.
func CleanURLs(text string) string {
	for _, span := range slices.Backward(urlSpans(text)) {
		text = text[:span[1]] + cleanAddress(text[span[0]:span[1]], text[span[1]:span[2]]) + text[span[2]:]
	}
	return text
}

// cleanAddress takes what follows a URL's scheme.
func cleanAddress(scheme, address string) string {
	user := userInfo().FindString(address)
	address = address[len(user):]
	// On the web, a user without a password is often a token. With ssh it is "git".
	if strings.Contains(user, ":") || !strings.Contains(strings.ToLower(scheme), "ssh") {
		user = ""
	}
	host := strings.IndexAny(address, "/?;")
	if host < 0 {
		return user + address
	}
	rest := parameter().ReplaceAllStringFunc(address[host:], func(pair string) string {
		name, _, _ := strings.Cut(pair[1:], "=")
		if secrets.IsSecretName(name) || slices.Contains([]string{"sig", "signature", "pwd"}, strings.ToLower(name)) {
			return pair[:1]
		}
		return pair
	})
	if host > 0 {
		rest = withoutTokens(rest)
	}
	return user + address[:host] + rest
}

// withoutTokens replaces what some registries put in the path. A UUID there is a
// name only with Azure's feeds. MyGet's keys, for one, have that form too.
func withoutTokens(path string) string {
	isAzure := strings.Contains(path, "/_packaging/")
	return longWord().ReplaceAllStringFunc(path, func(word string) string {
		if isUUID := uuid().MatchString(word); isUUID && !isAzure || !isUUID && secrets.IsGenerated(word) {
			return Withheld
		}
		return word
	})
}
