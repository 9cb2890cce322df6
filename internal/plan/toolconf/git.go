package toolconf

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/lazy"
)

// These log in, or talk to a program on the host.
var (
	gitSectionsLeftOut = []string{"credential", "gpg", "trace2"}
	gitKeysLeftOut     = []string{"askpass", "fsmonitor", "gitproxy", "sshcommand"}
	// gitSigning says what is signed, and names keys without holding one. The daemon's own program signs.
	gitSigning = []string{"user.signingkey", "gpg.format", "gpg.mintrustlevel", "gpg.ssh.allowedsignersfile"}

	remoteHost = lazy.Regexp(`^(?:[a-z+]+://)?(?:[^/@]*@)?([^/:]*)`)
)

// Git returns one of git's settings for the copy, or false if it is left out.
func (c *Cleaner) Git(s gitfile.Setting) (gitfile.Setting, bool) {
	if slices.Contains(gitSigning, s.Name()) {
		return s, !strings.Contains(s.Value, "PRIVATE KEY")
	}
	if slices.Contains(gitSectionsLeftOut, s.Section) || slices.Contains(gitKeysLeftOut, s.Key) || switchesToSSH(s) {
		return s, false
	}
	kept := true
	s.Subsection = Value("name", s.Subsection)
	if s.Section == "alias" || s.Section == "trailer" {
		s.Value = Value(s.Key, s.Value) // A key there says nothing of its value.
	} else {
		s.Value, kept = c.Setting(s.Key, s.Value)
	}
	return s, kept
}

// switchesToSSH reports a rewrite that fetches from the same host with ssh. It would
// break every fetch, since a sandbox has no keys.
func switchesToSSH(s gitfile.Setting) bool {
	if s.Section != "url" || s.Key != "insteadof" || !strings.HasPrefix(s.Value, "http") {
		return false
	}
	isSSH := strings.HasPrefix(s.Subsection, "ssh://") || strings.Contains(s.Subsection, ":") && !strings.Contains(s.Subsection, "://")
	host := func(url string) string { return strings.TrimPrefix(remoteHost().FindStringSubmatch(url)[1], "ssh.") }
	return isSSH && host(s.Subsection) == host(s.Value)
}
