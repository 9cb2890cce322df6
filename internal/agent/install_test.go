package agent

import (
	"slices"
	"strings"
	"testing"
)

func TestGrants(t *testing.T) {
	for name, c := range map[string]struct {
		// files are "PATH=CONTENT" or "PATH->LINK", in the home.
		files      []string
		path, want string
	}{
		"npm, with a sibling package and its own node": {[]string{
			"n/node_modules/.bin/tool->../@v/tool/bin/t.js", "n/node_modules/@v/tool/bin/t.js=#!/usr/bin/env -S node --x\n",
			`n/node_modules/@v/tool/package.json={"optionalDependencies":{"@v/linux":"1","@v/mac":"1","../../../private":"1"}}`,
			`n/node_modules/@v/linux/package.json={"dependencies":{"@v/tool":"1"}}`, "n/node_modules/other/package.json={}",
			"private/package.json={}", "v/20/bin/node=", "v/20/lib/a=", "v/20/etc/npmrc=",
		}, "n/node_modules/.bin v/20/bin", "n/node_modules/.bin n/node_modules/@v/linux n/node_modules/@v/tool v/20/bin v/20/lib"},
		"native":                       {[]string{".local/bin/tool->~/.local/share/tool/versions/1", ".local/share/tool/versions/1="}, ".local/bin", ".local/bin .local/share/tool/versions"},
		"in the home itself":           {[]string{"tool="}, ".", "tool"},
		"among downloads":              {[]string{"Downloads/tool="}, "Downloads", "Downloads/tool"},
		"a link in the project":        {[]string{"src/project/tool->~/a/b/tool", "a/b/tool="}, "src/project", ""},
		"a folder link in the project": {[]string{"src/project/bin->~/a/b", "a/b/tool="}, "src/project/bin", ""},
		"a script in the project":      {[]string{"src/project/tool=#!~/a/b/python\n", "a/b/python="}, "src/project", ""},
		"a link to credentials":        {[]string{"bin/tool->~/.ssh/keys/tool", ".ssh/keys/tool="}, "bin", ""},
		"a package that is the home":   {[]string{"n/node_modules/t/tool=", `n/node_modules/t/package.json={"dependencies":{"h":"1"}}`, "n/node_modules/h->~/", "package.json={}"}, "n/node_modules/t", "n/node_modules/t"},
		"a loop":                       {[]string{"bin/tool->tool"}, "bin", ""},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			for _, file := range c.files {
				file = u.home + "/" + strings.ReplaceAll(file, "~", u.home)
				if path, text, ok := strings.Cut(file, "->"); ok {
					u.link(path, text)
				} else {
					path, content, _ := strings.Cut(file, "=")
					u.write(path, content)
				}
			}
			search := "PATH=" + u.home + "/" + strings.ReplaceAll(c.path, " ", ":"+u.home+"/")
			allow, hosts := Unknown.Grants([]string{search}, u.home, u.project, u.root, "tool")
			slices.Sort(allow)
			if got := strings.ReplaceAll(strings.Join(allow, " "), u.home+"/", ""); got != c.want || hosts != nil {
				t.Errorf("got %q and the hosts %v, want %q", got, hosts, c.want)
			}
		})
	}
}

func TestEveryHostOfAPresetIsARule(t *testing.T) {
	for _, p := range presets {
		if _, hosts := p.Grants(nil, t.TempDir(), "", "/", p.Name); len(hosts) != len(strings.Fields(p.hosts)) {
			t.Errorf("%s has the hosts %v", p.Name, hosts)
		}
	}
}
