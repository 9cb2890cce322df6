package policy

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// script splits at ; and spaces. A leading ! makes a command not plain, and ? is an unknown program.
func script(text string) Flags {
	f := Flags{Complete: true}
	for line := range strings.SplitSeq(text, ";") {
		line, odd := strings.CutPrefix(strings.TrimSpace(line), "!")
		argv := strings.Fields(line)
		f.Commands = append(f.Commands, Command{Program: strings.Trim(path.Base(argv[0]), "?"), Argv: argv, Plain: !odd})
	}
	return f
}

func TestPatterns(t *testing.T) {
	for _, test := range []struct {
		pattern, command string
		covers, catches  bool
	}{
		{"git push", "git push origin", true, true},
		{"git push", "git -C x --no-pager push", false, true},
		{"git push", "/usr/bin/git push", false, true},
		{"git push", "GIT.exe push", false, true},
		{"git push", "!git push", false, true},
		{"git push", "git stash push", false, false},
		{"git push", "git --git-dir=x log push", false, false},
		{"git push", "git pushy", false, false},
		{"git push", "git", false, false},
		{"git push --force", "git push origin main --force", false, true},
		{"git push --force", "git push origin main", false, false},
		{"cargo publish", "cargo +nightly publish", false, true},
		{"aws * delete-*", "aws s3api delete-bucket", true, true},
		{"aws * delete-*", "aws s3api --region r delete-bucket", false, true},
		{"npm run *", "npm run", false, false},
		{"a x*y*y", "a xy", false, false},
		{"a x*y*y", "a x/y/y", true, true},
		{"sh tools/*", "sh tools/../../x", false, true},
		{"./build", "build", false, true},
		{"*", "?", false, false},
	} {
		p, c := pattern(strings.Fields(test.pattern)), script(test.command).Commands[0]
		if p.covers(c) != test.covers || p.catches(c) != test.catches {
			t.Errorf("%+v: got %v, %v", test, p.covers(c), p.catches(c))
		}
	}
}

