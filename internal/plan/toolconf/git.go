package toolconf

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// These log in, or talk to a program on the host.
var (
	gitSectionsLeftOut = []string{"credential", "gpg", "trace2"}
	gitKeysLeftOut     = []string{"askpass", "fsmonitor", "gitproxy", "sshcommand"}
	// gitSigning says what is signed, and names keys without holding one. The daemon's own program signs.
	gitSigning = []string{"user.signingkey", "gpg.format", "gpg.mintrustlevel", "gpg.ssh.allowedsignersfile"}
)

// Git returns one of git's settings for the copy, or false if it is left out.
func (c *Cleaner) Git(s gitfile.Setting) (gitfile.Setting, bool) {
	if slices.Contains(gitSigning, s.Name()) {
		return s, !strings.Contains(s.Value, "PRIVATE KEY")
	}
	if slices.Contains(gitSectionsLeftOut, s.Section) || slices.Contains(gitKeysLeftOut, s.Key) {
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
