package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/server/internal/review"
)

const (
	withModel = `{"review": {"enabled": true, "base_url": "http://localhost:1/v1", "model": "m"}}`
	allows    = `{"commands": [{"match": "x", "action": "allow"}]}`
	asks      = `{"commands": [{"match": "x", "action": "ask"}]}`
	sends     = `{"commands": [{"match": "x", "action": "host"}]}`
	denies    = `{"commands": [{"match": "x", "action": "deny"}]}`
)

func TestRule(t *testing.T) {
	for name, c := range map[string]struct {
		admin, user     string
		found           risk.Verdict
		declared        Declared
		escalate, blind bool
		want            string
	}{
		"harmless":                               {user: withModel, want: "run"},
		"declared risky":                         {user: withModel, declared: Medium, want: "review entry"},
		"declared harmless":                      {found: risk.Ask, declared: Low, want: "ask person"},
		"a model never clears an ask":            {user: withModel, found: risk.Ask, escalate: true, want: "ask person firm"},
		"allowed":                                {user: allows, found: risk.Ask, want: "review"},
		"allowed, but declared risky":            {user: allows, found: risk.Ask, declared: High, want: "ask person"},
		"allowed, but not to escalate":           {user: allows, escalate: true, want: "ask person firm"},
		"allowed, with review forced":            {admin: withModel, user: allows, found: risk.Review, want: "review entry firm"},
		"the administrator asks":                 {admin: asks, user: allows, want: "ask person firm"},
		"the administrator denies":               {admin: denies, user: allows, want: "ask person denied"},
		"forced review, and graver":              {admin: withModel, found: risk.Ask, want: "ask person firm"},
		"a denial, and unread code":              {user: `{"commands": [{"match": "y", "action": "deny"}]}`, blind: true, want: "ask person"},
		"escalation out of masking":              {user: `{"secrets": true,` + withModel[1:], escalate: true, want: "ask person firm"},
		"the user asks":                          {user: asks, want: "ask person"},
		"escalation past the administrator":      {admin: `{"deny": ["/data"]}`, user: withModel, escalate: true, want: "ask person firm"},
		"a standing rule":                        {user: sends, want: "review firm"},
		"a standing rule, and a grave finding":   {user: sends, found: risk.Ask, want: "ask person firm"},
		"a standing rule, and declared risky":    {user: sends, declared: Medium, want: "ask person firm"},
		"a standing rule past the administrator": {admin: `{"sockets": false}`, user: sends, want: "ask person firm"},
		"a standing rule, with review forced":    {admin: withModel, user: sends, want: "review escalation firm"},
		"a standing rule, and no escalation":     {admin: `{"escalate": false}`, user: sends, want: "run"},
		"escalation by the model":                {user: withModel, escalate: true, want: "review escalation firm"},
	} {
		dir := t.TempDir()
		sources := policy.Sources{AdminFile: filepath.Join(dir, "admin"), UserFile: filepath.Join(dir, "user"), Home: dir}
		for file, text := range map[string]string{sources.AdminFile: c.admin, sources.UserFile: c.user} {
			if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		layers, err := policy.Load(sources)
		if err != nil {
			t.Fatal(err)
		}
		report := risk.Report{Verdict: c.found, Complete: !c.blind, Commands: []risk.Command{{Program: "x", Argv: []string{"x"}, Plain: true}}}
		resolved, err := layers.Resolve(policy.Flags{Commands: PolicyCommands(report.Commands), Complete: true, Escalate: c.escalate, Literal: Literal("x")}, true)
		if err != nil {
			t.Fatal(err)
		}
		r := Rule(Case{Report: report, Policy: resolved, Declared: c.declared, Escalate: c.escalate || resolved.HostRule != ""})
		got := []string{r.Verdict.String(), string(r.Model)}
		for i, set := range []bool{r.Person, r.Firm, r.Denied} {
			if set {
				got = append(got, []string{"person", "firm", "denied"}[i])
			}
		}
		if words := strings.Join(strings.Fields(strings.Join(got, " ")), " "); words != c.want {
			t.Errorf("%s: got %q, want %q", name, words, c.want)
		}
	}
}

func TestAPromptLeadsWithTheConsequence(t *testing.T) {
	ruling := Ruling{Verdict: risk.Ask, Findings: []risk.Finding{{Verdict: risk.Ask, Message: "this deletes /a", Details: []string{"3 files"}, Hint: "set A"}}}
	told := Describe(ruling, Circumstances{Escalate: true, Unsaved: "too large", Review: &review.Answer{Result: review.Unsafe, Reason: "gone"}})
	want := OnHost + "|3 files|the model finds it unsafe: gone|it cannot be undone, as no checkpoint covers all of it: too large"
	if told.Title != "this deletes /a" || told.Hint != "set A" || strings.Join(told.Details, "|") != want {
		t.Errorf("got %+v", told)
	}
}

func TestARuleSeesWhatARecipeSpellsOutAndNoMore(t *testing.T) {
	dir := t.TempDir()
	sources := policy.Sources{UserFile: filepath.Join(dir, "user"), AdminFile: filepath.Join(dir, "admin"), Home: dir}
	if err := os.WriteFile(sources.UserFile, []byte(`{"commands": [{"match": "git push", "action": "deny"}]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	layers, err := policy.Load(sources)
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := layers.Resolve(policy.Flags{}, true)
	if err != nil {
		t.Fatal(err)
	}
	rule := func(indirect bool, argv ...string) Ruling {
		found := risk.Command{Program: "git", Argv: argv, Unsure: 1, Indirect: indirect}
		return Rule(Case{Report: risk.Report{Complete: true, Commands: []risk.Command{found}}, Policy: resolved})
	}
	if !rule(true, "git", "push", "$(x)").Denied || rule(true, "git", "$(x)").Verdict != risk.Run || rule(false, "git", "$(x)").Verdict != risk.Ask {
		t.Error("a push has to be denied, and an unknown word asked about only in the text")
	}
}
