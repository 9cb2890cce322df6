package sign

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/signcall"
	"github.com/parcai/parcai/server/internal/broker"
)

// The values of gpg.format.
const (
	openPGP = "openpgp"
	x509    = "x509"
	ssh     = "ssh"
)

const defaultKeyCommand = "gpg.ssh.defaultkeycommand"

// isSetUp reports whether the user signs at all.
func isSetUp(host gitfile.Settings) bool {
	return slices.ContainsFunc(host, func(s gitfile.Setting) bool {
		return s.Section == "gpg" || s.Name() == "user.signingkey" || (s.Key == "gpgsign" || s.Key == "forcesignannotated") && gitfile.IsTrue(s.Value)
	})
}

// Wanted reports whether a commit that parcai makes is to be signed. wasSigned says that it replaces a signed one.
func Wanted(host gitfile.Settings, wasSigned bool) bool {
	return gitfile.IsTrue(host.Get("commit.gpgsign")) || wasSigned && isSetUp(host)
}

// Settings lead a sandbox's git to program, which is parcaid. There are none for a user who does not sign.
func Settings(host gitfile.Settings, program string) (settings gitfile.Settings) {
	if !isSetUp(host) {
		return nil
	}
	for _, format := range []string{openPGP, x509, ssh} {
		settings = append(settings, gitfile.SettingNamed("gpg."+format+".program", program))
	}
	if host.Get(defaultKeyCommand) != "" {
		settings = append(settings, gitfile.SettingNamed(defaultKeyCommand, "echo key::"+signcall.DefaultKey))
	}
	return settings
}

func formatOf(host *broker.Host) string { return cmp.Or(host.Settings.Get("gpg.format"), openPGP) }

// programOf returns the user's program for a format. gpg.program is an older name of OpenPGP's, and the later one wins.
func programOf(host *broker.Host, format string) string {
	for _, s := range slices.Backward(host.Settings) {
		if s.Section == "gpg" && s.Key == "program" && cmp.Or(s.Subsection, openPGP) == format {
			return s.Value
		}
	}
	return map[string]string{openPGP: "gpg", x509: "gpgsm", ssh: "ssh-keygen"}[format]
}

// key is the user's signing key, as git hands it to the program.
type key struct {
	name string
	// literal says that name is an ssh public key, and not the path of a key's file.
	literal bool
}

// keyOf has no name if the settings give none.
func keyOf(host *broker.Host) key {
	settings := host.Settings
	name := settings.Get("user.signingkey")
	switch {
	case formatOf(host) != ssh && name == "":
		return key{name: committer(host, settings)}
	case formatOf(host) != ssh:
		return key{name: name}
	case name == "" && settings.Get(defaultKeyCommand) != "":
		return key{name: signcall.DefaultKey, literal: true}
	}
	if literal, ok := literalKey(name); ok {
		return literal
	}
	return key{name: host.Expand(name)}
}

func committer(host *broker.Host, settings gitfile.Settings) string {
	who := cmp.Or(host.Getenv("GIT_COMMITTER_NAME"), settings.Get("committer.name"), settings.Get("user.name"))
	email := cmp.Or(host.Getenv("GIT_COMMITTER_EMAIL"), settings.Get("committer.email"), settings.Get("user.email"), host.Getenv("EMAIL"))
	return who + " <" + email + ">"
}

func literalKey(text string) (key, bool) {
	rest, marked := strings.CutPrefix(text, "key::")
	return key{name: strings.TrimSpace(rest), literal: true}, marked || strings.HasPrefix(text, "ssh-")
}

// isUsers reports whether git asked for the key that the host's settings name. A file that commands can write is theirs.
func isUsers(host *broker.Host, family, asked string) bool {
	own, isSSH := keyOf(host), formatOf(host) == ssh
	return own.name == strings.TrimSpace(asked) && isSSH == (family == signcall.SSH) && (!isSSH || own.literal || !host.Writable(own.name))
}
