package plan

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/plan/toolconf"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const maxNamedVariables = 8

// refusedLoginWords are in lower case.
var refusedLoginWords = []string{
	"e401", "eneedauth", "_401", "error 401", "http 401", "got 401", "code: 401", "error: 401", "401 client error", "unauthorized", "bad credentials",
	"authentication failed", "authentication required", "invalid authentication", "access denied for user", "invalid api key", "wrongpass",
	"invalidclienttokenid", "invalidaccesskeyid", "no token found", "no authentication configured", "user for ",
	"error: 403", "http 403", "status 401", "code 401", "status code 403", "incorrect api key", "invalid_api_key", "invalid x-api-key", "invalid token",
	"invalid_auth", "authenticationerror", "bad auth", "login failed for user", "signaturedoesnotmatch",
}

// NoticeWithheld tells of the withheld credentials that a command's text names. Such a
// command may well succeed with a stand-in, as when it encrypts with it.
func NoticeWithheld(in Input, withheld []string) []problem.Notice {
	named := slices.DeleteFunc(slices.Clone(withheld), func(name string) bool {
		return isHandle(name) || isProxySetting(name) || !usesVariable(in.Command, name)
	})
	if len(named) == 0 {
		return nil
	}
	return []problem.Notice{withheldNotice(named)}
}

// usesVariable reports a name in a command's text that is not only assigned to.
func usesVariable(command, name string) bool {
	return hasWord(command, name) && (!strings.Contains(command, name+"=") || strings.Contains(command, "$"+name))
}

func withheldNotice(names []string) problem.Notice {
	names = names[:min(len(names), maxNamedVariables)]
	first := shellWord(names[0])
	if _, isTarget := targetHandles[names[0]]; isTarget {
		return problem.Notice{
			Message: first + " is withheld, since it leads to a service that acts outside the sandbox",
			Hint:    "if it names a network address, or a file that you --allow, pass --env " + first + "; else " + escalationHint,
		}
	}
	if isHandle(names[0]) {
		return problem.Notice{Message: first + " is withheld, since it leads to a service of the host's", Hint: escalationHint}
	}
	notice := problem.Notice{
		Message: first + " is withheld, since it looks like a credential: the command does not get its value",
		Hint:    "pass --env " + first + " to give it the real value, or --env " + first + "= for an empty one",
	}
	if len(names) > 1 {
		notice.Message = "these are withheld, since they look like credentials: " + termsafe.Line(strings.Join(names, ", "))
		notice.Hint = "pass --env NAME to give the command one's real value, as in --env " + first
	}
	return notice
}

// withheldThat returns those of the withheld variables that match, the credentials first.
func (e explainer) withheldThat(match func(name string) bool) []string {
	names := slices.DeleteFunc(slices.Clone(e.withheldNames), func(name string) bool { return isProxySetting(name) || name == statedir.Variable || !match(name) })
	if credentials := slices.DeleteFunc(slices.Clone(names), isHandle); len(credentials) > 0 {
		return credentials
	}
	return names
}

// shownStandIn explains output that has a stand-in in it.
func (e explainer) shownStandIn(output string) problem.Notice {
	if !strings.Contains(output, toolconf.Withheld) {
		return problem.Notice{}
	}
	names := e.withheldThat(func(name string) bool {
		return hasWord(output, hostLabel(name, strings.ToUpper, "_")) || strings.Contains(output, standInHost(name))
	})
	if len(names) > 0 {
		return withheldNotice(names)
	}
	return problem.Notice{
		Message: toolconf.Withheld + " stands for a credential that was taken out of your settings",
		Hint:    "give the tool that setting on its command line or with --env; else " + escalationHint,
	}
}

// withheld explains output that names a withheld variable, or tells of a refused login.
func (e explainer) withheld(output string) problem.Notice {
	if names := e.withheldThat(func(name string) bool { return hasWord(output, name) }); len(names) > 0 {
		return withheldNotice(names)
	}
	lower := errorLine(strings.ToLower(output))
	if !lower.says(refusedLoginWords...) {
		return problem.Notice{}
	}
	sources := e.withheldThat(func(name string) bool { return !isHandle(name) })
	sources = slices.Concat(e.in.settings(e.host).hadLogin, sources[:min(len(sources), maxNamedVariables)])
	var causes, hints []string
	if len(sources) > 0 {
		causes = append(causes, "the sandbox lacks the credentials in "+termsafe.Line(strings.Join(sources, ", ")))
		hints = append(hints, "--env NAME passes a variable, also one that a settings file refers to; else "+escalationHint)
	}
	if fakes := e.suspectFakes(lower); fakes.Message != "" {
		causes, hints = append(causes, fakes.Message), append(hints, fakes.Hint)
	}
	if causes == nil {
		return problem.Notice{}
	}
	return problem.Notice{Message: "a login may have failed because " + strings.Join(causes, ", or because "), Hint: strings.Join(hints, "; ")}
}

// hasWord reports whether text has a name that is not just part of a longer one.
func hasWord(text, name string) bool {
	inName := func(at int) bool {
		return at >= 0 && at < len(text) && (text[at] == '_' || '0' <= text[at] && text[at] <= '9' || 'a' <= text[at]|0x20 && text[at]|0x20 <= 'z')
	}
	for from := 0; name != ""; from++ {
		at := strings.Index(text[from:], name)
		if at < 0 {
			break
		}
		from += at
		if !inName(from-1) && !inName(from+len(name)) {
			return true
		}
	}
	return false
}
