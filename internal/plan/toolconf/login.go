package toolconf

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/secrets"
)

// variableReference is how npm, Yarn and Maven take a value from the environment.
var variableReference = lazy.Regexp(`^\$\{(?:env\.)?(\w+)(?:\?|:?-)?\}$`)

// parseRegistry reads a registry's address, which npm writes without its scheme. It returns nil for any other text.
func parseRegistry(address string) *url.URL {
	address = strings.TrimPrefix(CleanURLs(address), "sparse+")
	if end := strings.IndexAny(address, ",|"); end >= 0 { // GOPROXY goes on with "direct".
		address = address[:end]
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || !slices.Contains([]string{"", "http", "https"}, u.Scheme) {
		return nil
	}
	return u
}

// token returns what the copy has for a secret that is sent to a registry, or false if it is left out.
func (c *Cleaner) token(registry, value string) (string, bool) {
	to := parseRegistry(registry)
	if c.Stand == nil || to == nil || value == "" {
		return "", false
	}
	if name := variableReference().FindStringSubmatch(value); name != nil {
		if held := c.Getenv(name[1]); held != "" {
			c.Stand(to, held) // The variable then holds a fake that is bound there.
		}
		return value, true
	}
	// Cargo's tokens and Maven's headers may begin with their scheme.
	switch scheme, rest, _ := strings.Cut(value, " "); strings.ToLower(scheme) {
	case "bearer", "token":
		fake, ok := c.Stand(to, rest)
		return scheme + " " + fake, ok
	case "basic":
		fake, ok := c.encodedPair(registry, rest)
		return scheme + " " + fake, ok
	}
	return c.Stand(to, value)
}

// pair is token for Basic auth. The user is faked along with the password where it is
// the token, or where the password alone could not be told from other text.
func (c *Cleaner) pair(registry, user, password string) (fakeUser, fakePassword string, ok bool) {
	const shortest = 8
	isRandom := func(word string) bool { return len(word) >= shortest && secrets.IsGenerated(word) }
	switch {
	case password == "":
		fakeUser, ok = c.token(registry, user)
		return fakeUser, "", ok
	case user == "" || isRandom(password) && !isRandom(user) || variableReference().MatchString(user) || variableReference().MatchString(password):
		fakePassword, ok = c.token(registry, password)
		return user, fakePassword, ok
	}
	both, ok := c.token(registry, user+":"+password)
	if !ok {
		return "", "", false
	}
	return both[:len(user)], both[len(user)+1:], true
}

// encodedPair is pair for user:password in base64.
func (c *Cleaner) encodedPair(registry, value string) (string, bool) {
	plain, err := base64.StdEncoding.DecodeString(value)
	user, password, isPair := strings.Cut(string(plain), ":")
	if err != nil || !isPair {
		return c.token(registry, value)
	}
	user, password, ok := c.pair(registry, user, password)
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password)), ok
}

// withLogins gives the URLs in cleaned fakes of the logins that they have in value.
// It counts a value that has lost a credential all the same.
func (c *Cleaner) withLogins(key, value, cleaned string) string {
	if c.Stand == nil || slices.Contains(proxyKeys, plainKey(key)) {
		if cleaned != value {
			c.Logins++
		}
		return cleaned
	}
	var out, restored strings.Builder
	for _, span := range urlSpans(value) {
		scheme, address := value[span[0]:span[1]], value[span[1]:span[2]]
		login := userInfo().FindString(address)
		bare := cleanAddress(scheme, address)
		before, after, found := strings.Cut(cleaned, scheme+bare)
		if !found {
			continue
		}
		registry := strings.TrimLeft(scheme, " \t\n,|=\"'[") + bare
		if to := parseRegistry(registry); to != nil {
			c.Registries = append(c.Registries, to)
		}
		fake := c.urlLogin(registry, login)
		if fake == "" {
			login = ""
		}
		out.WriteString(before + scheme + fake + bare)
		restored.WriteString(before + scheme + login + bare)
		cleaned = after
	}
	if restored.String()+cleaned != value {
		c.Logins++
	}
	return out.String() + cleaned
}

// urlLogin takes and returns a URL's "user:password@", or "".
func (c *Cleaner) urlLogin(registry, login string) string {
	decode := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}
	encode := func(text string) string {
		if variableReference().MatchString(text) {
			return text
		}
		return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	}
	user, password, hasColon := strings.Cut(strings.TrimSuffix(login, "@"), ":")
	user, password, ok := c.pair(registry, decode(user), decode(password))
	switch {
	case !ok:
		return ""
	case hasColon:
		return encode(user) + ":" + encode(password) + "@"
	}
	return encode(user) + "@"
}

// Netrc copies the entries for the registries that other settings have named, and no other.
func Netrc(c *Cleaner, text string) ([]byte, error) {
	var out []byte
	for _, entry := range netrcEntries(text) {
		at := slices.IndexFunc(c.Registries, func(to *url.URL) bool {
			return strings.EqualFold(entry["machine"], to.Hostname()) || strings.EqualFold(entry["machine"], to.Host)
		})
		if at < 0 || entry["password"] == "" {
			continue
		}
		if user, password, ok := c.pair(c.Registries[at].String(), entry["login"], entry["password"]); ok {
			out = fmt.Appendf(out, "machine %s login %s password %s\n", entry["machine"], netrcWord(user), netrcWord(password))
		} else {
			c.Logins++
		}
	}
	return out, nil
}

var netrcWords = lazy.Regexp(`"(?:\\.|[^"\\])*"|#.*|\S+`)

func netrcEntries(text string) (entries []map[string]string) {
	entry, key := map[string]string{}, ""
	for _, word := range netrcWords().FindAllString(text, -1) {
		switch {
		case key != "":
			entry[key], key = unquote(word), ""
		case word == "machine" || word == "default" || word == "macdef":
			entry = map[string]string{}
			entries = append(entries, entry)
			fallthrough
		case word == "login" || word == "password" || word == "account":
			if word != "default" {
				key = word
			}
		}
	}
	return entries
}

func netrcWord(word string) string {
	if word == "" || strings.ContainsAny(word, " \t\"") {
		return fmt.Sprintf("%q", word)
	}
	return word
}
