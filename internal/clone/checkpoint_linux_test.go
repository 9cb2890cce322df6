package clone

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/testkit"
)

// outsideFiles makes a real folder and fills the private home. Scripts reach them as ../real and ../state/home.
const outsideFiles = "mkdir -p ../real/a/b; echo r >../real/a/b/r; echo h >../state/home/h; mkdir d; echo 1 >d/f; echo 1 >g"

func (p play) real(name string) []string { return []string{filepath.Join(p.top, "real", name)} }

// guarded runs a command that may destroy what lies outside the clone, and calls atEnd where `exec --apply` applies.
func (p play) guarded(scope history.Scope, inClone, onHost string, atEnd func()) (step uint64) {
	p.t.Helper()
	guard := must(p.Guard(scope, "a command"))
	activity := p.begin(func(view string) {
		p.shell(view, inClone)
		p.host(onHost)
	})
	activity.Guard = guard
	p.finish(activity, atEnd)
	return activity.Step
}

// onHost runs a command that writes the real project.
func (p play) onHost(script string) {
	activity := &history.Activity{Label: script, Apart: true, Guard: must(p.Guard(history.Scope{Real: []string{p.project}}, script))}
	p.Enter(activity)
	p.host(script)
	p.finish(activity, nil)
}

func (p play) hasNothingToUndo() {
	p.t.Helper()
	if step := must(p.Undo(UndoOptions{})).Step; step != nil {
		p.t.Fatalf("left: %+v", step)
	}
}

func TestGuardedCommands(t *testing.T) {
	destroy := func(p play, atEnd func()) {
		p.run("echo 2 >d/.envrc")
		p.guarded(history.Scope{Home: []string{"."}, Real: p.real("a/b/r")}, "rm -r d", "rm -r ../real/a ../state/home/h", atEnd)
	}
	allIsBack := func(p play) {
		p.is(p.host("cat d/f ../real/a/b/r ../state/home/h"), "1 r h")
		p.is(p.run("cat d/f d/.envrc"), "1 2")
		p.lists("+d/.envrc?")
		p.undo()
		p.lists("")
		p.hasNothingToUndo()
	}
	playAll(t, []scenario{
		{"staged", outsideFiles, func(p play) {
			destroy(p, nil)
			p.undo()
			allIsBack(p)
		}},
		{"with an apply", outsideFiles, func(p play) {
			destroy(p, p.applyAtEnd)
			p.is(p.host("ls"), "g")
			p.undo()
			allIsBack(p)
		}},
		{"with a discard", outsideFiles, func(p play) {
			destroy(p, func() { must(p.Discard(DiscardOptions{Automatic: true})) })
			p.undo()
			p.lists("-d/f")
			p.undo()
			allIsBack(p)
		}},
		{"a later host edit stops both", outsideFiles, func(p play) {
			destroy(p, p.applyAtEnd)
			p.host("mkdir -p ../real/a/b; echo later >../real/a/b/r")
			_, err := p.Undo(UndoOptions{})
			p.refuses(err, "nothing was undone: the host has since changed")
			p.is(p.host("ls"), "g")
			must(p.Undo(UndoOptions{Force: true}))
			allIsBack(p)
		}},
		{"a checkpoint in a new folder", outsideFiles, func(p play) {
			p.run("mkdir -p n/m; echo x >n/m/x; echo y >n/y; echo 2 >g")
			must(p.Checkpoint(history.Scope{Clone: p.abs("n/m/x")}, ""))
			p.run("rm n/m/x; echo z >n/z")
			p.undo()
			p.lists("~g +n/m/x +n/y +n/z")
		}},
		{"missing paths", outsideFiles, func(p play) {
			scope := history.Scope{Home: []string{"no/such", "h/x"}, Real: append(p.real("no/such/path"), p.real(fmt.Sprintf("%0300d", 0))...)}
			p.guarded(scope, "rm -f no/such", ":", nil)
			p.hasNothingToUndo()
		}},
		{"a step only when something changed", outsideFiles, func(p play) {
			for _, c := range [][3]string{
				{"cat g", "echo 2 >../real/unguarded", "false"},
				{"echo 3 >d/new", ":", "true"},
				{"rm d/new", ":", "true"},
				{"rm d/f", ":", "true"},
				{":", "echo i >../state/home/h", "true"},
				{":", "rm ../real/a/b/r", "true"},
			} {
				p.is(fmt.Sprint(p.guarded(history.Scope{Home: []string{"."}, Real: p.real("a")}, c[0], c[1], nil) != 0), c[2])
			}
		}},
		{"a file is stored once", outsideFiles + "; for i in $(seq 50); do head -c 9000 /dev/urandom >../real/a/$i; done", func(p play) {
			const copies = "find ../state/timeline -type f -printf '%s\\n' | awk '{n += $1} END {print int(n / 400000)}'"
			for i := range 5 {
				p.guarded(history.Scope{Real: p.real(".")}, ":", fmt.Sprint("echo ", i, " >../real/a/b/r"), nil)
				p.guarded(history.Scope{Real: p.real(fmt.Sprint("a/", i))}, ":", ":", nil)
			}
			p.is(p.host(copies), "1")
		}},
	})
}

