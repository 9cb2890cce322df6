package posix_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/risk/posix"
	"github.com/parcai/parcai/internal/testkit"
)

// In these scripts, P stands for a printf that shows each argument.
var expansions = []string{
	`P a\ b "a\b\$\"" 'a\b' $'a\tb\x41\'%s' "" a""b \\ $"a" a=b:c`,
	`P $SET "$SET" x$SET"y" $X "$X" $X""`,
	`P {a,b}{1..3} {a} {} a{,b} {01..03} "{a,b}" \{a,b} {~,b}/x {a,$SET}`,
	`x=~/a:~/b; P ~ ~/a a~ "$x" a=~/b --a=~/b ~"a" \~`,
	`P ${X:-a b} "${X:-a b}" ${X:-"a b"} "${X:-'a'}" ${X:-~} ${SET:+c} "${X:+c}" ${X-d} ${Y:=e} $Y`,
	`x=; P "${x-a}" "${x:-a}" "${x+a}" "${x:+a}"`,
	`x=/a/b.c.d; P ${x%.*} ${x%%.*} ${x#*/} "${x##*/}" ${x%"*"} ${#x} ${x:1:3} ${x: -2} ${x:1:-1} ${x^^}`,
	`x=abab; P ${x/a/c} ${x//a} ${x/#a/c} ${x/%b/c} ${x//[!a]/-} ${x/b*/}`,
	`set -- a "b c" ""; P "$@" $@ "$*" "x$@y" $# "${@:2}"; shift; P "$1"; set --; P a "$@" "$*"`,
	`a=(x "y z"); a+=(w); a[0]=v; P "${a[@]}" ${a[*]} $a "${a[1]}" ${a[-1]} ${#a[@]} "${a[@]:1:1}" "${a[@]/#/-}"`,
	`IFS=': '; x='a::b : c :'; P $x; IFS=; P $x; unset IFS; P $x`,
	`x=' a '; P b${x}c ""$x; x+=d; P "$x"`,
	`P $(echo a  b) "$(dirname /a/b/)" $(dirname a) $(dirname /) $(basename /a/b.c .c) "$(cd /; pwd)"`,
	"P \"$(cat <<E\n$SET \\$ \\\" 'a'\nE\n)\" \"$(cat <<-'E'\n\t$SET \\$\n\tE\n)\"",
	"P `echo \\`echo a\\`` a\\\nb \"a\\\nb\"",
	`x=a; f() { local x=b y=$x; P $x $y "$@"; }; f 1 "2 3"; x=c P $x; export z=$SET; P "$z"`,
	`for i in a $SET; do x=$x$i; done; eval "y=$x"; P $y`,
	`for i in a b c; do [ $i = b ] && break; x=$i; done; P $x $i`,
}

func TestExpansionAgreesWithBash(t *testing.T) {
	bash := testkit.Need(t, "bash")
	for _, text := range expansions {
		text = strings.ReplaceAll(text, "P ", "printf '[%s]' ")
		command := exec.Command(bash, "-c", text)
		command.Dir, command.Env = t.TempDir(), []string{"HOME=/h", "SET=a b"}
		want, err := command.Output()
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		got := ""
		for _, c := range calls(t, posix.Walk, text) {
			if c.Program() == "printf" {
				for _, w := range c.Argv[2:] {
					got += "[" + w.Text + "]"
				}
			}
		}
		if got != string(want) {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}
