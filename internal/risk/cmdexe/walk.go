// Package cmdexe finds the commands in a CMD line or batch file, and runs none of them.
//
// It reads carets, quotes, & && || and |, blocks, redirections, if, for, labels and
// comments. It expands %X% with substrings and substitution, %1 and %~dp0, and the
// variables of loops; an unset variable is empty, as in a batch file. !X! is expanded
// after setlocal enables that, and is unknown before. It follows set, cd, pushd, popd
// and call. It does not follow goto: every line is read once, and what a jump may
// have skipped or a branch has changed is unknown. So are the values of set /a,
// set /p, for /f and for /l.
package cmdexe

import (
	"errors"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules/winword"
)

// What reading costs, against copying one byte.
const (
	byteCost = 8
	stepCost = 256
)

type walker struct {
	*winword.State
	lines    []string
	labels   map[string]int // the line after each
	active   map[string]bool
	marks    []mark
	declared [256]bool // the letters that loops use
	loops    map[byte]script.Word
	// skippable are the variables set since a goto, which the next label makes unknown.
	skippable []string
	// local are those that an endlocal may restore.
	local        []string
	depth, forks int
	// returned says that the subroutine being followed has ended.
	returned, jumped, delayed, argsUnknown bool
}

// Walk is a script.Walker.
func Walk(text string, scope script.Scope, visit func(script.Call)) error {
	if len(text) > script.MaxSize {
		return script.ErrTooComplex
	}
	if strings.Contains(text, fence) {
		return errors.New("the script holds a NUL byte, as text saved as UTF-16 does")
	}
	w := walker{State: winword.NewState(scope, visit), labels: map[string]int{}, active: map[string]bool{}, loops: map[byte]script.Word{}}
	w.lines = strings.Split(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r", ""), "\n")
	for i, line := range w.lines {
		if name := labelName(line); strings.HasPrefix(name, ":") && w.labels[name] == 0 {
			w.labels[name] = i + 1
		}
	}
	w.run(&parser{lines: w.lines, expand: w.percents}, false)
	return w.Err
}

func labelName(line string) string {
	name, _ := field(line, delimiters, false)
	return strings.ToLower(name)
}

func (w *walker) run(p *parser, subroutine bool) {
	for w.Err == nil && (!subroutine || !w.returned) && p.load() && w.Spend(byteCost*len(p.rest)) {
		n := p.statement()
		p.eat("")
		if p.rest != "" && !p.eat(")") {
			p.fail("the end of the line")
		}
		w.exec(n, nil)
		if w.Err == nil {
			w.Err = p.err
		}
	}
}

// exec returns the call of a simple command.
func (w *walker) exec(n *node, upstream *script.Call) (last *script.Call) {
	defer func() { w.depth-- }()
	// One level of the text is up to four of the tree.
	w.depth++
	if w.depth > 4*script.MaxNesting {
		w.Err = script.ErrTooComplex
	}
	if !w.Spend(stepCost + byteCost*len(n.text)) {
		return nil
	}
	switch n.kind {
	case simple:
		return w.simple(w.late(n.text), n.redirects, upstream)
	case label:
		if !strings.HasPrefix(n.text, ":") {
			w.land()
		}
	case sequence:
		for _, kid := range n.kids {
			last = w.exec(kid, upstream)
		}
	case maybe:
		w.fork(func() { w.exec(n.kids[0], nil) })
	case pipe:
		for _, kid := range n.kids {
			w.fork(func() { upstream = w.exec(kid, upstream) })
		}
	case loop:
		w.loop(n)
	}
	return last
}

func (w *walker) fork(walk func()) {
	w.forks++
	w.Maybe(walk)
	w.forks--
}

// land forgets what depends on the way that a label was reached.
func (w *walker) land() {
	for _, name := range w.skippable {
		w.Set("env:"+name, script.Unknown("%"+name+"%", "it depends on a goto"))
	}
	w.skippable = nil
	// Past the end of the main part, a label starts a subroutine.
	w.argsUnknown = w.argsUnknown || w.returned
}

func (w *walker) loop(n *node) {
	mode, root := "", "."
	for _, option := range n.options {
		if strings.HasPrefix(option, "/") {
			mode += strings.ToLower(option[1:])
		} else {
			root = option
		}
	}
	set, letters := w.late(n.text), 1
	var values script.Call
	switch {
	case strings.ContainsAny(mode, "fl"):
		if len(set) > 2 && strings.ContainsAny(set[:1], "'`") {
			w.fork(func() { w.again(set[1 : len(set)-1]) })
		}
		if strings.Contains(strings.ToLower(root), "tokens") {
			letters = 9
		}
		values.Argv = []script.Word{script.Unknown("%"+string(rune(n.letter)), "it is read when the loop runs")}
	case strings.Contains(mode, "r"):
		below := script.Unknown("%"+string(rune(n.letter)), "it is found when the loop runs")
		values.Argv = []script.Word{winword.Concat(w.unquoted(w.late(root), false), script.Literal(`\`), below)}
	default:
		w.split(&values, set, delimiters, false)
	}
	var added []byte
	for i := range letters {
		if _, outer := w.loops[n.letter+byte(i)]; !outer {
			added = append(added, n.letter+byte(i))
		}
	}
	for _, value := range values.Argv {
		for _, letter := range added {
			w.loops[letter] = value
		}
		w.loops[n.letter] = value
		w.fork(func() { w.exec(n.kids[0], nil) })
	}
	for _, letter := range added {
		delete(w.loops, letter)
	}
}

// again reads text as a command once more, as call and for /f do.
func (w *walker) again(text string) {
	w.run(&parser{lines: []string{text}, expand: w.percents}, false)
}
