package clone

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/testkit"
)

// meddler is a layer that lets a test act just before a file of the view is replaced.
type meddler struct {
	layer.Layer
	before func(name string)
}

func (m meddler) Temporary(name string) (*nofollow.Dir, string) {
	m.before(name)
	return m.Layer.Temporary(name)
}

// meddle runs a script once, when the clone is about to replace a path.
func (p play) meddle(name, dir, script string) {
	a, done := p.areas[0], false
	a.layer = meddler{a.layer, func(replaced string) {
		if replaced == name && !done {
			done = true
			p.shell(dir, script)
		}
	}}
	p.t.Cleanup(func() {
		if !done {
			p.t.Errorf("%s was never replaced", name)
		}
	})
}

func playLive(t *testing.T, scenarios []scenario) {
	for _, sc := range scenarios {
		for name, v := range map[string]variant{"overlay": {Overlay, true, false}, "copy": {Copy, true, false}, "blind": {Copy, true, true}} {
			t.Run(sc.name+"/"+name, func(t *testing.T) { sc.play(t, v) })
		}
	}
}

func TestAGitFolderFollowsTheHostAsASecondGitWould(t *testing.T) {
	testkit.Need(t, "git")
	const (
		repository = "git init -q -b main --template=; echo 1 >f; echo 1 >g; git add .; git commit -qm first"
		// takeOver makes an overlay hold the git folder.
		takeOver = "touch .git/x; rm .git/x"
		commitG  = "echo 2 >g; git commit -qam host"
		outcome  = "git fsck --no-dangling; git log --format=%s; git show HEAD:f HEAD:g; git status --short; find .git -name '*.lock'"
	)
	playLive(t, []scenario{
		{"git holds the index", repository, func(p play) {
			p.run(takeOver + "; echo 2 >f; cp -p .git/index .git/index.lock; GIT_INDEX_FILE=.git/index.lock git add f")
			p.host(commitG)
			p.run("mv .git/index.lock .git/index; git commit -qm clone")
			p.is(p.apply(), "")
			p.is(p.host(outcome), "clone host first 2 2")
		}},
		{"the host commits during git's first write", repository, func(p play) {
			agent := p.begin(func(view string) {
				p.shell(view, "echo 2 >f; cp -p .git/index .git/index.lock")
				p.host(commitG)
			})
			p.finish(agent, nil)
			p.run("GIT_INDEX_FILE=.git/index.lock git add f; mv .git/index.lock .git/index; git commit -qm clone")
			p.is(p.apply(), "")
			p.is(p.host(outcome), "clone host first 2 2")
		}},
		{"the host commits as a scan begins", repository, func(p play) {
			a := p.areas[0]
			s := &scanner{area: a}
			p.host(commitG)
			it := &item{path: ".git/refs/heads/main", host: a.host.Version(".git/refs/heads/main").Stamp}
			s.suspectAfter = it.host.ChangeTime + 1 // The clock that stamps files lags.
			if !p.blind && !s.mayHaveMissed(it) {
				p.t.Error("the host's new branch passes for the base")
			}
		}},
		{"it comes back when git is done", repository, func(p play) {
			p.run(takeOver + "; touch .git/index.lock")
			p.host(commitG)
			p.is(p.run("git log --format=%s; rm .git/index.lock"), "first")
			p.is(p.run(outcome), "host first 1 2")
		}},
		{"git is locked out meanwhile", repository, func(p play) {
			p.run(takeOver)
			p.host(commitG)
			p.meddle(".git/refs/heads/main", p.viewOf(p.areas[0]), "for f in index HEAD refs/heads/main; do test -L .git/$f.lock; done; cmp .git/index "+p.project+"/.git/index")
			p.is(p.run(outcome), "host first 1 2")
		}},
		{"the host commits again meanwhile", repository, func(p play) {
			p.run(takeOver)
			p.host(commitG)
			first := p.host("cat .git/refs/heads/main")
			p.meddle(".git/index", p.project, "echo 3 >g; git commit -qam again")
			var seen string
			a := p.areas[0]
			a.layer = meddler{a.layer, func(name string) {
				if name == ".git/index" {
					seen = string(a.view.ReadSmall(".git/refs/heads/main")[:40])
				}
			}}
			p.run("true")
			p.is(p.run(outcome), "again host first 1 3")
			p.is(seen, first) // The first commit had arrived whole when the second was brought.
		}},
		{"the host is in the middle of a commit", repository, func(p play) {
			p.run(takeOver)
			p.config.midway = time.Hour
			p.host("cp .git/index ../old; " + commitG + "; mv .git/index .git/index.lock; mv ../old .git/index")
			p.is(p.run("git log --format=%s"), "first")
			p.host("mv .git/index.lock .git/index")
			p.is(p.run(outcome), "host first 1 2")
		}},
		{"a crash leaves no lock", repository, func(p play) {
			p.run(takeOver + "; echo 2 >f; git add f; ln -s " + viewLockText + " .git/index.lock")
			p.crash()
			p.start()
			p.is(p.run("git commit -qm clone; "+outcome), "clone first 2 1")
		}},
	})
}

func TestAWriteThatSlipsInIsKept(t *testing.T) {
	saves := map[string]string{"renamed": "echo mine >new; mv new f", "appended": "echo mine >>f", "opened": ""}
	var scenarios []scenario
	for name, script := range saves {
		scenarios = append(scenarios, scenario{name, "echo 1 >f", func(p play) {
			p.run("echo 2 >f")
			a := p.areas[0]
			view, w := p.viewOf(a), &write{path: "f", from: a.own.Version("f").Stamp, yields: true}
			if script == "" {
				defer must(os.OpenFile(filepath.Join(view, "f"), os.O_WRONLY, 0)).Close()
			}
			want := p.shell(view, script+"\ncat f")
			dir, temporary := a.layer.Temporary("f")
			check(dir.Create(temporary, 0o644))
			p.refuses(a.replace(w, dir, temporary), nofollow.ErrChanged.Error())
			check(dir.Unlink(temporary))
			p.refuses(a.remove(w), nofollow.ErrChanged.Error())
			p.is(p.shell(view, "ls -A; cat f"), "f "+want)
		}})
	}
	playLive(t, scenarios)
}
