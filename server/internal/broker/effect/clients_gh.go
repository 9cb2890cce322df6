package effect

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

// ghCommands are gh's that delete. In a path, REPO is the repository, NAME the first operand and BRANCH a pull request's.
var ghCommands = []struct{ noun, verbs, needs, path, mutation string }{
	{noun: "repo", verbs: "delete", path: `/repos/REPO`},
	{noun: "release", verbs: "delete", path: `/repos/REPO/releases/\d+`},
	{noun: "release", verbs: "delete", needs: "--cleanup-tag", path: `/repos/REPO/git/refs/tags/NAME`},
	{noun: "release", verbs: "delete-asset", path: `/repos/REPO/releases/assets/\d+`},
	{noun: "release", verbs: "upload", needs: "--clobber", path: `/repos/REPO/releases/assets/\d+`},
	{noun: "pr", verbs: "merge close", needs: "-d --delete-branch", path: `/repos/REPO/git/refs/heads/BRANCH`},
	{noun: "secret", verbs: "delete remove", path: `.*/secrets/NAME`},
	{noun: "variable", verbs: "delete remove", path: `.*/variables/NAME`},
	{noun: "run", verbs: "delete", path: `/repos/REPO/actions/runs/NAME`},
	{noun: "cache", verbs: "delete", path: `/repos/REPO/actions/caches(?:/NAME|\?key=NAME)`},
	{noun: "label", verbs: "delete", path: `/repos/REPO/labels/NAME`},
	{noun: "gist", verbs: "delete", path: `/gists/\w+`},
	{noun: "ssh-key", verbs: "delete", path: `/user/keys/NAME`},
	{noun: "gpg-key", verbs: "delete", path: `/user/gpg_keys/\d+`},
	{noun: "codespace", verbs: "delete", path: `/user/codespaces/[^/]+`},
	{noun: "issue", verbs: "delete", mutation: "deleteIssue"},
	{noun: "project", verbs: "delete", mutation: "deleteProjectV2"},
}

func describeGh(l commandLine) (all []Consent) {
	if len(l.operands) < 2 {
		return nil
	}
	noun, verb, name := l.operands[0], l.operands[1], append(l.operands[2:], "")[0]
	if noun == "api" {
		return describeGhAPI(l, verb)
	}
	repo := l.value("-R --repo")
	if noun == "repo" {
		repo = name
	}
	// gh takes NAME, OWNER/NAME, HOST/OWNER/NAME and a URL.
	parts := append([]string{"", ""}, strings.Split(strings.TrimSuffix(repo, ".git"), "/")...)
	parts = parts[len(parts)-3:]
	orAny := func(word string) string { return cmp.Or(l.pattern(word), `[^/]+`) }
	repos := orAny(parts[1]) + "/" + orAny(parts[2])
	if repo == "" {
		repos = l.remoteRepos()
	}
	// A pull request's number or URL does not tell its branch.
	branch := l.pattern(name[strings.LastIndex(name, ":")+1:])
	if strings.Trim(name, "#0123456789") == "" || strings.Contains(name, "://") {
		branch = ".+"
	}
	fill := strings.NewReplacer("REPO", "(?i:"+repos+")", "NAME", orAny(name), "BRANCH", branch)
	for _, row := range ghCommands {
		if row.noun != noun || !among(verb, row.verbs) || row.needs != "" && !l.has(row.needs) {
			continue
		}
		isMeant := matcher(gitHubRoot + fill.Replace(row.path))
		all = append(all, Consent{once: true, covers: func(e Effect) bool {
			return e.request.isGitHubAt(parts[0]) && (e.action == mutationAction+row.mutation || e.isDelete() && isMeant(e.request.pathAndQuery()))
		}})
	}
	return all
}

var remoteURL = lazy.Regexp(`(?m)^\s*url\s*=.*[:/]([^/:\s]+/[^/\s]+?)(?:\.git)?/?\s*$`)

// remoteRepos is a pattern for the repositories among which gh chooses if the command names none.
func (l commandLine) remoteRepos() string {
	const mostLevels = 8
	var config []byte
	for up := 0; up < mostLevels && len(config) == 0; up++ {
		config = l.Read(strings.Repeat("../", up) + ".git/config")
	}
	var repos []string
	for _, found := range remoteURL().FindAllSubmatch(config, -1) {
		repos = append(repos, regexp.QuoteMeta(string(found[1])))
	}
	return strings.Join(repos, "|")
}

func describeGhAPI(l commandLine, endpoint string) []Consent {
	if strings.HasPrefix(endpoint, "https://") {
		return describeURLs(l)
	}
	own := "(?i:" + l.remoteRepos() + ")"
	filled := strings.NewReplacer(`\{owner\}/\{repo\}`, own, `:owner/:repo`, own, `\{owner\}`, `[^/]+`, `\{repo\}`, `[^/]+`, `\{branch\}`, `.+`, `:owner`, `[^/]+`, `:repo`, `[^/]+`)
	pattern := l.pattern(decoded(strings.TrimPrefix(endpoint, "/")))
	isMeant, deletes := matcher(gitHubRoot+"/"+filled.Replace(pattern)), strings.EqualFold(l.value("-X --method"), "DELETE")
	return []Consent{{once: filled.Replace(pattern) != pattern, covers: func(e Effect) bool {
		return e.request.isGitHubAt(l.value("--hostname")) && (deletes && e.isDelete() && isMeant(e.request.pathAndQuery()) || endpoint == "graphql" && l.spellsOut(e))
	}}}
}

// isGitHubAt takes "" for the host that gh is set up for.
func (r *Request) isGitHubAt(host string) bool {
	return isGitHub(r) && (host == "" || strings.EqualFold(host, strings.TrimPrefix(r.site(), "api.")))
}
