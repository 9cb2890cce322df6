package clone

import (
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

// Each real value has this in it.
const realMark = "0real0"

func (p play) mask(named ...string) error {
	p.boxes.busy = false
	defer func() { p.boxes.busy = p.busy }()
	return p.Reshape(Shape{Kind: p.kind, Masking: true, SecretFiles: named}, func(string) error { return nil })
}

// masked runs a script that prints secrets, and returns what it printed.
func (p play) masked(script string) string {
	p.t.Helper()
	output := p.run(script)
	if strings.Contains(output+p.diff(), realMark) || !strings.Contains(output, "_TOKEN=") {
		p.t.Fatalf("%s: %s", script, output)
	}
	return output
}

func TestMasking(t *testing.T) {
	const (
		first, second = "A_TOKEN=aaaa1111" + realMark + "bbbb", "B_TOKEN=cccc2222" + realMark + "dddd"
		setUp         = "mkdir sub; echo " + first + " | tee .env sub/.env; echo PORT=3000 >>.env"
	)
	playAll(t, []scenario{
		{"it begins in a used session, and lasts", setUp, func(p play) {
			p.is(p.run("cat sub/.env"), first)
			check(p.mask())
			fakes := p.masked("cat .env sub/.env")
			p.lists("")
			p.stop()
			p.start()
			p.is(p.masked("cat .env sub/.env"), fakes)
			p.lists("")
		}},
		{"the host edits, adds, moves and deletes", setUp, func(p play) {
			check(p.mask())
			p.masked("cat .env")
			p.host("echo " + second + " | tee -a .env new .env.local; mv new sub/.env.test; mv sub moved")
			p.is(p.masked("cat .env .env.local moved/.env*")[:8], "A_TOKEN=")
			p.host("rm .env .env.local; rm -r moved")
			p.is(p.run("ls -A"), "")
			p.lists("")
		}},
		{"apply keeps the real values, and undo shows none", setUp, func(p play) {
			check(p.mask())
			p.run("sed -i s/3000/4000/ .env; mv sub/.env sub/.env.local")
			p.is(p.apply(), "sub/.env")
			p.is(p.host("cat .env sub/.env.local"), first+" PORT=4000 "+first)
			p.masked("cat .env sub/.env.local")
			p.lists("-sub/.env?")
			p.undo()
			p.is(p.host("cat .env sub/.env"), first+" PORT=3000 "+first)
			p.masked("cat .env sub/.env.local")
			p.is(p.apply(), "sub/.env")
			p.is(p.host("cat .env"), first+" PORT=4000")
		}},
		{"a discard brings back fakes", setUp, func(p play) {
			check(p.mask())
			p.run("rm -r .env sub")
			p.discard()
			p.masked("cat .env sub/.env")
			p.undo()
			p.lists("-.env? -sub/.env?")
		}},
		{"real values that only a step has outlast its undo", "echo 1 >f", func(p play) {
			p.run("echo " + first + " >.env; echo 2 >f")
			p.discard()
			check(p.mask())
			p.undo()
			for range 2 {
				p.masked("cat .env")
				p.stop()
				p.start()
				p.redo()
				p.undo()
			}
			p.is(p.host("ls -A "+p.areas[0].scratch.Path()), "")
			must(p.Apply(ApplyOptions{IncludeHeld: true}))
			p.is(p.host("cat .env f"), first+" 2")
		}},
		{"an old fake never replaces a new value", "echo " + first + " >.env", func(p play) {
			check(p.mask())
			p.run("echo PORT=1 >>.env")
			p.host("echo " + second + " >.env")
			p.stop()
			p.start()
			if outcome := must(p.Apply(ApplyOptions{Prefer: CloneSide})); len(outcome.Left) != 1 {
				p.t.Fatalf("got %+v", outcome)
			}
			p.is(p.host("cat .env"), second)
		}},
		{"a link's target and a named file", "echo " + first + " | tee target named; ln -s target .env", func(p play) {
			check(p.mask("named"))
			p.masked("cat .env target named")
			p.lists("")
		}},
		{"a link's target stays masked", "echo " + first + " >target; ln -s target .env", func(p play) {
			check(p.mask())
			p.host("mv target away")
			p.run("true")
			p.host("mv away target; rm .env")
			p.masked("cat target")
			p.stop()
			p.start()
			p.masked("cat target")
		}},
		{"a named folder", "mkdir conf; echo " + first + " >conf/a", func(p play) {
			check(p.mask("conf"))
			p.host("echo " + second + " >conf/b")
			p.masked("cat conf/a conf/b")
		}},
		{"a folder that the host removes leaves no ghost", setUp, func(p play) {
			check(p.mask())
			check(p.Refresh())
			p.host("rm -r sub")
			p.lists("")
		}},
		{"a folder that cannot be searched stops commands", setUp + "; chmod 311 sub", func(p play) {
			check(p.mask())
			if check(p.Refresh()); p.kind == Overlay {
				p.refuses(p.CheckMasks(), "cannot be listed")
			}
			p.host("chmod 755 sub")
			p.masked("cat sub/.env")
			check(p.CheckMasks())
		}},
		{"it does not begin over a staged secret", setUp, func(p play) {
			p.run("echo X=1 >>.env")
			p.refuses(p.mask(), "staged changes")
		}},
		{"a file that cannot be masked is blank", "echo " + first + " >.env; truncate -s 2M .env", func(p play) {
			check(p.mask())
			p.is(p.run(`tr -d '\0' <.env`), "")
			p.refuses(p.CheckMasks(), "cannot mask .env")
		}},
	})
}

func TestMaskingWhatGitTracks(t *testing.T) {
	testkit.Need(t, "git")
	const setUp = "git init -q --template=; echo A_TOKEN=aaaa1111" + realMark + "bbbb >.env; echo 1 >f; git add .; git commit -qm first"
	playAll(t, []scenario{
		{"a commit leaves fakes out, or is held", setUp, func(p play) {
			check(p.mask())
			p.is(p.TakeNotices()[0].Message[:15], "git tracks .env")
			p.run("echo 2 >f; git commit -qam all")
			p.is(p.apply(), "")
			p.run("git update-index --cacheinfo 100644,$(git hash-object -w .env),.env; git commit -qm fakes")
			p.is(p.apply(), ".git")
		}},
		{"diff shows nothing from git's history", setUp, func(p play) {
			check(p.mask())
			p.run("git show :.env >.env; cp .env copy")
			if patch := p.diff(); strings.Contains(patch, realMark) || !strings.Contains(patch, "+A_TOKEN=") {
				p.t.Fatal(patch)
			}
		}},
	})
}
