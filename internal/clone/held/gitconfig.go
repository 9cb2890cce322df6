package held

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/lazy"
)

// harmlessKeys may have any value. Here and below, * stands for a subsection or a key.
var harmlessKeys = strings.Fields(`
	core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase
	core.precomposeunicode core.symlinks core.autocrlf core.eol core.safecrlf core.quotepath core.longpaths
	core.sparsecheckout core.sparsecheckoutcone core.untrackedcache core.splitindex core.preloadindex
	core.commitgraph core.abbrev core.whitespace core.compression
	extensions.objectformat extensions.refstorage extensions.worktreeconfig extensions.relativeworktrees
	index.* feature.* advice.* color.* color.*.* status.* pack.* init.defaultbranch
	user.name user.email user.useconfigonly author.name author.email committer.name committer.email
	remote.*.fetch remote.*.push remote.*.mirror remote.*.tagopt remote.*.prune remote.*.promisor
	remote.*.partialclonefilter remote.*.followremotehead remote.*.gh-resolved
	branch.*.merge branch.*.rebase branch.*.description branch.*.vscode-merge-base branch.*.gh-merge-base
	branch.autosetupmerge branch.autosetuprebase branch.sort tag.sort
	submodule.active submodule.recurse submodule.*.active submodule.*.branch submodule.*.ignore submodule.*.shallow
	pull.rebase pull.ff push.default push.autosetupremote push.followtags fetch.prune fetch.prunetags
	merge.ff merge.conflictstyle rebase.autostash rebase.autosquash rebase.updaterefs rerere.enabled rerere.autoupdate
	diff.algorithm diff.renames diff.colormoved log.date log.decorate commit.verbose gc.auto maintenance.auto
	lfs.repositoryformatversion lfs.*.access lfs.*.locksverify
	options.no-commit options.edit options.signoff options.record-origin options.allow-ff options.mainline
	options.allow-empty options.allow-empty-message options.keep-redundant-commits options.strategy-option`)

// harmlessValues are the keys that are harmless with some values only.
var harmlessValues = map[string]func(value string) bool{
	"remote.*.url":        isPlainURL,
	"remote.*.pushurl":    isPlainURL,
	"remote.pushdefault":  isPlainURL,
	"branch.*.remote":     isPlainURL,
	"branch.*.pushremote": isPlainURL,
	"submodule.*.url":     isPlainURL,
	"submodule.*.update":  matching(lazy.Regexp(`^(checkout|rebase|merge|none)$`)),
	"options.strategy":    matching(ownStrategy), // options are those of an unfinished cherry-pick
	"core.fsmonitor":      isOff,
	"commit.gpgsign":      isOff,
	"tag.gpgsign":         isOff,
	// An alias needs no ! to start a program: "-c" and "rebase -x" do too.
	"alias.*": matching(lazy.Regexp(`^(add|blame|branch|checkout|commit|diff|log|reset|restore|show|stash|status|switch|tag)( [-\w]+)*$`)),
}

// programKeys only word the reason: whatever is not known to be harmless is held.
var programKeys = strings.Fields(`
	core.fsmonitor core.hookspath core.sshcommand core.editor core.pager core.askpass core.gitproxy
	sequence.editor pager.* alias.* credential.helper credential.*.helper gpg.program gpg.*.program hook.*.command
	filter.*.clean filter.*.smudge filter.*.process diff.external diff.*.command diff.*.textconv merge.*.driver
	difftool.*.cmd mergetool.*.cmd remote.*.uploadpack remote.*.receivepack remote.*.vcs remote.*.url
	remote.*.pushurl submodule.*.url submodule.*.update`)

var (
	isOff = matching(lazy.Regexp(`^(?i:false|no|off|0)$`))
	// Git hands any transport that is not its own to a program of that name.
	anyTransport = lazy.Regexp(`^[A-Za-z0-9+.-]*:(:|//)`)
	ownTransport = lazy.Regexp(`^(https?|ssh|git|file|git\+ssh|ssh\+git)://[^-]`)
)

func matching(pattern func() *regexp.Regexp) func(string) bool {
	return func(value string) bool { return pattern().MatchString(value) }
}

func isPlainURL(address string) bool {
	return !strings.HasPrefix(address, "-") && (!anyTransport().MatchString(address) || ownTransport().MatchString(address))
}

// configReason holds a config in which a key with a doubtful value has changed.
// All of a key's values count, since dropping the last revives the one before.
func configReason(c Change, content []byte) string {
	settings, err := gitfile.ParseConfig(content)
	if err != nil {
		return "git settings that cannot be understood"
	}
	var changed map[gitfile.Setting]bool
	for _, s := range settings {
		if isHarmless(s, c.Path) {
			continue
		}
		if changed == nil {
			changed = changedKeys(oldSettings(c), settings)
		}
		if !changed[keyOf(s)] {
			continue
		}
		// The subsection stays out of the reason: it may hold a token, or any bytes.
		name, family := namesOf(s)
		if slices.Contains(programKeys, name) || slices.Contains(programKeys, family) {
			return fmt.Sprintf("sets %.60s, which starts a program", name)
		}
		return fmt.Sprintf("sets %.60s, which is not known to be harmless", name)
	}
	return unless(!addsServer(c, settings), "adds a remote on another server, which your git logins would then go to")
}

