package policy

import (
	"fmt"
	"testing"
)

func TestWhoDecidesOnMasking(t *testing.T) {
	const off, auto, all, unmask = `{"secrets": false}`, `{"secrets": "auto"}`, `{"secrets": true}`, `{"unmask": [" A "]}`
	for _, test := range []struct {
		admin, user, project string
		trusted              bool
		want                 string
	}{
		{want: "auto []"},
		{user: off, want: "off []"},
		{admin: off, want: "off []"},
		{admin: auto, user: off, want: "auto []"},
		{user: off, project: auto, want: "auto []"},
		{project: off, want: "auto [] untrusted"},
		{project: off, trusted: true, want: "off []"},
		{user: all, project: off, trusted: true, want: "all []"},
		{user: off, project: `{"secrets": ["keys"]}`, want: "all []"},
		{project: unmask, want: "auto [] untrusted"},
		{user: `{"unmask": ["B", "A"]}`, project: unmask, trusted: true, want: "auto [A B]"},
		{admin: `{"secrets": true, "unmask": ["B"]}`, user: unmask, want: "all [B]"},
		{user: `{"unmask": [{"name": "A", "project": "~/../app"}, {"Name": "B", "project": "/elsewhere"}]}`, want: "auto [A]"},
	} {
		p, err := resolve(sources(t, test.admin, test.user, test.project), Flags{}, test.trusted)
		must(t, err)
		got := fmt.Sprint(map[[2]bool]string{{}: "off", {true}: "all", {false, true}: "auto"}[[2]bool{p.Secrets, p.AutoSecrets}], " ", p.Unmask)
		if p.AwaitsTrust {
			got += " untrusted"
		}
		if got != test.want || p.Filtered() != p.Secrets {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
