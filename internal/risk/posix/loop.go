package posix

import (
	"strconv"

	"mvdan.cc/sh/v3/syntax"

	"github.com/parcai/parcai/internal/risk/script"
)

// maxTurns is the most turns of one loop that are followed one by one.
const maxTurns = 256

type loop struct{ breaks, continues meeting }

// turn walks a loop's body once.
func (w *walker) turn(l *loop, body []*syntax.Stmt) {
	l.continues = meeting{}
	w.loops = append(w.loops, l)
	result := w.list(body)
	w.loops = w.loops[:len(w.loops)-1]
	w.state = w.settle(l.continues.add(w, result))
}

// repeat walks any number of turns. It widens the state until a turn changes
// nothing more, and reports only the commands of that last turn.
func (w *walker) repeat(turn func()) {
	for {
		start, calls, traps := w.state, len(w.calls), len(w.shell.traps)
		turn()
		w.state = w.merge(start, w.state)
		if w.state == start {
			return
		}
		w.calls, w.shell.traps = w.calls[:calls], w.shell.traps[:traps]
	}
}

func (w *walker) while(c *syntax.WhileClause) outcome {
	var l loop
	var test outcome
	w.repeat(func() {
		test = w.condition(c.Cond...)
		if c.Until {
			test = test.negated()
		}
		w.state = test.ok
		w.turn(&l, c.Do)
	})
	return l.breaks.add(w, outcome{test.failed, test.failed})
}

func (w *walker) forLoop(c *syntax.ForClause) outcome {
	var l loop
	each, overWords := c.Loop.(*syntax.WordIter)
	if !overWords {
		w.repeat(func() {
			w.arithmetic(c.Loop)
			w.turn(&l, c.Do)
		})
		return l.breaks.add(w, w.either())
	}
	name := each.Name.Value
	items, _ := w.fields(each.Items)
	if !each.InPos.IsValid() {
		items = w.args.list("$@")
	}
	if len(items) > maxTurns {
		items = []word{script.Unknown("$"+name, name+" takes too many values to follow")}
	}
	if c.Select {
		items = []word{script.Unknown("$"+name, name+" is chosen from a menu")}
		w.store("REPLY", unknownList("REPLY is read from input"))
	}
	if len(items) == 0 {
		before := w.state
		w.doubt++
		w.store(name, unknownList(name+" takes no value"))
		w.turn(&l, c.Do)
		w.state = before
	}
	for _, item := range items {
		w.store(name, scalar(item))
		if exact(item) {
			w.turn(&l, c.Do)
			continue
		}
		w.repeat(func() {
			w.store(name, scalar(item))
			w.turn(&l, c.Do)
		})
	}
	return l.breaks.add(w, w.either())
}

// jump follows exit, return, break and continue.
func (w *walker) jump(name string, args []word) outcome {
	result := w.either()
	n, err := number(args)
	switch {
	case name == "return" && w.frame != nil:
		if err == nil {
			result = w.decided(n == 0)
		}
		w.frame.returns.add(w, result)
	case name == "exit":
		w.shell.exits.add(w, result)
	case name != "return" && len(w.loops) > 0:
		if l := w.loops[len(w.loops)-min(max(n, 1), len(w.loops))]; name == "break" {
			l.breaks.add(w, result)
		} else {
			l.continues.add(w, result)
		}
	default:
		return result
	}
	w.doubt += ended
	return w.either()
}

// number reads a builtin's first argument.
func number(args []word) (int, error) {
	if len(args) == 0 || !exact(args[0]) {
		return 0, strconv.ErrSyntax
	}
	return strconv.Atoi(args[0].Text)
}