// addsServer looks only at the project's own repository, whose remotes say where the daemon takes the user's logins.
func addsServer(c Change, settings []gitfile.Setting) bool {
	name := fold(c.Path)
	if !strings.HasPrefix(name, ".git/") || strings.HasPrefix(name, ".git/modules/") {
		return false
	}
	known := serversOf(oldSettings(c))
	return slices.ContainsFunc(serversOf(settings), func(server string) bool { return !slices.Contains(known, server) })
}

func serversOf(settings []gitfile.Setting) (servers []string) {
	for _, s := range settings {
		if s.Section != "remote" || s.Key != "url" && s.Key != "pushurl" {
			continue
		}
		if server := serverOf(s.Value); server != "" {
			servers = append(servers, server)
		}
	}
	return servers
}

// serverOf returns a URL's host and port, or "" for a folder. An odd URL is a server of its own.
func serverOf(address string) string {
	before, _, hasColon := strings.Cut(address, ":")
	switch {
	case strings.HasPrefix(address, "file://"):
		return ""
	case strings.Contains(address, "://"):
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" {
			return address
		}
		return strings.ToLower(parsed.Host)
	case !hasColon || strings.Contains(before, "/"):
		return ""
	case strings.Contains(before, "["):
		return address
	}
	return strings.ToLower(before[strings.LastIndex(before, "@")+1:])
}

// bareConfigReason judges a file that makes its folder a repository as soon as a
// HEAD lies beside it. Git then obeys it whenever it runs there.
func bareConfigReason(c Change) string {
	if c.New == nil || c.Link || c.Folder {
		return ""
	}
	content, err := c.New()
	if err != nil {
		return "may be git settings, and could not be read"
	}
	settings, _ := gitfile.ParseConfig(content)
	if !slices.ContainsFunc(settings, func(s gitfile.Setting) bool { return s.Section == "core" || isInclude(s) }) {
		return ""
	}
	return configReason(c, content)
}

func isInclude(s gitfile.Setting) bool {
	return (s.Section == "include" || s.Section == "includeif") && s.Key == "path"
}

// oldSettings returns none if the host's file is unusable, so that all count as new.
func oldSettings(c Change) []gitfile.Setting {
	if c.Old == nil {
		return nil
	}
	content, err := c.Old()
	if err != nil {
		return nil
	}
	settings, _ := gitfile.ParseConfig(content)
	return settings
}

func changedKeys(before, after []gitfile.Setting) map[gitfile.Setting]bool {
	old, changed := valuesByKey(before), map[gitfile.Setting]bool{}
	for key, values := range valuesByKey(after) {
		changed[key] = !slices.Equal(old[key], values)
	}
	return changed
}

func valuesByKey(settings []gitfile.Setting) map[gitfile.Setting][]string {
	values := map[gitfile.Setting][]string{}
	for _, s := range settings {
		values[keyOf(s)] = append(values[keyOf(s)], s.Value)
	}
	return values
}

func keyOf(s gitfile.Setting) gitfile.Setting {
	s.Value = ""
	return s
}

// namesOf spells a setting as the tables do: "remote.*.url", and "remote.*.*".
func namesOf(s gitfile.Setting) (name, family string) {
	if s.Subsection != "" {
		s.Subsection = "*"
	}
	name = s.Name()
	s.Key = "*"
	return name, s.Name()
}

func isHarmless(s gitfile.Setting, configPath string) bool {
	name, family := namesOf(s)
	switch {
	case name == "core.worktree":
		return strings.Contains(fold(configPath), "/modules/") && staysInProject(configPath, s.Value)
	case s.Section == "remote" && !isPlainURL(s.Subsection):
		return false // A remote without a URL takes its name for one.
	}
	for _, key := range [...]string{name, family} {
		if accepts := harmlessValues[key]; accepts != nil {
			return accepts(s.Value)
		}
	}
	return slices.Contains(harmlessKeys, name) || slices.Contains(harmlessKeys, family)
}

// staysInProject reports whether a checkout into workTree would write only
// the project's ordinary files.
func staysInProject(configPath, workTree string) bool {
	// With ".." after a name, the meaning would depend on links.
	if path.IsAbs(workTree) || path.Clean(workTree) != strings.TrimSuffix(workTree, "/") {
		return false
	}
	parts := strings.Split(fold(path.Join(path.Dir(configPath), workTree)), "/")
	return parts[0] != ".." && !slices.Contains(parts, ".git")
}
