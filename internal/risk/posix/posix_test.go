package posix_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/posix"
	"github.com/parcai/parcai/internal/risk/script"
)

func scope() script.Scope {
	return script.Scope{
		Vars: func(name string) (script.Word, bool) {
			value, set := map[string]string{"HOME": "/h", "USER": "me", "SET": "a b"}[name]
			return script.Literal(value), set
		},
		Dir:    script.Literal("/p"),
		Args:   []script.Word{script.Literal("bin/s.sh"), script.Literal("one")},
		Source: func(path string) (string, bool) { return "LIB=lib; return; LIB=no", path == "/p/lib.sh" },
		Exists: func(path string) bool { return !strings.Contains(path, "missing") },
	}
}

// show writes ? for the unknown rest of a word, its empty variables in <>, and its glob in ().
func show(w script.Word) string {
	text := w.Certain()
	if w.Unknown != "" {
		text += "?"
	}
	if len(w.Empty) > 0 {
		text += "<" + strings.Join(w.Empty, ",") + ">"
	}
	if w.Glob != "" {
		text += "(" + w.Glob + ")"
	}
	return text
}

func calls(t *testing.T, walk script.Walker, text string) (all []script.Call) {
	t.Helper()
	if err := walk(text, scope(), func(c script.Call) { all = append(all, c) }); err != nil {
		t.Errorf("%s: %v", text, err)
	}
	return all
}

// removals shows the arguments of each rm, and its folder if that has changed.
func removals(all []script.Call) string {
	var lines []string
	for _, c := range all {
		if c.Program() != "rm" {
			continue
		}
		var words []string
		for _, w := range slices.Concat(c.Argv[1:], c.Vanished) {
			words = append(words, show(w))
		}
		if dir := show(c.Dir); dir != "/p" {
			words = append(words, "@"+dir)
		}
		lines = append(lines, strings.Join(words, "|"))
	}
	return strings.Join(lines, "; ")
}

