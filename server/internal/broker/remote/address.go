package remote

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/lazy"
)

type transport uint8

const (
	overSSH transport = iota + 1
	overHTTPS
	inFolder
)

const httpsPort = 443

// address is where a repository is. Over ssh a port of 0 is the one in the user's settings.
type address struct {
	transport  transport
	user, host string
	port       uint16
	path       string
}

// parseURL reads a remote's URL as git does. The password is apart, so that no message can show it.
func parseURL(text string) (a address, password string, ok bool) {
	scheme, rest, isURL := strings.Cut(text, "://")
	colon := strings.IndexByte(text, ':')
	switch {
	case !isURL && (colon < 0 || strings.Contains(text[:colon], "/")):
		a = address{transport: inFolder, path: text}
	case !isURL:
		a = parseShortSSH(text)
	case scheme == "file":
		_, path, _ := strings.Cut(rest, "/")
		a.transport = inFolder
		a.path, _ = url.PathUnescape("/" + path)
	case scheme == "https", scheme == "ssh", scheme == "git+ssh", scheme == "ssh+git":
		u, err := url.Parse(text)
		if err != nil {
			return address{}, "", false
		}
		port, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16)
		a = address{transport: overSSH, user: u.User.Username(), host: u.Hostname(), port: uint16(port), path: u.Path}
		if scheme == "https" {
			a.transport, a.port, a.path = overHTTPS, cmp.Or(a.port, httpsPort), strings.TrimSuffix(a.path, "/")
			a.host, _ = hostrule.Normalize(a.host)
		} else if strings.HasPrefix(a.path, "/~") {
			a.path = a.path[1:]
		}
		password, _ = u.User.Password()
		return a, password, err == nil && a.isPlain()
	}
	return a, "", a.isPlain()
}

var shortSSH = lazy.Regexp(`^(?:\[([^\]]*):(\d+)\]|((?:[^\[:]*@)?(?:\[[^\]]*\]|[^:]*))):([^:].*)$`)

// parseShortSSH reads user@host:path, and [user@host:port]:path.
func parseShortSSH(text string) address {
	parts := shortSSH().FindStringSubmatch(text)
	if parts == nil {
		return address{}
	}
	if _, err := netip.ParseAddr(parts[1] + ":" + parts[2]); err == nil {
		parts[1], parts[2] = parts[1]+":"+parts[2], ""
	}
	port, _ := strconv.ParseUint(parts[2], 10, 16)
	return sshAddress(parts[1]+parts[3], uint16(port), parts[4])
}

func sshAddress(destination string, port uint16, path string) address {
	at := strings.LastIndexByte(destination, '@')
	return address{transport: overSSH, user: destination[:max(at, 0)], host: strings.Trim(destination[at+1:], "[]"), port: port, path: path}
}

var plainName = lazy.Regexp(`^\w[\w.+@-]*$`)

// isPlain refuses what a program could take for an option, or a ProxyCommand's shell for syntax.
func (a address) isPlain() bool {
	if strings.HasPrefix(a.path, "-") || strings.ContainsFunc(a.path+a.user, unicode.IsControl) {
		return false
	}
	literal, err := netip.ParseAddr(a.host)
	plainHost := plainName().MatchString(a.host) || err == nil && literal.Zone() == ""
	switch a.transport {
	case overSSH:
		return a.path != "" && plainHost && (a.user == "" || plainName().MatchString(a.user))
	case overHTTPS:
		return plainHost
	}
	return a.transport == inFolder && a.path != ""
}

// identity is equal for the spellings that git and git-lfs use for one repository.
func (a address) identity() address {
	if a.transport == inFolder {
		return a
	}
	if a.transport == overHTTPS {
		a.user = ""
	}
	a.host, a.path = strings.ToLower(a.host), strings.TrimSuffix(strings.Trim(a.path, "/"), ".git")
	return a
}

// authority is the host, with a port unless that is the usual one.
func (a address) authority() string {
	withPort := net.JoinHostPort(a.host, strconv.Itoa(int(a.port)))
	if a.port == 0 || a.transport == overHTTPS && a.port == httpsPort {
		return withPort[:strings.LastIndexByte(withPort, ':')]
	}
	return withPort
}

// String leaves out the user of an https address, which is often a token.
func (a address) String() string {
	user := strings.TrimPrefix(a.user+"@", "@")
	switch {
	case a.transport == inFolder:
		return a.path
	case a.transport == overHTTPS:
		return "https://" + a.authority() + a.path
	case a.port == 0:
		return user + a.authority() + ":" + a.path
	}
	return "ssh://" + user + a.authority() + "/" + strings.TrimPrefix(a.path, "/")
}
