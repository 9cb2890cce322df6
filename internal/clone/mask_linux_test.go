package clone

import (
	"strings"
	"testing"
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
			p.is(p.apply(), "")
			p.is(p.host("cat .env sub/.env.local"), first+" PORT=4000 "+first)
			p.masked("cat .env sub/.env.local")
			p.lists("")
			p.undo()
			p.is(p.host("cat .env sub/.env"), first+" PORT=3000 "+first)
			p.masked("cat .env sub/.env.local")
			p.is(p.apply(), "")
			p.is(p.host("cat .env"), first+" PORT=4000")
		}},
		{"a discard brings back fakes", setUp, func(p play) {
			check(p.mask())
			p.run("rm -r .env sub")
			p.discard()
			p.masked("cat .env sub/.env")
			p.undo()
			p.lists("-.env -sub/.env")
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
