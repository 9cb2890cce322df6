// Package posix finds the commands of a Bash or Zsh script, and runs none of them.
//
// It is an abstract interpreter: it follows variables, the folder and control flow
// as far as the text decides them, and marks the rest as unknown.
package posix

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/parcai/parcai/internal/risk/script"
)

const (
	// maxWork bounds time and memory together. A unit is about one byte handled.
	maxWork = 64 << 20
	// stepWork is the price of one statement, word or variable.
	stepWork = 128
	// maxFrames is more stack than the parser needs for script.MaxNesting.
	maxFrames = 10_000
)

type word = script.Word

// Walk is the script.Walker for Bash. A command is reported before its substitutions.
func Walk(text string, scope script.Scope, visit func(script.Call)) error {
	return walk(script.Bash, text, scope, visit)
}

// WalkZsh is the script.Walker for Zsh.
func WalkZsh(text string, scope script.Scope, visit func(script.Call)) error {
	return walk(script.Zsh, text, scope, visit)
}

type walker struct {
	state
	dialect script.Dialect
	scope   script.Scope
	calls   []*script.Call
	// last is the simple command that ended last.
	last *script.Call
	// text is what is being walked, and file its path if it was sourced.
	text string
	file *word
	// stdin is what the commands being walked inherit.
	stdin input
	// tested says that a failure here does not end the script under `set -e`.
	tested bool
	shell  *shell
	frame  *frame
	loops  []*loop

	declared []*function
	// made are the folders that mkdir was given. After wrote, anything may exist.
	made  []string
	wrote bool
	// reassigned is a variable of the environment that the script has changed, in whatever way.
	reassigned string

	depth, work int
	err         error
}

// tooComplex is the panic that unwinds a walk at a limit.
type tooComplex struct{}

func walk(dialect script.Dialect, text string, scope script.Scope, visit func(script.Call)) error {
	w := &walker{dialect: dialect, scope: scope, shell: &shell{}}
	w.dir, w.args = &w.scope.Dir, &variable{}
	if len(scope.Args) > 0 {
		w.args.values = scope.Args[1:]
	}
	w.all(text)
	for _, call := range w.calls {
		if w.reassigned != "" && len(call.Assigned) == 0 {
			call.Assigned = []string{w.reassigned}
		}
		visit(*call)
	}
	return w.err
}

func (w *walker) all(text string) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case tooComplex:
			w.err = script.ErrTooComplex
		default:
			w.err = fmt.Errorf("the script could not be analysed: %v", cause)
		}
	}()
	w.finish(w.run(text))
	for i := 0; i < len(w.declared); i++ {
		if f := w.declared[i]; !f.called {
			before := w.state
			w.doubt++
			w.invoke(f, unknownList("it is an argument of a function that is not called here"))
			w.state = before
		}
	}
}

// run parses text and walks it in the current shell.
func (w *walker) run(text string) outcome {
	if len(text) > script.MaxSize {
		panic(tooComplex{})
	}
	w.spend(8*len(text) + stepWork)
	stmts, err := parse(w.dialect, text)
	if delimiter, open := openDocument(err); open {
		// The shell takes the end of the text for the delimiter, and runs the command.
		text = strings.TrimSuffix(text, "\n") + "\n" + delimiter
		stmts, err = parse(w.dialect, text)
	}
	w.err = cmp.Or(w.err, err)
	outer := w.text
	w.text = text
	result := w.list(stmts)
	w.text = outer
	return result
}

func openDocument(err error) (delimiter string, open bool) {
	fault, _ := errors.AsType[syntax.ParseError](err)
	quoted, open := strings.CutPrefix(fault.Text, "unclosed here-document ")
	if !open {
		return "", false
	}
	delimiter, err = strconv.Unquote(quoted)
	return delimiter, err == nil
}

var (
	bashParsers = sync.Pool{New: func() any { return syntax.NewParser() }}
	zshParsers  = sync.Pool{New: func() any { return syntax.NewParser(syntax.Variant(syntax.LangZsh)) }}
)

// parse returns the statements that stand before the first fault.
func parse(dialect script.Dialect, text string) (stmts []*syntax.Stmt, fault error) {
	pool := &bashParsers
	if dialect == script.Zsh {
		pool = &zshParsers
	}
	parser := pool.Get().(*syntax.Parser)
	for stmt, err := range parser.StmtsSeq(&shallowReader{rest: text}) {
		fault = cmp.Or(fault, err)
		if fault == nil {
			stmts = append(stmts, stmt)
		}
	}
	pool.Put(parser)
	return stmts, fault
}

// shallowReader stops a parser that has recursed too far. The parser has no limit
// of its own, but it reads a kilobyte at a time, from however deep it is.
type shallowReader struct {
	rest    string
	started bool
}

func (r *shallowReader) Read(buffer []byte) (int, error) {
	if r.rest == "" {
		return 0, io.EOF
	}
	if r.started && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		panic(tooComplex{})
	}
	n := copy(buffer, r.rest)
	r.rest, r.started = r.rest[n:], true
	return n, nil
}

func (w *walker) spend(work int) {
	w.work += work
	if w.work > maxWork {
		panic(tooComplex{})
	}
}

func (w *walker) descend() {
	// The script's own list of statements is not nested in anything.
	w.depth++
	if w.depth > script.MaxNesting+1 {
		panic(tooComplex{})
	}
}

func (w *walker) ascend() { w.depth-- }

// source is a node as it was written.
func (w *walker) source(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(w.text))
	return w.text[min(int(node.Pos().Offset()), end):end]
}

// exact reports whether a word stands for just its text.
func exact(value word) bool { return value.Unknown == "" && value.Glob == "" }