func TestAGrantHoldsOnlyForEveryCommand(t *testing.T) {
	s := sources(t, `{"network": {"allowlist": ["admin.test"]}}`, `{"network": {"allowlist": ["user.test"]}, "commands": [
		{"match": "make", "action": "allow", "rw": ["~/out", "~/cache"], "hosts": ["a.test"]},
		{"match": ["go", "build"], "rw": ["~/cache"]}, {"match": "make deploy", "action": "ask"}]}`, "")
	const nothing = "false  [user.test]"
	for text, want := range map[string]string{
		"make": "true /home/out /home/cache [user.test a.test]", "cd x; make; make all": "true /home/out /home/cache [user.test a.test]",
		"make deploy": "false /home/out /home/cache [user.test a.test]", "make; go build": "false /home/cache [user.test]",
		"make; curl": nothing, "!make": nothing, "!cd x; make": nothing, "./cd; make": nothing, "./make": nothing, "cd x": nothing,
	} {
		f := script(text)
		p, err := resolve(s, f, false)
		must(t, err)
		if got := fmt.Sprint(p.Allowed, " ", pathsOf(s, p.RW), " ", p.Allowlists[1].Rules); got != want || len(p.Allowlists[0].Rules) != 1 {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
		f.Complete = false
		if p, _ = resolve(s, f, false); p.Allowed || len(p.RW) > 0 {
			t.Errorf("%s: granted without a whole parse", text)
		}
	}
}

func TestTheGravestRestriction(t *testing.T) {
	s := sources(t, `{"commands": [{"match": "git push", "action": "ask"}]}`,
		`{"commands": [{"match": "git", "action": "allow"}, {"match": "rm", "action": "ask"}]}`,
		`{"commands": [{"match": "git push -f", "action": "deny"}]}`)
	for text, want := range map[string]Restriction{
		"git log":           {},
		"ls; git push":      {Match: "git push", File: s.AdminFile, Admin: true},
		"rm x; git push -f": {Deny: true, Match: "git push -f", File: s.Project + "/" + ProjectFile},
		"rm x":              {Match: "rm", File: s.UserFile},
		"rm x; ? push":      {Match: "git push", File: s.AdminFile, Admin: true, Doubtful: true},
	} {
		f := script(text)
		p, err := resolve(s, f, false)
		must(t, err)
		if got, found := p.Restriction(f.Commands, true); got != want || found != (want.Match != "") || p.Allowed == found {
			t.Errorf("%s: got %+v, allowed %v", text, got, p.Allowed)
		}
		if got, _ := p.Restriction(append(f.Commands, Command{}), true); got != want {
			t.Errorf("%s, with an assignment: got %+v", text, got)
		}
		if _, found := p.Restriction(f.Commands, false); !found {
			t.Errorf("%s: no doubt without a whole parse", text)
		}
	}
}

func TestAProjectsRulesWidenOnlyWithTrust(t *testing.T) {
	s := sources(t, "", "", `{"commands": [{"match": "make", "action": "allow", "allow": ["/data"], "hosts": ["a.test"]}, {"match": "rm", "action": "deny"}]}`)
	layers, err := Load(s)
	must(t, err)
	want := []string{"let `make` run without a question", "let `make` connect to a.test", "let `make` read /data"}
	if got := layers.Grants().Lines; !slices.Equal(got, want) || !layers.HasCommands() {
		t.Errorf("got %q", got)
	}
	for _, trusted := range []bool{false, true} {
		if p, _ := layers.Resolve(script("make"), trusted); p.Allowed != trusted || (len(p.Allow) > 0) != trusted || p.AwaitsTrust == trusted {
			t.Errorf("trusted %v: %+v", trusted, p)
		}
	}
	s.Project += "/src"
	p, err := resolve(s, script("make"), true)
	if r, _ := p.Restriction(script("rm").Commands, true); err != nil || p.Allowed || len(p.Allow) > 0 || !r.Deny {
		t.Errorf("enclosed: %+v, %v", p, err)
	}
}

func TestRefusedRules(t *testing.T) {
	for rule, want := range map[string]string{
		`"rm"`: "expected an object", `{"action": "ask"}`: `needs a "match"`, `{"match": " ", "action": "ask"}`: `needs a "match"`,
		`{"match": "a | b", "action": "deny"}`: "shell syntax", `{"match": ["git push"], "action": "deny"}`: "more than a program",
		`{"match": "a", "action": "no"}`: "allow, ask, deny", `{"match": "a", "deny": []}`: "unknown key",
		`{"match": "a", "action": "deny", "rw": ["/x"]}`: "both denies", `{"match": "a", "hosts": ["localhost"]}`: "needs a port",
	} {
		_, err := Load(sources(t, "", "", `{"commands": [`+rule+`]}`))
		wantError(t, rule, err, want)
	}
	if layers, err := Load(sources(t, "", "", `{"commands": {}}`)); err != nil || layers.HasCommands() {
		t.Errorf("an empty object: %v", err)
	}
}

func TestWhichListsCanBeAskedPast(t *testing.T) {
	const ask, list, both = `{"network": {"ask": true}}`, `{"network": {"allowlist": ["a.test"]}}`, `{"network": {"ask": true, "allowlist": ["a.test"]}}`
	for _, test := range []struct{ admin, user, project, untrusted, trusted string }{
		{"", ask, "", "config.json[]?", ""},
		{"", "", ask, ".parcai.json[]?", ""},
		{"", "", both, ".parcai.json[a.test]?", ""},
		{both, list, "", "policy.json[a.test] config.json[a.test]?", ""},
		{"", both, list, "config.json[a.test]? .parcai.json[a.test]?", ""},
		{"", list, ask, "config.json[a.test]", "config.json[a.test]?"},
		{"", ask, list, ".parcai.json[a.test]? config.json[]?", ".parcai.json[a.test]?"},
	} {
		layers, err := Load(sources(t, test.admin, test.user, test.project))
		must(t, err)
		needsTrust := test.trusted != ""
		if !needsTrust {
			test.trusted = test.untrusted
		}
		for trusted, want := range map[bool]string{false: test.untrusted, true: test.trusted} {
			p, err := layers.Resolve(Flags{}, trusted)
			must(t, err)
			var words []string
			for _, list := range p.Allowlists {
				word := fmt.Sprint(filepath.Base(list.From), fmt.Sprint(list.Rules))
				if slices.Contains(p.Askable, list.From) {
					word += "?"
				}
				words = append(words, word)
			}
			if got := strings.Join(words, " "); got != want || !p.AskHosts || !p.Filtered() || p.AwaitsTrust != (needsTrust && !trusted) ||
				(layers.Grants().Digest != "") != needsTrust || len(p.FirmAllowlists()) != len(words)-strings.Count(want, "?") {
				t.Errorf("%+v, trusted %v: got %q, %+v", test, trusted, got, p)
			}
		}
	}
}

func TestReviewAcrossLayers(t *testing.T) {
	const admin = `"base_url": "http://a", "model": "a", "api_key_file": "/key"`
	for _, test := range []struct {
		admin, user string
		want        Review
	}{
		{admin + `, "enabled": true`, `"enabled": false, "base_url": "http://u", "model": "u", "api_key_env": "U"`, Review{true, true, "http://a", "a", "", "/key"}},
		{admin, `"enabled": true, "model": " u "`, Review{true, false, "http://a", "u", "", "/key"}},
		{admin, `"enabled": true, "base_url": "http://u"`, Review{true, false, "http://u", "a", "", ""}},
		{admin, `"enabled": true, "api_key_env": "U"`, Review{true, false, "http://a", "a", "U", ""}},
	} {
		p, err := resolve(sources(t, `{"review": {`+test.admin+`}}`, `{"review": {`+test.user+`}}`, ""), Flags{}, false)
		if err != nil || p.Review != test.want {
			t.Errorf("%+v: got %+v, %v", test, p.Review, err)
		}
	}
}

func TestForbiddenFlags(t *testing.T) {
	const forbid, permit = `{"escalate": false, "in_place": false}`, `{"escalate": true, "in_place": true}`
	for _, f := range []Flags{{Escalate: true}, {Mode: InPlace}} {
		for file, s := range map[string]Sources{
			"policy.json": sources(t, forbid, permit, permit), "config.json": sources(t, permit, forbid, permit), ProjectFile: sources(t, permit, permit, forbid),
		} {
			_, err := resolve(s, f, false)
			if wantError(t, file, err, file); !errors.Is(err, ErrForbidden) {
				t.Errorf("%s: got %v", file, err)
			}
		}
		_, err := resolve(sources(t, permit, "", ""), f, false)
		must(t, err)
	}
}

func TestTheAdministratorsLimitsHold(t *testing.T) {
	const loose = `{"secrets": false, "deny": [], "network": {"blocklist": [], "ask": true}, "commands": [{"match": "make", "rw": ["/x"], "hosts": ["a.test"]}]}`
	for admin, holds := range map[string]func(Policy) bool{
		`{"deny": ["/x"]}`:                       func(p Policy) bool { return len(p.Deny) == 1 },
		`{"secrets": true}`:                      func(p Policy) bool { return p.Secrets },
		`{"network": false}`:                     func(p Policy) bool { return p.NoNetwork },
		`{"network": {"blocklist": ["a.test"]}}`: func(p Policy) bool { return len(p.Blocklists) == 1 },
		`{"network": {"allowlist": ["b.test"]}}`: func(p Policy) bool { return fmt.Sprint(p.FirmAllowlists()[0].Rules) == "[b.test]" },
	} {
		if p, err := resolve(sources(t, admin, loose, loose), script("make"), true); err != nil || !holds(p) || !p.EscalationNeedsPerson {
			t.Errorf("%s: got %+v, %v", admin, p, err)
		}
		if p, _ := resolve(sources(t, `{"network": {"blocklist": []}}`, admin, ""), Flags{}, true); p.EscalationNeedsPerson {
			t.Errorf("the user's %s counts as the administrator's", admin)
		}
	}
}
