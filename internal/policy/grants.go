package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Grants is what a project's file asks for that needs the user's trust.
type Grants struct {
	File string
	// Digest changes with the grants' meaning, including where their links lead,
	// and not with their order or spelling. It is "" when there are none.
	Digest string
	// Lines says each grant in words that are safe to print.
	Lines []string
}

// Grants returns the project's widening keys.
func (l *Layers) Grants() Grants {
	project := &l.project
	words := map[string]string{} // by meaning
	describePaths(words, "read", project.allow)
	describePaths(words, "read and change", project.rw)
	describeEndpoints(words, project.sockets.paths, project.devices.paths)
	project.secrets.describe(words)
	for _, rule := range project.commands {
		rule.describe(words)
	}
	variables := map[string]string{}
	for _, entry := range project.env {
		name, _, _ := strings.Cut(entry, "=")
		variables[name] = entry
	}
	for name, entry := range variables {
		line := "pass your variable " + termsafe.Name(name)
		if entry != name {
			line = "set " + termsafe.Name(entry)
		}
		words[fmt.Sprintf("variable %q", entry)] = line
	}
	if project.settlesUnasked() {
		words["when done "+project.onExit.String()] = project.onExit.String() + " each command's changes without asking"
	}
	for _, rule := range project.network.allowlist {
		if l.asksAboutAll() != nil {
			words["unasked host "+rule.String()] = "connect to " + rule.String() + " without asking"
		}
		if isGuarded(rule) {
			words["host "+rule.String()] = "connect to " + rule.String() + ", also when the network is filtered"
		}
	}
	if l.askLoosens() {
		words["unlisted hosts"] = "ask about hosts that another file's allowlist would refuse"
	}
	grants := Grants{File: project.file}
	if len(words) == 0 {
		return grants
	}
	digest := sha256.New()
	for _, meaning := range slices.Sorted(maps.Keys(words)) {
		fmt.Fprintln(digest, meaning)
		grants.Lines = append(grants.Lines, words[meaning])
	}
	grants.Digest = hex.EncodeToString(digest.Sum(nil))
	return grants
}

func describePaths(words map[string]string, verb string, paths []Path) {
	for _, path := range paths {
		meaning, line := describePath(verb, path)
		words[meaning] = line
	}
}

func describePath(verb string, path Path) (meaning, line string) {
	resolved := hostpath.Real(path.Path)
	line = verb + " " + termsafe.Name(resolved)
	if resolved != path.Path {
		line += " (through the link " + termsafe.Name(path.Path) + ")"
	}
	return fmt.Sprintf("path %s %q", verb, resolved), line
}

func (r commandRule) describe(words map[string]string) {
	own := map[string]string{}
	describePaths(own, "read", r.allow)
	describePaths(own, "read and change", r.rw)
	for _, host := range r.hosts {
		own["host "+host.String()] = "connect to " + host.String()
	}
	if r.action == "allow" {
		own["allow"] = "run without a question"
	}
	for meaning, line := range own {
		words[fmt.Sprintf("command %q %s", []string(r.match), meaning)] = "let `" + termsafe.Line(r.match.String()) + "` " + line
	}
}

func (l *layer) settlesUnasked() bool { return l.onExit != nil && *l.onExit != Stage }

// widens reports whether withholdGrants would drop anything.
func (l *layer) widens() bool {
	return len(l.allow)+len(l.rw)+len(l.env)+len(l.sockets.paths)+len(l.devices.paths) > 0 || l.settlesUnasked() || l.secrets.widens() || slices.ContainsFunc(l.commands, commandRule.widens)
}

// withholdGrants drops what Grants lists, but for the hosts: see resolveNetwork.
func (l *layer) withholdGrants() {
	l.allow, l.rw, l.env, l.sockets.paths, l.devices.paths = nil, nil, nil, nil, nil
	l.secrets.withholdGrants()
	var kept []commandRule
	for _, rule := range l.commands {
		if rule.restricts() {
			kept = append(kept, commandRule{match: rule.match, action: rule.action})
		}
	}
	l.commands = kept
	if l.settlesUnasked() {
		l.onExit = nil
	}
}
