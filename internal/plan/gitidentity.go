package plan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/termsafe"
)

const maxGitConfigFiles = 32

// Only sections known to hold no credential are copied, less the keys that sign,
// or that need something which is not in the sandbox.
var (
	gitSections = []string{
		"add", "advice", "alias", "am", "apply", "author", "blame", "branch", "checkout", "clean", "clone", "color", "column", "commit",
		"committer", "core", "delta", "diff", "difftool", "feature", "fetch", "filter", "format", "gc", "grep", "help", "i18n", "index",
		"init", "interactive", "log", "merge", "mergetool", "pack", "pager", "pretty", "protocol", "pull", "push", "rebase", "rerere",
		"revert", "safe", "sequence", "stash", "status", "submodule", "tag", "url", "user", "versionsort", "worktree",
	}
	gitKeysLeftOut = []string{
		"askpass", "forcesignannotated", "fsmonitor", "gitproxy", "gpgsign", "pushoption", "showsignature", "signingkey", "sshcommand",
		"templatedir", "verifysignatures", "headers",
	}
)

// gitFiles are the settings that name a file, which is copied along.
var gitFiles = []struct{ section, key, byDefault, copy string }{
	{"core", "excludesfile", "ignore", ownFolder + "/gitignore"},
	{"core", "attributesfile", "attributes", ownFolder + "/gitattributes"},
	{"commit", "template", "", ownFolder + "/gitmessage"},
}

// gitReader gathers the user's git settings. The real files are never shown,
// because they can hold tokens.
type gitReader struct {
	in       Input
	host     *host
	secrets  secrets
	layout   gitfile.Layout
	settings []gitfile.Setting
	// named is the path that a setting gave for each of gitFiles, by its copy.
	named     map[string]string
	comments  []byte
	filesRead int
}

// gitIdentity returns the files to put in the private home, by name.
func gitIdentity(in Input) map[string][]byte {
	h := in.host()
	if usableHome(h, in.Home) == "" {
		return nil
	}
	r := gitReader{in: in, host: h, named: map[string]string{}}
	xdg := in.getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(xdg) {
		xdg = in.Home + "/.config"
	}
	if only := in.getenv("GIT_CONFIG_GLOBAL"); only != "" {
		r.include(only)
	} else {
		r.include(xdg + "/git/config")
		r.include(in.Home + "/.gitconfig")
	}
	files, home := map[string][]byte{}, "~"
	if in.ownPaths() {
		home, _ = h.resolve(in.privateHome())
	}
	for _, file := range gitFiles {
		path, named := r.named[file.copy]
		if !named && file.byDefault != "" {
			path = xdg + "/git/" + file.byDefault
		}
		if content, _ := r.read(path); len(content) > 0 {
			files[file.copy] = content
			r.settings = append(r.settings, gitfile.Setting{Section: file.section, Key: file.key, Value: home + "/" + file.copy})
		}
	}
	if config := slices.Concat(r.comments, gitfile.FormatConfig(r.settings)); len(config) > 0 {
		files[".gitconfig"] = config
	}
	return files
}

// read returns a file that is neither protected nor denied, and its real path.
func (r *gitReader) read(name string) ([]byte, string) {
	if !filepath.IsAbs(name) {
		return nil, ""
	}
	path, f := r.host.resolve(name)
	if !f.isOrdinary() {
		return nil, ""
	}
	if r.secrets == nil {
		r.secrets = findSecrets(r.host, r.in)
	}
	if r.secrets.hide(path) {
		return nil, ""
	}
	return readRegular(path), path
}

func (r *gitReader) include(name string) {
	if r.filesRead++; r.filesRead > maxGitConfigFiles {
		return
	}
	data, path := r.read(name)
	settings, err := gitfile.ParseConfig(data)
	if err != nil {
		// Git on the host says so loudly. Commands that never use git should still run.
		r.comments = fmt.Appendf(r.comments, "# Left out %s: %s\n", termsafe.Name(name), termsafe.Line(err.Error()))
		return
	}
	for _, s := range settings {
		switch {
		case s.Key == "path" && (s.Section == "include" || s.Section == "includeif" && r.holds(s.Subsection, path)):
			if included := r.expand(s.Value); filepath.IsAbs(included) {
				r.include(included)
			} else {
				r.include(parent(name) + "/" + included)
			}
		case r.namesFile(s, path):
		case isHarmless(s):
			r.settings = append(r.settings, s)
		}
	}
}

// namesFile notes a setting of gitFiles. One with a relative path is an ordinary setting.
func (r *gitReader) namesFile(s gitfile.Setting, configPath string) bool {
	for _, file := range gitFiles {
		if s.Section != file.section || s.Key != file.key {
			continue
		}
		path := r.expand(s.Value)
		// A command may have written a file in the project, and must not pick what is copied in.
		if !within(configPath, r.in.Project) {
			r.named[file.copy] = path
		}
		return filepath.IsAbs(path)
	}
	return false
}

func (r *gitReader) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return r.in.Home + "/" + rest
	}
	return path
}

func isHarmless(s gitfile.Setting) bool {
	if !slices.Contains(gitSections, s.Section) || slices.Contains(gitKeysLeftOut, s.Key) || holdsCredential(s.Value) || holdsCredential(s.Subsection) {
		return false
	}
	if s.Section == "url" {
		// A rewrite to ssh would break every fetch, since there are no keys.
		return strings.HasPrefix(s.Subsection, "http") && !strings.ContainsAny(s.Subsection+s.Value, "?") &&
			!strings.Contains(s.Subsection, "@") && !hasWebUser(s.Value)
	}
	upper := strings.ToUpper(s.Value)
	passesCredential := hasWebUser(s.Value) || slices.ContainsFunc([]string{"AUTHORIZATION:", "TOKEN=", "TOKEN:", "PASSWORD=", "SECRET="},
		func(mark string) bool { return strings.Contains(upper, mark) })
	return !passesCredential && (s.Section == "alias" || !isCredentialName(strings.ToUpper(s.Key)))
}

// hasWebUser reports an http URL with a user name, which is often a token.
func hasWebUser(text string) bool {
	for _, scheme := range []string{"http://", "https://"} {
		for _, rest := range strings.Split(text, scheme)[1:] {
			if host, _, _ := strings.Cut(rest, "/"); strings.Contains(host, "@") {
				return true
			}
		}
	}
	return false
}
