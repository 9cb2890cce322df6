package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Fake is what a command has in place of a secret.
type Fake struct {
	Name, Value string
	// Hosts get the real value. Without any, Why says why not, and Target may name the host that it is for.
	Hosts       []hostrule.Rule
	Why, Target string
	// Bindable says that another host is all that it may lack.
	Bindable bool
	// Swapped says that the real value was sent while the command ran.
	Swapped bool
	// MissedAt is a host toward which it could not be swapped meanwhile, and Distrusted says that the client refused the CA.
	MissedAt   hostrule.Rule
	Distrusted bool
}

func (in Input) fakesThat(match func(Fake) bool) (found []Fake) {
	if in.Fakes == nil {
		return nil
	}
	for _, fake := range in.Fakes() {
		if !fake.Swapped && match(fake) && !slices.ContainsFunc(found, func(other Fake) bool { return other.Name == fake.Name }) {
			found = append(found, fake)
		}
	}
	return found
}

var urlHost = lazy.Regexp(`https?://(?:[^/@\s]*@)?([A-Za-z0-9.-]+(?::\d+)?)`)

// hostsIn lists the hosts of the URLs in a text, with any ports.
func hostsIn(text string) (hosts []hostrule.Rule) {
	for _, match := range urlHost().FindAllStringSubmatch(text, maxNamedVariables) {
		if host, err := hostrule.Parse(match[1]); err == nil {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

func (f Fake) reaches(host hostrule.Rule) bool {
	return slices.ContainsFunc(f.Hosts, func(rule hostrule.Rule) bool { return rule.Matches(host.Host, cmp.Or(host.Port, 443)) })
}

// NoticeFakes tells of the fakes that a command's text uses where they cannot be swapped.
// Such a command may well succeed, as curl does with a 401.
func NoticeFakes(in Input) []problem.Notice {
	if !strings.Contains(in.Command, "$") {
		return nil
	}
	hosts := hostsIn(in.Command)
	used := in.fakesThat(func(f Fake) bool {
		return usesVariable(in.Command, f.Name) && (len(f.Hosts) == 0 || len(hosts) > 0 && !slices.ContainsFunc(hosts, f.reaches))
	})
	if len(used) == 0 {
		return nil
	}
	return []problem.Notice{in.fakesNotice(used)}
}

// fakes explains output that tells of a refused login, or shows a fake.
func (e explainer) fakes(output string) problem.Notice {
	in, lower := e.in, errorLine(strings.ToLower(output))
	if missed := in.fakesThat(func(f Fake) bool { return f.Distrusted }); len(missed) > 0 {
		return in.distrustNotice(missed)
	}
	if shown := in.fakesThat(func(f Fake) bool { return showsValue(output, f.Value) }); len(shown) > 0 {
		return in.fakesNotice(shown)
	}
	if keys := in.fakesThat(func(f Fake) bool { return strings.HasPrefix(f.Name, "RAILS_") }); len(keys) > 0 && lower.says("messageencryptor::invalidmessage") {
		return in.fakesNotice(keys)
	}
	if !lower.says(refusedLoginWords...) {
		return problem.Notice{}
	}
	for _, suspect := range []func(Fake) bool{
		func(f Fake) bool { return f.MissedAt.Host != "" },
		func(f Fake) bool { return usesVariable(in.Command, f.Name) || hasWord(output, f.Name) },
		func(f Fake) bool { return f.Target != "" && strings.Contains(string(lower)+in.Command, f.Target) },
	} {
		if found := in.fakesThat(suspect); len(found) > 0 {
			return in.fakesNotice(found)
		}
	}
	return problem.Notice{}
}

// suspectFakes is a guess at the fakes behind a refused login.
func (e explainer) suspectFakes(lower errorLine) problem.Notice {
	in := e.in
	// Where a real value was sent, it is the likelier one to have been refused.
	if in.Fakes == nil || slices.ContainsFunc(in.Fakes(), func(f Fake) bool { return f.Swapped }) {
		return problem.Notice{}
	}
	var found []Fake
	switch {
	case !lower.says(refusedByDatabaseWords...):
		found = in.fakesThat(func(f Fake) bool { return len(f.Hosts) == 0 && f.Target == "" })
		if len(found) == 0 {
			found = in.fakesThat(func(Fake) bool { return true })
		}
	case lower.says(localServerWords...) && !in.Policy.Secrets:
		// The password of another server is not to blame, and that of a local one is real.
		found = in.fakesThat(func(f Fake) bool { return f.mayBePassword() && f.Target == "" })
	default:
		found = in.fakesThat(Fake.mayBePassword)
	}
	if len(found) == 0 {
		return problem.Notice{}
	}
	return in.fakesNotice(found)
}

func (f Fake) mayBePassword() bool {
	return len(f.Hosts) == 0 && (f.Target != "" || errorLine(strings.ToLower(f.Name)).says("pass", "pwd"))
}

var localServerWords = []string{"localhost", "127.0.0.1", "on socket"}

var refusedByDatabaseWords = []string{"password authentication failed", "access denied for user", "wrongpass", "bad auth", "database server", "login failed for user"}

// showsValue also finds the end of a value behind stars, as servers quote a key.
func showsValue(output, value string) bool {
	const shortest, tail = 8, 4
	return len(value) >= shortest && (strings.Contains(output, value) || strings.Contains(output, "**"+value[len(value)-tail:]))
}

func (in Input) fakesNotice(fakes []Fake) problem.Notice {
	first := fakes[0]
	name, host := shellWord(first.Name), "HOST"
	if first.MissedAt.Host != "" {
		host = shellWord(first.MissedAt.String())
	} else if hosts := hostsIn(in.Command); len(hosts) == 1 {
		host = shellWord(hosts[0].String())
	}
	var notice problem.Notice
	switch {
	case len(fakes) > 1:
		name, notice.Message = "NAME", "these are fakes in the sandbox: "+namesOf(fakes)
	case len(first.Hosts) > 0:
		notice.Message = name + " is a fake in the sandbox, which becomes real only over HTTPS toward " + hostWords(first.Hosts)
	default:
		notice.Message = name + " is a fake in the sandbox: " + first.Why
	}
	notice.Message, notice.Hint = termsafe.Line(notice.Message), in.UnmaskHint(name)
	if slices.ContainsFunc(fakes, func(f Fake) bool { return f.Bindable }) {
		notice.Hint = "to have it swapped toward an HTTPS host, run `parcaictl secrets bind " + name + " " + host + "` on the host; " + notice.Hint
	}
	return notice
}

func (in Input) distrustNotice(fakes []Fake) problem.Notice {
	name := "NAME"
	if len(fakes) == 1 {
		name = shellWord(fakes[0].Name)
	}
	return problem.Notice{
		Message: termsafe.Line("a client of " + fakes[0].MissedAt.Host + " did not accept parcai's certificate, which is needed to swap " + namesOf(fakes)),
		Hint:    "have it trust the file that SSL_CERT_FILE names; else " + in.UnmaskHint(name),
	}
}

func namesOf(fakes []Fake) string {
	var names []string
	for _, fake := range fakes[:min(len(fakes), maxNamedVariables)] {
		names = append(names, fake.Name)
	}
	return strings.Join(names, ", ")
}

// UnmaskHint says how a command gets the real value of a secret, whose name is quoted for a shell.
func (in Input) UnmaskHint(name string) string {
	if file := in.Policy.MaskingForcedBy; file != "" {
		return "only " + termsafe.Name(file) + " can unmask it"
	}
	return "`parcaictl secrets unmask " + name + "` gives this project's commands the real value"
}
