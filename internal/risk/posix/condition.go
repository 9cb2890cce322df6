package posix

import (
	"regexp"
	"strconv"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// testWords decides the test builtin where its words are known.
func (w *walker) testWords(args []word) outcome {
	switch {
	case len(args) == 0:
		return w.decided(false)
	case len(args) == 1:
		return w.unary("-n", args[0])
	case len(args) <= 4 && args[0].Text == "!" && (len(args) != 3 || args[1].Text != "="):
		return w.testWords(args[1:]).negated()
	case len(args) == 2:
		return w.unary(args[0].Text, args[1])
	case len(args) == 3:
		return w.binary(args[0], args[1].Text, args[2])
	case len(args) == 5 && args[2].Text == "-a":
		left, right := w.testWords(args[:2]), w.testWords(args[3:])
		return outcome{w.doubted(max(left.ok.doubt, right.ok.doubt) - w.doubt), w.merge(left.failed, right.failed)}
	case len(args) == 5 && args[2].Text == "-o":
		left, right := w.testWords(args[:2]), w.testWords(args[3:])
		return outcome{w.merge(left.ok, right.ok), w.doubted(max(left.failed.doubt, right.failed.doubt) - w.doubt)}
	}
	return w.either()
}

func (w *walker) unary(op string, operand word) outcome {
	empty := exact(operand) && operand.Text == ""
	switch op {
	case "-n", "-z":
		if empty || operand.Certain() != "" {
			return w.decided(empty == (op == "-z"))
		}
	case "-d", "-e", "-f", "-L", "-h", "-r", "-s", "-w", "-x":
		if empty {
			return w.decided(false)
		}
	}
	return w.either()
}

func (w *walker) binary(left word, op string, right word) outcome {
	if !exact(left) || !exact(right) {
		return w.either()
	}
	if op == "=" || op == "==" || op == "!=" {
		return w.decided((left.Text == right.Text) == (op != "!="))
	}
	a, errA := strconv.Atoi(left.Text)
	b, errB := strconv.Atoi(right.Text)
	holds, known := map[string]bool{"-eq": a == b, "-ne": a != b, "-lt": a < b, "-le": a <= b, "-gt": a > b, "-ge": a >= b}[op]
	if errA != nil || errB != nil || !known {
		return w.either()
	}
	return w.decided(holds)
}

// test walks the inside of [[ ]].
func (w *walker) test(expression syntax.TestExpr) outcome {
	w.descend()
	defer w.ascend()
	switch t := expression.(type) {
	case *syntax.Word:
		return w.unary("-n", w.single(t))
	case *syntax.ParenTest:
		return w.test(t.X)
	case *syntax.UnaryTest:
		operand, isWord := t.X.(*syntax.Word)
		if t.Op == syntax.TsNot || !isWord {
			return w.test(t.X).negated()
		}
		value := w.single(operand)
		if t.Op == syntax.TsVarSet && syntax.ValidName(value.Text) && w.lookup(value.Text).vague == "" {
			return w.decided(len(w.lookup(value.Text).values) > 0)
		}
		return w.unary(t.Op.String(), value)
	case *syntax.BinaryTest:
		return w.binaryTest(t)
	}
	return w.either()
}

func (w *walker) binaryTest(t *syntax.BinaryTest) outcome {
	left, leftIsWord := t.X.(*syntax.Word)
	right, rightIsWord := t.Y.(*syntax.Word)
	switch {
	case t.Op == syntax.AndTest:
		first := w.test(t.X)
		w.state = first.ok
		second := w.test(t.Y)
		return outcome{second.ok, w.merge(first.failed, second.failed)}
	case t.Op == syntax.OrTest:
		first := w.test(t.X)
		w.state = first.failed
		second := w.test(t.Y)
		return outcome{w.merge(first.ok, second.ok), second.failed}
	case !leftIsWord || !rightIsWord:
		w.test(t.X)
		w.test(t.Y)
		return w.either()
	case t.Op == syntax.TsMatch || t.Op == syntax.TsMatchShort:
		return w.matches(w.single(left), right)
	case t.Op == syntax.TsNoMatch:
		return w.matches(w.single(left), right).negated()
	}
	return w.binary(w.single(left), t.Op.String(), w.single(right))
}

func (w *walker) matches(subject word, node *syntax.Word) outcome {
	glob, known := w.pattern(node)
	if glob == "*" && known {
		return w.decided(true)
	}
	if known && exact(subject) {
		w.spend(len(subject.Text) * len(glob))
		if matcher := w.compile("^", glob, "$"); matcher != nil {
			return w.decided(matcher.MatchString(subject.Text))
		}
	}
	return w.either()
}

// pattern expands a word in which only the unquoted wildcards count.
func (w *walker) pattern(node *syntax.Word) (glob string, known bool) {
	e := expansion{w: w, whole: true, matching: true}
	e.word(node, bare)
	return string(e.glob), e.unknown == ""
}

// compile returns nil for a pattern that is too long or not understood.
func (w *walker) compile(before, glob, after string) *regexp.Regexp {
	const longest = 1024
	if len(glob) > longest {
		return nil
	}
	w.spend(stepWork * (8 + len(glob)))
	expression, err := pattern.Regexp(glob, 0)
	if err != nil {
		return nil
	}
	matcher, err := regexp.Compile(before + "(?s:" + expression + ")" + after)
	if err != nil {
		return nil
	}
	matcher.Longest()
	return matcher
}
