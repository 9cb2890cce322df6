package gate

import (
	"fmt"
	"testing"
)

func TestLiteral(t *testing.T) {
	for script, want := range map[string]string{
		`a b`: `[["a" "b"]]`,
		`cd 'x y' && a --b="c d" '' "" 2>&1 | e >/dev/null; f # why`: `[["cd" "x y"] ["a" "--b=c d" "" ""] ["e"] ["f"]]`,
		`a '$b' "*"`: `[["a" "$b" "*"]]`,
	} {
		if got := fmt.Sprintf("%q", Literal(script)); got != want {
			t.Errorf("%s: got %s", script, got)
		}
	}
	for _, script := range []string{
		"", "A=b a", "A=b", "a $b", `a "$b"`, "a $(b)", "a `b`", `a "x$(b)"`, "a <(b)", "a $((1))", `a $'\n'`, "a *", "a ?", "a [b]", "a {b,c}", "a ~", "a =b", `a\ b`,
		"a > f", "a >> f", "a < f", "a &> f", "a >&f", "a 3>&1", "a {f}>/dev/null", "a <<< b", "a <<E\nb\nE", ">/dev/null", "a &", "(a)", "{ a; }", "a() { b; }; a",
		"if a; then b; fi", "a; b $c", "a | b > f", "a '", "a\rb", "export A=b", "time a",
	} {
		if got := Literal(script); got != nil {
			t.Errorf("%q: got %q", script, got)
		}
	}
}