func TestHiddenCommandsAreFound(t *testing.T) {
	for _, text := range []string{
		"a `rm x`", `a "$(rm x)"`, "a <(rm x)", "a | rm x", "(rm x)", "{ rm x; } >f", "rm x &", "! rm x",
		"if false; then rm x; fi", "case a in b) rm x;; esac", "case $(rm x) in b) ;; esac", "until a; do rm x; done",
		"for i in; do rm x; done", "select i in a; do rm x; done", "for ((i=0;i<2;i++)); do rm x; done",
		"[[ a && -n $(rm x) ]]", "(( 1 + $(rm x) ))", "let a=$(rm x)", "coproc rm x", "time rm x", "local a=$(rm x)",
		"a=(b $(rm x))", "a[$(rm x)]=1", ": ${SET:-$(rm x)}", ": ${a/b/$(rm x)}", ": ${a:$(rm x)}", ": ${a[$(rm x)]}",
		"cat <<E\n$(rm x)\nE", "a >$(rm x)", "f() { rm x; }", "f() { rm $1; }; f x", "eval 'rm x'", "command eval rm x",
		"trap 'rm x' EXIT", "alias d=rm\nd x", "exit; rm x", `\r'm' x`, "{rm,x}", "c='rm x'; $c", "rm${IFS}x",
		"rm x <<E\nnever closed", "alias eval=echo\neval rm x", `eval "$(a); rm x"`, "declare a[$(rm x)]",
		"a && eval() { :; }; eval rm x", "while a; do f() { rm $1; }; done; f x", "cat <<'E'; rm x\n$(rm y)\nE",
		"if a; then f() { rm $1; }; else f() { :; }; fi; f x",
	} {
		if got := removals(calls(t, posix.Walk, text)); got != "x" {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func TestTargets(t *testing.T) {
	for text, want := range map[string]string{
		`rm "$X/a" $X`:                               "/a<X>|<X>",
		`D="$X/a"; rm "$D"`:                          "/a<X>",
		`X=b rm "$X/a"; rm "$X"`:                     "/a<X>; <X>",
		`rm "${X:?}/a"`:                              "?",
		`set -euo pipefail; rm "$X/a"`:               "?",
		`D=$X/a; : "${X:?}"; rm $D`:                  "?",
		`[ -n "$X" ] && rm "$X/a"; rm $X/b`:          "?; /b<X>",
		`[ -n $X ] && rm "$X/a"`:                     "/a<X>",
		`[[ -d $X ]] || exit; rm "$X/a"`:             "?",
		`if [ -z "$X" ]; then exit 1; fi; rm "$X/a"`: "?",
		`die() { exit; }; [ "$X" ] || die; rm $X/a`:  "?",
		`[ -z "$X" ] && X=b; rm $X/a`:                "b/a",
		`if a; then X=/t/a; else X=/t/b; fi; rm $X`:  "/t/?",
		`case $1 in one) X=a;; *) X=b;; esac; rm $X`: "a",
		`(X=a; cd /); X=b | cd /; rm $X/`:            "/<X>",
		`rm ~ ~me/a ~you ~+ "~" '*'* .[!.]`:          `/h|/h/a|?|/p|~|**(\**)|.[!.](.[^.])`,
		`for i in a b; do rm $i; done`:               "a; b",
		`for i in *.o; do rm "$i" ${i%.o}; done`:     "*.o(*.o)|?",
		`X=a; while b; do rm $X; X=c; done`:          "?",
		`while read -r f; do rm "d/$f"; done`:        "d/?",
		`X=a; f() { local X=b; rm $X; }; f; rm $X`:   "b; a",
		`f() { rm $1; f b; }; f a`:                   "a; ?",
		`f() { rm "$1/"; }; f`:                       "/<1>",
		`f() { rm "$1/"; }`:                          "?",
		`. ./lib.sh; rm $LIB $X/`:                    "lib|/<X>",
		`. ./other.sh; rm $X/`:                       "?",
		`export $(cat .env); rm $X/`:                 "?",
		`trap 'rm $T' EXIT; T=$(mktemp -d)`:          "/tmp/tmp.?",
		`rm /tmp/a.$$ b$RANDOM $(date) {1..99999}`:   "/tmp/a.?|b?|?|?",
		`rm "$(cd "$(dirname "$0")/.." && pwd)/o"`:   "/p/o",
		`cd $X; rm a`:                                "a|@/h<X>",
		`cd "$X"; rm a`:                              "a|@/p<X>",
		`cd missing; rm a`:                           "a",
		`cd missing && rm a`:                         "a|@/p/missing",
		`cd missing || exit; rm a`:                   "a|@/p/missing",
		`set -e; cd missing; rm a`:                   "a|@/p/missing",
		`mkdir -p missing/b; cd missing; rm a`:       "a|@/p/missing",
		`a && cd b && rm c; rm d`:                    "c|@/p/b; d|@/p?",
		`pushd b; rm a; popd; cd /; cd -; rm c`:      "a|@/p/b; c",
		`while a; do cd ..; done; rm b`:              "b|@/?",
	} {
		if got := removals(calls(t, posix.Walk, text)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestZsh(t *testing.T) {
	got := removals(calls(t, posix.WalkZsh, `a=(x y); rm $SET ${=SET} $a ${a[1]} ${(U)SET} $X/`))
	if want := "a b|?|x|y|x|?|/<X>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCall(t *testing.T) {
	all := calls(t, posix.Walk, "A=1; export B=2; up <in | C=3 whoami `rm` >out 2>>log 3>&1")[2:]
	c := all[1]
	_, hasA := c.Vars("A")
	b, _ := c.Vars("B")
	own, _ := c.Vars("C")
	got := fmt.Sprintln(c.Program(), all[2].Program(), c.Upstream.InputFile.Text, hasA, b.Text, own.Text, c.Assigned,
		len(c.Writes), c.Writes[0].Path.Text, c.Writes[0].Append, c.Writes[1].Append, c.Argv[1].Source)
	if want := "whoami rm in false 2 3 [C] 2 out false true `rm`\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFunctionOfOneBranchDoesNotHideTheProgram(t *testing.T) {
	for text, want := range map[string]bool{"rm() { :; }; rm x": true, "a && rm() { :; }; rm x": false} {
		all := calls(t, posix.Walk, text)
		if i := slices.IndexFunc(all, func(c script.Call) bool { return c.Program() == "rm" }); i < 0 || all[i].Function != want {
			t.Errorf("%s: got %+v", text, all)
		}
	}
}

func TestCommandsBeforeAFaultAreReported(t *testing.T) {
	var all []script.Call
	err := posix.Walk("rm a\nif then (", scope(), func(c script.Call) { all = append(all, c) })
	if err == nil || removals(all) != "a" {
		t.Errorf("got %q, %v", removals(all), err)
	}
}

func TestLimits(t *testing.T) {
	for name, text := range map[string]string{
		"size":       strings.Repeat(" ", script.MaxSize+1),
		"calls":      strings.Repeat("a;", script.MaxCalls+1),
		"parser":     strings.Repeat("$(", script.MaxSize/2),
		"arithmetic": "((" + strings.Repeat("(", script.MaxSize/2),
		"nesting":    strings.Repeat("{ ", script.MaxNesting+1) + "a" + strings.Repeat("; }", script.MaxNesting+1),
		"value":      "x=a; for i in {1..99}; do x=$x$x; done",
		"array":      `x=(a); for i in {1..99}; do x+=("${x[@]}"); done`,
		"eval":       `x='eval "$x"'; eval "$x"`,
		"trap":       `x='trap "$x" EXIT'; eval "$x"`,
	} {
		if err := posix.Walk(text, scope(), func(script.Call) {}); !errors.Is(err, script.ErrTooComplex) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if n := len(calls(t, posix.Walk, strings.Repeat("a && ", script.MaxCalls-1)+"a")); n != script.MaxCalls {
		t.Errorf("a long list gave %d calls", n)
	}
}

func FuzzWalk(f *testing.F) {
	for _, seed := range expansions {
		f.Add(seed)
	}
	f.Add(`f() { local a=$1; while read b; do cd $b || return; done; }; case $1 in a) f;& *) [[ -n $a ]];; esac`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, walk := range []script.Walker{posix.Walk, posix.WalkZsh} {
			err := walk(text, scope(), func(c script.Call) {
				for _, w := range append(c.Argv, c.Dir) {
					if w.Known < 0 || w.Known > len(w.Text) {
						t.Errorf("%+v knows more than it has", w)
					}
				}
			})
			if err != nil && strings.Contains(err.Error(), "could not be analysed") {
				t.Error(err)
			}
		}
	})
}

func BenchmarkWalk(b *testing.B) {
	s := scope()
	for b.Loop() {
		_ = posix.Walk(`cd src && grep -rn "a b" --include=*.go . | head -20`, s, func(script.Call) {})
	}
}
