package clone

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/testkit"
)

// outsideFiles makes a real folder and fills the private home. Scripts reach them as ../real and ../state/home.
const outsideFiles = "mkdir -p ../real/a/b; echo r >../real/a/b/r; echo h >../state/home/h; mkdir d; echo 1 >d/f; echo 1 >g"

func (p play) real(name string) []string { return []string{filepath.Join(p.top, "real", name)} }

func (p play) guard(options CheckpointOptions) uint64 {
	options.Automatic = true
	return must(p.Checkpoint(options)).Step.ID
}

// onHost runs a command that writes real files.
func (p play) onHost(script string) {
	started := time.Now()
	p.host(script)
	check(p.NoteRealWrites(started))
}

func (p play) hasNothingToUndo() {
	p.t.Helper()
	if step := must(p.Undo(UndoOptions{})).Step; step != nil {
		p.t.Fatalf("left: %+v", step)
	}
}

func TestAutomaticCheckpoints(t *testing.T) {
	destroy := func(p play) uint64 {
		p.run("echo 2 >d/.envrc")
		step := p.guard(CheckpointOptions{Clone: p.abs("d"), Home: []string{"."}, Real: p.real("a/b/r")})
		p.run("rm -r d")
		p.onHost("rm -r ../real/a ../state/home/h")
		return step
	}
	allIsBack := func(p play) {
		p.is(p.host("cat d/f ../real/a/b/r ../state/home/h"), "1 r h")
		p.is(p.run("cat d/f d/.envrc"), "1 2")
		p.lists("+d/.envrc?")
		p.hasNothingToUndo()
	}
	playAll(t, []scenario{
		{"with an apply", outsideFiles, func(p play) {
			must(p.Apply(ApplyOptions{Automatic: true, After: destroy(p)}))
			p.is(p.host("ls"), "g")
			p.undo()
			allIsBack(p)
		}},
		{"with a discard", outsideFiles, func(p play) {
			must(p.Discard(DiscardOptions{Automatic: true, After: destroy(p)}))
			p.undo()
			allIsBack(p)
		}},
		{"a later host edit stops both", outsideFiles, func(p play) {
			must(p.Apply(ApplyOptions{Automatic: true, After: destroy(p)}))
			p.host("mkdir -p ../real/a/b; echo later >../real/a/b/r")
			_, err := p.Undo(UndoOptions{})
			p.refuses(err, "nothing was undone: the host has since changed")
			p.is(p.host("ls"), "g")
			must(p.Undo(UndoOptions{Force: true}))
			allIsBack(p)
		}},
		{"in a new folder", outsideFiles, func(p play) {
			p.run("mkdir -p n/m; echo x >n/m/x; echo y >n/y; echo 2 >g")
			step := p.guard(CheckpointOptions{Clone: p.abs("n/m/x")})
			p.run("rm n/m/x; echo z >n/z")
			p.is(fmt.Sprint(must(p.DropIfUnchanged(step))), "false")
			p.undo()
			p.lists("~g +n/m/x +n/y +n/z")
		}},
		{"missing paths", outsideFiles, func(p play) {
			p.run("mkdir n; echo x >n/x")
			long := fmt.Sprintf("%0300d", 0)
			step := p.guard(CheckpointOptions{Clone: p.abs("no/such", "n/x/y", "n/"+long), Home: []string{"no/such", "h/x"}, Real: append(p.real("no/such/path"), p.real(long)...)})
			p.run("rm -f no/such; echo 2 >g")
			p.is(fmt.Sprint(must(p.DropIfUnchanged(step))), "true")
			p.hasNothingToUndo()
		}},
		{"dropped only when nothing changed", outsideFiles, func(p play) {
			p.run("echo 2 >d/new")
			for _, c := range []struct {
				change  func()
				dropped bool
			}{
				{func() { p.run("echo 2 >g") }, !p.busy},
				{func() { p.run("echo 3 >d/new") }, false},
				{func() { p.run("rm d/new") }, false},
				{func() { p.run("rm d/f") }, false},
				{func() { p.host("echo i >../state/home/h") }, false},
				{func() { p.host("rm ../real/a/b/r") }, false},
			} {
				step := p.guard(CheckpointOptions{Clone: p.abs("d"), Home: []string{"."}, Real: p.real("a")})
				c.change()
				p.is(fmt.Sprint(must(p.DropIfUnchanged(step))), fmt.Sprint(c.dropped))
			}
			own := must(p.Checkpoint(CheckpointOptions{Clone: p.abs("nothing")})).Step.ID
			p.is(fmt.Sprint(must(p.DropIfUnchanged(own))), "false")
		}},
		{"incremental across others", outsideFiles + "; for i in $(seq 200); do echo $i >../real/a/$i; done", func(p play) {
			first := p.guard(CheckpointOptions{Real: p.real(".")})
			for i := range 40 {
				p.guard(CheckpointOptions{Clone: p.abs("d"), Real: p.real(fmt.Sprint("a/", i))})
			}
			p.host("echo changed >../real/a/b/r")
			second := p.guard(CheckpointOptions{Real: p.real(".")})
			p.is(p.host(fmt.Sprintf("for s in %s %s; do find $s -name 'file-*' -links +1 | wc -l; done", p.history.Dir(first), p.history.Dir(second))), "200 200")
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
			p.guard(CheckpointOptions{Real: []string{p.project}})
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

func BenchmarkSmallCheckpointBeside50000StagedFiles(b *testing.B) {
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
				for b.Loop() {
					must(s.DropIfUnchanged(must(s.Checkpoint(CheckpointOptions{Clone: s.abs(target), Automatic: true})).Step.ID))
				}
			})
		}
		s.remove()
	}
}
