// Package toolconf makes copies of tools' settings that hold no credential.
//
// A copy is written anew from what was understood, so comments never reach it. A
// login becomes a fake, or is left out. Any other value with a secret in it is replaced, never removed:
// without its registry, a tool would ask the public one.
package toolconf

import (
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/secrets"
)

// Withheld stands where a secret was, and is part of every other stand-in.
const Withheld = "withheld-by-parcai"

// Cleaner cleans settings for one kind of sandbox. The errors of its methods
// quote nothing of a file.
type Cleaner struct {
	// NoProxy leaves proxies out, where the sandbox has its own.
	NoProxy bool
	// CanWrite, if set, reports whether a cache at this absolute path would work.
	// One that would not is left out: the tool's usual cache gives the same results.
	CanWrite func(path string) bool
	// Stand, if set, returns what the copy has for a credential toward a registry, or false if it is left
	// out. It has the credential's length. A registry's scheme is "" if it is unknown. Getenv is set with it.
	Stand  func(registry *url.URL, credential string) (string, bool)
	Getenv func(name string) string
	// Keyring, if set, returns gh's token for a host whose entry has none.
	Keyring func(host string) string
	// Trusted, if set, reports a file of certificates that the tool trusts without being told.
	// Its setting is left out, since it would replace all other roots.
	Trusted func(path string) bool
	// Registries gathers the addresses in settings, while Stand is set.
	Registries []*url.URL
	// Logins counts the settings that lost a credential.
	Logins int
	// Certificates gathers the files of certificate authorities that settings name.
	Certificates []string

	cargoIndexes map[string]string // by the registry's name
}

// Keys are listed as plainKey spells them.
var (
	loginKeys = []string{
		"username", "npmauthident", "login", "otp", "tokenhelper", "clientcert", "certfile", "keyfile", "httpscertfilepath", "httpskeyfilepath",
		"sslkey", "sslcert", "proxysslkey", "proxysslcert", "cookiefile", "extraheader", "credentialprovider", "globalcredentialproviders",
		"credentialprocess", "smtppass", "goauth",
	}
	// loginTables are left out with all that is in them.
	loginTables = []string{"credentialalias", "auth", "httpheaders", "headers"}
	proxyKeys   = []string{"proxy", "httpproxy", "httpsproxy", "noproxy", "proxies"}
	cacheKeys   = []string{
		"cache", "cachedir", "cachefolder", "globalfolder", "storedir", "statedir", "logsdir", "localrepository", "gocache", "gomodcache", "gopath", "gotmpdir",
	}
	caKeys   = []string{"cafile", "cert", "cainfo", "sslcainfo", "cafilepath", "httpscafilepath"}
	switches = []string{"true", "false", "yes", "no", "on", "off", "0", "1"}

	keySpeller = strings.NewReplacer("-", "", "_", "")
	// keyStoreKey is what Java's signing tools call their passwords.
	keyStoreKey = lazy.Regexp(`(?i)(?:store|key)pass$`)
	reference   = lazy.Regexp(`^\$\{[\w.]+\??\}$`)
)

func plainKey(key string) string { return keySpeller.Replace(strings.ToLower(key)) }

// IsSwitch reports a value that only turns something on or off, whatever its name suggests.
func IsSwitch(value string) bool {
	return slices.ContainsFunc(switches, func(word string) bool { return strings.EqualFold(word, value) })
}

// isLogin spares a reference to a variable, so that passing the variable makes the login work.
func isLogin(key, value string) bool {
	return (slices.Contains(loginKeys, plainKey(key)) || secrets.IsSecretName(key) || keyStoreKey().MatchString(key)) &&
		value != "" && !IsSwitch(value) && !reference().MatchString(value)
}

func (c *Cleaner) leavesOutTable(key string) bool {
	key = plainKey(key)
	return slices.Contains(loginTables, key) || c.NoProxy && slices.Contains(proxyKeys, key)
}

// Setting returns a setting's value for the copy, or false if it is left out.
func (c *Cleaner) Setting(key, value string) (string, bool) {
	switch plain := plainKey(key); {
	case isLogin(key, value):
		c.Logins++
		return "", false
	case c.NoProxy && slices.Contains(proxyKeys, plain):
		return "", false
	case slices.Contains(cacheKeys, plain) && filepath.IsAbs(value) && c.CanWrite != nil && !c.CanWrite(value):
		return "", false
	case slices.Contains(caKeys, plain) && (filepath.IsAbs(value) || strings.HasPrefix(value, "~/")):
		c.Certificates = append(c.Certificates, value)
		if c.Trusted != nil && c.Trusted(value) {
			return "", false
		}
	}
	return c.withLogins(key, value, Value(key, value)), true
}

// variable is Setting for a name of the user's own. A build that missed it would use its default.
func variable(name, value string) string {
	if isLogin(name, value) {
		return Withheld
	}
	return Value(name, value)
}

var secretLabel = lazy.Regexp(`(?i)(?:authorization|token|api-?key)["']?: *[^\s$]|(?:token|password|secret)=["']?[^\s$"']|(?:^|\s)(?:-u|--user)[ =]["']?[^\s:$]+:[^\s$]|--(?:password|token) +["']?[^\s$"']|jdbc:oracle:\w+:[^/@\s]+/[^\s$]\S*@`)

// judged remembers Value's results, since every command has the same settings cleaned.
var judged = struct {
	sync.Mutex
	values map[[2]string]string
	bytes  int
}{}

// Value returns a value without the credentials in its URLs, or Withheld if it holds another.
func Value(key, value string) string {
	const budget, entryCost = 1 << 20, 64
	judged.Lock()
	defer judged.Unlock()
	if cleaned, ok := judged.values[[2]string{key, value}]; ok {
		return cleaned
	}
	if judged.values == nil || judged.bytes > budget {
		judged.values, judged.bytes = map[[2]string]string{}, 0
	}
	// Or the entry would keep the whole file alive.
	key, value = strings.Clone(key), strings.Clone(value)
	cleaned := CleanURLs(value)
	if strings.HasSuffix(plainKey(key), "proxy") {
		cleaned = bareLogin().ReplaceAllString(cleaned, "$1")
	}
	if secrets.InValue(key, cleaned) || secretLabel().MatchString(cleaned) {
		cleaned = Withheld
	}
	judged.values[[2]string{key, value}] = cleaned
	judged.bytes += len(key) + 2*len(value) + entryCost
	return cleaned
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Format cleans one kind of file.
type Format func(c *Cleaner, text string) ([]byte, error)

// Clean returns the copy of a file, however an editor saved it.
func (c *Cleaner) Clean(format Format, data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || slices.Contains(data, 0) {
		return nil, errors.New("it is not text")
	}
	return format(c, lineEnds.Replace(string(data)))
}
