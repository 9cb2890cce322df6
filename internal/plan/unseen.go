package plan

import (
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// need is a path of the host's without which a tool says nothing, and acts otherwise.
type need struct{ path, consequence string }

// noticeUnseen tells of what a tool would miss in silence. It shows nothing: the project
// names most of these paths, and a project must not choose what a command sees.
func (b *builder) noticeUnseen(p Plan) {
	all, s := b.in.settings(b.host), p.inside(b.host)
	for _, notice := range all.notices {
		b.notice(notice.Message, notice.Hint)
	}
	for _, file := range all.unusable {
		if tool := file.consequence; hasWord(b.in.Command, tool) {
			b.notice("with sandbox-exec, "+tool+" does not find the settings in "+termsafe.Name(file.path), "put those that matter in the project's own file")
		}
	}
	for _, needs := range [][]need{all.needs, b.neededByGit(), b.neededByEnvFiles()} {
		for _, n := range needs {
			if notice, ok := s.unseen(b.in, b.secrets, n); ok {
				b.notice(notice.Message, notice.Hint)
			}
		}
	}
}

func (s sandbox) unseen(in Input, hidden secrets, n need) (problem.Notice, bool) {
	path, f := s.host.resolve(n.path)
	rule, covered := hidden.covering(path)
	if !f.exists || within(path, in.Project) || covered && !rule.protected() || s.showsHosts(n.path) {
		return problem.Notice{}, false
	}
	notice := problem.Notice{
		Message: termsafe.Name(n.path) + " is not shown in the sandbox, so " + n.consequence,
		Hint:    "pass --allow " + shellWord(n.path) + `, or add it to "allow" in your configuration`,
	}
	switch {
	case covered || !f.isOrdinary() || isMachinery(path):
		notice.Hint = escalationHint
	case in.Policy.Secrets && !f.isDir():
		notice.Hint += "; no secret in it is masked then"
	}
	return notice, true
}

// showsHosts reports that a path leads to the host's file, and not to one of the session's by that name.
func (s sandbox) showsHosts(name string) bool {
	path, f := s.resolve(name)
	m := s.plan.MountAt(path)
	return f.exists && (m.Role != RoleHome && m.Role != RoleTemporary || f.isDir())
}

// neededByGit is what the settings that git reads for itself name outside the project.
func (b *builder) neededByGit() (needs []need) {
	for _, config := range []string{"/etc/gitconfig", b.in.gitLayout(b.host).CommonDir + "/config"} {
		all, _ := gitfile.ParseConfig(b.host.read(config))
		for _, s := range all {
			var n need
			switch base := b.in.Project; {
			case s.IsInclude():
				n = need{b.in.pathFrom(filepath.Dir(config), s.Value), "git goes without the settings in it"}
			case s.Name() == "core.hookspath":
				n = need{b.in.pathFrom(base, s.Value), hooksSkipped}
			case s.Name() == "core.excludesfile", s.Name() == "core.attributesfile":
				n = need{b.in.pathFrom(base, s.Value), "git goes without its " + s.Name()}
			default:
				continue
			}
			needs = append(needs, n)
		}
	}
	return needs
}

// pathFrom reads a path as git does in its settings.
func (in Input) pathFrom(folder, path string) string {
	path = in.expand(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(folder, path)
}

var lostObjectWords = []string{"alternate", "bad object", "unable to read", "could not parse head", "not a valid object", "invalid object", "bad tree"}

// borrowedObjects explains a failure of git in a repository whose objects lie in another.
func (e explainer) borrowedObjects(lower errorLine) problem.Notice {
	if !lower.says(lostObjectWords...) {
		return problem.Notice{}
	}
	const deepest = 6 // as in git
	stores := []string{e.in.gitLayout(e.host).CommonDir + "/objects"}
	for i := 0; i < len(stores) && i < deepest; i++ {
		for line := range strings.Lines(string(e.host.read(stores[i] + "/info/alternates"))) {
			line = strings.TrimSpace(line)
			if line == "" || line[0] == '#' {
				continue
			}
			store := e.in.pathFrom(stores[i], line)
			if notice, ok := e.unseen(e.in, e.secrets, need{store, "git lacks the objects that this repository borrows from it"}); ok {
				notice.Hint += "; or end the borrowing on the host with `git repack -a -d`"
				return notice
			}
			stores = append(stores, store)
		}
	}
	return problem.Notice{}
}
