package plan

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/plan/toolconf"
	"github.com/parcai/parcai/internal/sys/environ"
)

// nowhere can be neither read nor made.
const nowhere = "/dev/null/"

// targetHandles choose what a tool acts on, so without one it would act on something else.
// Each has what its stand-in begins with. Other handles only say that a service is there.
var targetHandles = map[string]string{
	"DOCKER_HOST": "unix://" + nowhere, "CONTAINER_HOST": "unix://" + nowhere, "BUILDKIT_HOST": "unix://" + nowhere,
	"CONTAINERD_ADDRESS": nowhere, "KUBECONFIG": nowhere, "DOCKER_CONTEXT": "",
}

// optionalTokens are sent unasked with public downloads, which a wrong one makes fail.
var optionalTokens = []string{
	"GITHUB_TOKEN", "GH_TOKEN", "GITHUB_API_TOKEN", "GITHUB_PAT", "HOMEBREW_GITHUB_API_TOKEN", "MISE_GITHUB_TOKEN", "AQUA_GITHUB_TOKEN",
	"UV_GITHUB_TOKEN", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "COREPACK_NPM_TOKEN", "YARN_NPM_AUTH_TOKEN", "COMPOSER_AUTH", "DENO_AUTH_TOKENS",
}

var (
	// registryVariable is a tool's setting, which like those in its files loses only the credential.
	registryVariable = lazy.Regexp(`(?i)^(?:GOPROXY$|(?:P?NPM_CONFIG|YARN|COREPACK|PIP|UV|CARGO|MVNW)_.*(?:REGISTR|INDEX|SERVER|MIRROR|LINKS|REPOURL))`)
	urlScheme        = lazy.Regexp(`^(?:jdbc:)?[a-z][a-z0-9+]{0,24}://`)
	notInHostName    = lazy.Regexp(`[^a-z0-9]+`)
)

// PassesReal reports a variable that default masking leaves alone: one that the policy sets or
// passes, unless the administrator forces masking, or a proxy's, which WithProxy replaces.
func (in Input) PassesReal(setting string, ofPolicy bool) bool {
	name, _, _ := strings.Cut(setting, "=")
	wished := in.Policy.MaskingForcedBy == "" && (ofPolicy || slices.Contains(in.Policy.Env, name))
	return !in.Policy.Secrets && (wished || isProxySetting(name))
}

// withholds reports whether the value of one of the caller's variables stays outside.
func (in Input) withholds(name, value string) bool {
	switch {
	case isHandle(name), in.Policy.Filtered() && isProxySetting(name):
		return true
	case strings.HasPrefix(name, "GIT_CONFIG_"):
		return !in.Vetted[name] && in.cleanGitVariable(name, value) != value
	case !in.Policy.Secrets:
		return !in.Vetted[name] && isCredential(name, value)
	}
	// With strict masking, no kind of credential is let through for being needed.
	return !in.Vetted[name] && (isCredential(name, value) || slices.Contains(providerKeys, name) && value != "" || isProxySetting(name) && strings.Contains(value, "@"))
}

// standIn returns what a withheld variable holds in the sandbox, or false if it is unset.
// A program takes an unset variable from .env or from its default, which may be production.
// So the stand-in is a value that fails, and says why.
func (in Input) standIn(name, value string) (string, bool) {
	plain := toolconf.Withheld + "--pass-it-with--env-" + hostLabel(name, strings.ToUpper, "_")
	start, isTarget := targetHandles[name]
	switch {
	case isTarget && value != "":
		return start + toolconf.Withheld + "-" + name, true
	case isHandle(name), isProxySetting(name):
		return "", false
	case strings.HasPrefix(name, "GIT_CONFIG_"):
		return in.cleanGitVariable(name, value), true
	case slices.Contains(optionalTokens, name) && !hasWord(in.Command, name):
		return "", true // No loader of .env replaces an empty variable.
	case registryVariable().MatchString(name) && !isCredentialName(strings.ToUpper(name)):
		return toolconf.Value(name, value), true
	case !urlScheme().MatchString(value):
		return plain, true
	}
	// Still a URL, since many clients take what is none for a name on the local server.
	return urlScheme().FindString(value) + "withheld@" + standInHost(name) + "/0", true
}

func standInHost(name string) string {
	return hostLabel(name, strings.ToLower, "-") + "." + toolconf.Withheld + ".invalid"
}

// hostLabel spells a variable's name so that no shell, URL or header gives it a meaning.
func hostLabel(name string, spell func(string) string, gap string) string {
	return spell(strings.Trim(notInHostName().ReplaceAllString(strings.ToLower(name), gap), gap))
}

// cleanGitVariable takes the settings that git reads from the environment. It dies if one
// of a numbered pair is missing, so a pair that is left out becomes one that means nothing.
func (in Input) cleanGitVariable(name, value string) string {
	number, isKey := strings.CutPrefix(name, "GIT_CONFIG_KEY_")
	number, isValue := strings.CutPrefix(number, "GIT_CONFIG_VALUE_")
	if name == "GIT_CONFIG_PARAMETERS" {
		return toolconf.Value(name, value)
	}
	if !isKey && !isValue {
		return value
	}
	key := environ.Get(in.Environ, "GIT_CONFIG_KEY_"+number)
	s := gitfile.Setting{Key: strings.ToLower(key[strings.LastIndexByte(key, '.')+1:])}
	s.Section, s.Subsection, _ = strings.Cut(key[:max(strings.LastIndexByte(key, '.'), 0)], ".")
	s.Section = strings.ToLower(s.Section)
	s.Value = environ.Get(in.Environ, "GIT_CONFIG_VALUE_"+number)
	var cleaner toolconf.Cleaner
	cleaned, kept := cleaner.Git(s)
	switch {
	case !kept && cleaner.Logins == 0 && s.Section != "credential", isKey && kept && cleaned.Subsection == s.Subsection:
		return value
	case !kept:
		return "parcai." + toolconf.Withheld
	case isKey:
		return cleaned.Name()
	}
	return cleaned.Value
}
