package rules

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/posix"
	"github.com/parcai/parcai/internal/risk/script"
)

var harms = map[script.Harm]string{
	script.Delete: "delete", script.Overwrite: "overwrite", script.Reassign: "reassign", script.Format: "format",
	script.DiscardEdits: "edits", script.DiscardUntracked: "untracked", script.DiscardHistory: "history",
	script.Remote: "remote", script.Opaque: "opaque",
}

// trace follows a command into all that it runs, and notes each effect in a line.
type trace struct {
	t           *testing.T
	lines, does []string
}

func follow(t *testing.T, text string) *trace {
	t.Helper()
	tr := &trace{t: t}
	tr.script(text, script.Inner{})
	return tr
}

func (tr *trace) script(text string, from script.Inner) {
	scope := script.Scope{Vars: func(string) (script.Word, bool) { return script.Word{}, false }, Dir: script.Literal("/p"), Args: from.Args}
	if err := posix.Walk(text, scope, func(call script.Call) { tr.call(call, from) }); err != nil {
		tr.t.Errorf("%s: %v", text, err)
	}
}

func (tr *trace) call(call script.Call, from script.Inner) {
	for _, effect := range Effects(call) {
		line := harms[effect.Harm]
		for _, target := range effect.Targets {
			line += " " + under(from.Dir, under(effect.Dir, target)).Text + when(target.Unknown != "", "?")
		}
		line += when(effect.Recursive || from.Below, " -r") + when(effect.Partial || from.Partial, " some") +
			when(effect.Ignored, " ignored") + when(effect.WholeTree, " tree") + when(from.Elsewhere != "", " @"+from.Elsewhere)
		tr.lines, tr.does = append(tr.lines, line), append(tr.does, effect.Does)
	}
	for _, inner := range Inner(call) {
		inner.Partial, inner.Below = inner.Partial || from.Partial, inner.Below || from.Below
		if inner.Elsewhere == "" {
			inner.Elsewhere = from.Elsewhere
		}
		switch {
		case inner.Script != nil:
			tr.script(inner.Script.Text, inner)
		case inner.File != nil:
			tr.lines = append(tr.lines, "file "+inner.File.Text)
		default:
			next := call
			next.Argv = inner.Argv
			tr.call(next, inner)
		}
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// expect reads lines of the form "COMMAND => EFFECTS".
func expect(t *testing.T, table string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(table)) {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " =>")
		want = strings.TrimSpace(want)
		if got := strings.Join(follow(t, command).lines, "; "); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", command, got, want)
		}
	}
}

// expectAll reads commands, parted by lines or by " · ", that have the same effects.
func expectAll(t *testing.T, want, commands string) {
	t.Helper()
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimSpace(commands), " · ", "\n")) {
		expect(t, strings.TrimSpace(line)+" => "+want)
	}
}

func words(texts ...string) script.Call {
	return script.Call{Dialect: script.Bash, Argv: literals(texts)}
}

func TestFunctionsAndWindowsBuiltinsAreLeftAlone(t *testing.T) {
	call := words("rm", "x")
	for dialect, want := range map[script.Dialect]int{script.Bash: 1, script.CMD: 1, script.PowerShell: 0} {
		if call.Dialect = dialect; len(Effects(call)) != want {
			t.Errorf("%s: got %v", dialect, Effects(call))
		}
	}
	if call.Dialect, call.Function = script.Bash, true; Effects(call) != nil {
		t.Error("a function was taken for the program")
	}
}

func TestAnyArgumentsGiveWellFormedResults(t *testing.T) {
	programs := slices.AppendSeq(slices.Collect(maps.Keys(effectRules())), maps.Keys(innerRules()))
	programs = append(programs, "echo", "printf", "cat", "grep", "ls", "git", "git", "git", "xargs", "find")
	slices.Sort(programs)
	pieces := append(strings.Fields(`- -- --= --- -c -e -f -I -i -m -S -n -R -C -X -0 -d -exec -delete --delete --force + ; {} ::: :
		= a=b of= alias.x=! x . / * :/ %s % \ ' $ $$ ( ) run exec push clean checkout submodule foreach worktree remove rm sync
		compose DELETE DROP WHERE tag h:p bash /dev/sda --remove-files`), "", " ", "\xff", "-\xff")
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() script.Call {
		call := words(programs[random.IntN(len(programs))])
		for range random.IntN(6) {
			word := script.Literal(pieces[random.IntN(len(pieces))])
			if random.IntN(8) == 0 {
				word.Unknown, word.Known = "it is a test", random.IntN(len(word.Text)+1)
			}
			call.Argv = append(call.Argv, word)
		}
		return call
	}
	for range 50_000 {
		call := pick()
		if random.IntN(2) == 0 {
			call.Upstream = new(pick())
		}
		before := slices.Clone(call.Argv)
		var made []script.Word
		for _, effect := range Effects(call) {
			if placeless := effect.Harm == script.Remote || effect.Harm == script.Opaque; placeless != (len(effect.Targets) == 0) {
				t.Fatalf("%v: %+v", call.Argv, effect)
			}
			made = append(made, effect.Targets...)
		}
		for _, inner := range Inner(call) {
			if len(when(len(inner.Argv) > 0, "a")+when(inner.Script != nil, "s")+when(inner.File != nil, "f")) != 1 {
				t.Fatalf("%v: %+v", call.Argv, inner)
			}
			if made = append(made, inner.Argv...); inner.Script != nil {
				made = append(made, *inner.Script)
			}
		}
		if slices.ContainsFunc(made, func(word script.Word) bool { return word.Known > len(word.Text) }) {
			t.Fatalf("%v: more is known than there is in %v", call.Argv, made)
		}
		if !slices.EqualFunc(before, call.Argv, func(a, b script.Word) bool { return a.Text == b.Text && a.Glob == b.Glob }) {
			t.Fatalf("%v was changed to %v", before, call.Argv)
		}
	}
}

func BenchmarkHarmless(b *testing.B) {
	for _, call := range []script.Call{words("ls", "-la"), words("git", "status"), words("npm", "test")} {
		b.Run(call.Program(), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Effects(call)
				Inner(call)
			}
		})
	}
}

func literals(texts []string) []script.Word {
	words := make([]script.Word, len(texts))
	for i, text := range texts {
		words[i] = script.Literal(text)
	}
	return words
}