func TestUndoOfGitOnTheHost(t *testing.T) {
	testkit.Need(t, "git")
	const (
		repository = "git init -q --template=; echo 1 >f; git add .; git commit -qm first; echo 2 >f; git commit -qam second; echo 3 >f"
		state      = "git fsck --no-dangling; git log --format=%s; git status --short --branch; git for-each-ref; cat f"
	)
	var scenarios []scenario
	for name, c := range map[string]struct{ before, command string }{
		"commit":             {":", "git commit -qam third"},
		"commit when packed": {"git gc -q", "git commit -qam third"},
		"reset":              {":", "git reset -q --hard HEAD~"},
		"branch and gc":      {":", "git checkout -qb side; git commit -qam third; git gc -q"},
	} {
		scenarios = append(scenarios, scenario{name, repository + "; " + c.before, func(p play) {
			want := p.host(state)
			p.onHost(c.command)
			if p.host("touch -d 2001-01-01 .git/index; "+state) == want {
				p.t.Fatal("the command changed nothing")
			}
			p.undo()
			p.is(p.host(state), want)
			p.is(p.run(state), want)
			p.lists("")
		}})
	}
	playAll(t, scenarios)
}

func TestCheckReal(t *testing.T) {
	p := play{newSession(variant{}), t}
	defer p.remove()
	p.host("mkdir -p ok big closed/sub; echo 1 >ok/f; mkfifo ok/pipe; ln -s ../big ok/link; truncate -s 2G big/f; echo 1 >unreadable; chmod 0 unreadable closed/sub")
	if err := history.CheckReal(p.abs("ok", "ok/link/f", "no/such", "ok/f/x")); err != nil {
		t.Error(err)
	}
	p.refuses(history.CheckReal(p.abs("ok", "big")), "big is too large")
	p.refuses(history.CheckReal([]string{"/"}), "too large")
	p.refuses(history.CheckReal(p.abs("unreadable")), "permission denied")
	p.refuses(history.CheckReal(p.abs("closed")), "permission denied")
}

func BenchmarkSmallStepBeside50000StagedFiles(b *testing.B) {
	for _, kind := range []Kind{Overlay, Copy} {
		s := newSession(variant{kind: kind})
		s.start()
		s.command(func(view string) {
			for i := range 50_000 {
				folder := fmt.Sprintf("%s/modules/%d", view, i/100)
				if i%100 == 0 {
					check(os.MkdirAll(folder, 0o755))
				}
				check(os.WriteFile(fmt.Sprint(folder, "/", i), []byte("x"), 0o644))
			}
			check(os.WriteFile(view+"/small", []byte("x"), 0o644))
		})
		for _, target := range []string{"small", "modules/0/0"} {
			b.Run(fmt.Sprint(kind, "/", target), func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					s.command(func(view string) { check(os.WriteFile(view+"/"+target, fmt.Append(nil, i), 0o644)) })
				}
			})
		}
		s.remove()
	}
}
