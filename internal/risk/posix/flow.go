package posix

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/parcai/parcai/internal/risk/script"
)

// outcome is the state after a command if it succeeds, and if it fails.
type outcome struct{ ok, failed state }

func (w *walker) either() outcome { return outcome{w.state, w.state} }

func (w *walker) decided(ok bool) outcome {
	if ok {
		return outcome{w.state, w.doubted(1)}
	}
	return outcome{w.doubted(1), w.state}
}

func (o outcome) negated() outcome { return outcome{o.failed, o.ok} }

func (w *walker) join(a, b outcome) outcome {
	return outcome{w.merge(a.ok, b.ok), w.merge(a.failed, b.failed)}
}

func (w *walker) settle(o outcome) state { return w.merge(o.ok, o.failed) }

// meeting gathers the jumps to one place.
type meeting struct {
	outcome
	reached bool
}

func (m *meeting) add(w *walker, o outcome) outcome {
	if m.reached {
		o = w.join(m.outcome, o)
	}
	m.outcome, m.reached = o, true
	return o
}

// shell is one process: the script's, or a subshell.
type shell struct {
	exits meeting
	traps []word
}

// finish runs a shell's traps, with the variables that it has when it ends.
func (w *walker) finish(end outcome) {
	w.state = w.settle(w.shell.exits.add(w, end))
	for i := 0; i < len(w.shell.traps); i++ {
		before := w.state
		w.evaluate(w.shell.traps[i])
		w.state = before
	}
}

// isolated walks body in a subshell.
func (w *walker) isolated(body func() outcome) outcome {
	before, outer, caller, loops := w.state, w.shell, w.frame, w.loops
	w.shell, w.frame, w.loops = &shell{}, nil, nil
	result := body()
	last := w.last
	w.finish(result)
	w.state, w.shell, w.frame, w.loops, w.last = before, outer, caller, loops, last
	return result
}

func (w *walker) list(stmts []*syntax.Stmt) outcome {
	w.descend()
	defer w.ascend()
	result := w.either()
	for _, stmt := range stmts {
		w.state = w.settle(result)
		result = w.stmt(stmt)
	}
	return result
}

func (w *walker) condition(stmts ...*syntax.Stmt) outcome {
	tested := w.tested
	w.tested = true
	result := w.list(stmts)
	w.tested = tested
	return result
}

func (w *walker) stmt(stmt *syntax.Stmt) outcome {
	if stmt == nil {
		return w.either()
	}
	w.spend(stepWork)
	switch {
	case stmt.Background || stmt.Coprocess || stmt.Disown:
		w.isolated(func() outcome { return w.redirected(stmt) })
		return w.either()
	case stmt.Negated:
		tested := w.tested
		w.tested = true
		result := w.redirected(stmt)
		w.tested = tested
		return result.negated()
	}
	return w.redirected(stmt)
}

// checked applies `set -e`.
func (w *walker) checked(result outcome) outcome {
	if result.failed.errexit && !w.tested {
		result.failed.doubt += ended
	}
	return result
}

func (w *walker) redirected(stmt *syntax.Stmt) outcome {
	switch command := stmt.Cmd.(type) {
	case nil:
		return w.simple(&syntax.CallExpr{}, stmt.Redirs)
	case *syntax.CallExpr:
		return w.checked(w.simple(command, stmt.Redirs))
	}
	if len(stmt.Redirs) == 0 {
		return w.compound(stmt.Cmd)
	}
	call, outer := w.begin(), w.stdin
	w.stdin = w.redirect(call, stmt.Redirs)
	result := w.compound(stmt.Cmd)
	w.stdin = outer
	return result
}

func (w *walker) compound(command syntax.Command) outcome {
	switch c := command.(type) {
	case *syntax.BinaryCmd:
		return w.chain(c)
	case *syntax.Block:
		return w.list(c.Stmts)
	case *syntax.Subshell:
		w.isolated(func() outcome { return w.list(c.Stmts) })
	case *syntax.IfClause:
		return w.branch(c)
	case *syntax.CaseClause:
		return w.cases(c)
	case *syntax.WhileClause:
		return w.while(c)
	case *syntax.ForClause:
		return w.forLoop(c)
	case *syntax.FuncDecl:
		w.define(c)
	case *syntax.DeclClause:
		w.declare(c)
	case *syntax.TestClause:
		return w.checked(w.test(c.X))
	case *syntax.TimeClause:
		return w.stmt(c.Stmt)
	case *syntax.CoprocClause:
		w.single(c.Name)
		w.isolated(func() outcome { return w.stmt(c.Stmt) })
	default:
		w.arithmetic(c)
	}
	return w.either()
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// chain walks a pipeline, or a list joined by && and ||. Its length is not nesting.
func (w *walker) chain(c *syntax.BinaryCmd) outcome {
	links := []*syntax.BinaryCmd{c}
	for {
		left, ok := c.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left) != isPipe(c) || c.X.Negated || len(c.X.Redirs) > 0 {
			break
		}
		links, c = append(links, left), left
	}
	slices.Reverse(links)
	if isPipe(c) {
		return w.pipeline(links)
	}
	tested := w.tested
	w.tested = true
	result := w.stmt(c.X)
	for i, link := range links {
		w.tested = tested || i < len(links)-1
		if link.Op == syntax.AndStmt {
			w.state = result.ok
			next := w.stmt(link.Y)
			result = outcome{next.ok, w.merge(result.failed, next.failed)}
		} else {
			w.state = result.failed
			next := w.stmt(link.Y)
			result = outcome{w.merge(result.ok, next.ok), next.failed}
		}
	}
	return result
}

func (w *walker) pipeline(links []*syntax.BinaryCmd) outcome {
	outer := w.stdin
	defer func() { w.stdin = outer }()
	w.last = nil
	w.isolated(func() outcome { return w.stmt(links[0].X) })
	for i, link := range links {
		w.stdin = input{upstream: w.last}
		if w.dialect == script.Zsh && i == len(links)-1 {
			return w.stmt(link.Y) // Zsh runs the last part in the shell itself.
		}
		w.isolated(func() outcome { return w.stmt(link.Y) })
	}
	return w.either()
}

func (w *walker) branch(c *syntax.IfClause) outcome {
	var end meeting
	for ; c != nil; c = c.Else {
		if len(c.Cond) == 0 {
			return end.add(w, w.list(c.Then))
		}
		test := w.condition(c.Cond...)
		w.state = test.ok
		end.add(w, w.list(c.Then))
		w.state = test.failed
	}
	return end.add(w, w.either())
}

func (w *walker) cases(c *syntax.CaseClause) outcome {
	subject := w.single(c.Word)
	var end, fallen meeting
	for _, item := range c.Items {
		var matched meeting
		for _, pattern := range item.Patterns {
			test := w.matches(subject, pattern)
			matched.add(w, outcome{test.ok, test.ok})
			w.state = test.failed
		}
		unmatched := w.state
		w.state = w.settle(fallen.add(w, matched.outcome))
		result := w.list(item.Stmts)
		w.state, fallen = unmatched, meeting{}
		if item.Op != syntax.Break {
			fallen.add(w, result)
		}
		end.add(w, result)
	}
	return end.add(w, w.either())
}
