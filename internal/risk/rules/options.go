package rules

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// names is a list with spaces between. Among options, a single letter is a short one.
type names string

func (n names) has(name string) bool { return option{name: name}.among(n) }

// syntax says how a program reads its options.
type syntax struct {
	values   names // take a value, joined or in the next word
	optional names // short ones that take a value only if it is joined
	ordered  bool  // the first operand ends the options
	prefixes bool  // a long option may be abbreviated
	oneDash  bool  // there are no clusters, so -name is one option
	plus     bool  // +x is an option too, as in a shell
}

type option struct {
	name   string
	value  *script.Word
	prefix bool // name may be an abbreviation
}

func (o option) among(list names) bool {
	for name := range strings.FieldsSeq(string(list)) {
		if name == o.name || o.prefix && strings.HasPrefix(name, o.name) {
			return true
		}
	}
	return false
}

// arguments is a command line, sorted into options and operands.
type arguments struct {
	options  []option
	operands []script.Word
	// doubtful marks the operands that may be the value of an option that is not in the syntax.
	doubtful map[int]bool
	// dashes is how many operands came before "--", or -1.
	dashes int
}

func (s syntax) read(words []script.Word) arguments {
	args := arguments{dashes: -1}
	for i := 0; i < len(words); i++ {
		word := words[i]
		text := word.Certain()
		switch {
		case word.Text == "--":
			args.dashes = len(args.operands)
			args.operands = append(args.operands, words[i+1:]...)
			return args
		case s.plus && len(text) > 1 && text[0] == '+':
			if s.values.has(text[len(text)-1:]) {
				i++
			}
			continue
		case len(text) < 2 || text[0] != '-':
			if s.ordered {
				args.operands = words[i:]
				return args
			}
			args.operands = append(args.operands, word)
			continue
		}
		long := s.oneDash || text[1] == '-'
		if long {
			args.options = append(args.options, s.long(word))
		} else {
			args.options = s.cluster(args.options, word)
		}
		last := &args.options[len(args.options)-1]
		switch {
		case last.value != nil || i+1 == len(words):
		case last.among(s.values):
			i++
			last.value = &words[i]
		case !strings.HasPrefix(words[i+1].Text, "-"):
			if args.doubtful == nil {
				args.doubtful = map[int]bool{}
			}
			args.doubtful[len(args.operands)] = true
		}
	}
	return args
}

func (s syntax) long(word script.Word) option {
	head, _, joined := strings.Cut(word.Text, "=")
	found := option{name: strings.TrimLeft(head, "-")}
	found.prefix = s.prefixes && found.name != ""
	if joined {
		found.value = new(after(word, len(head)+1))
	}
	return found
}

func (s syntax) cluster(options []option, word script.Word) []option {
	text := word.Certain()
	for i := 1; i < len(text); i++ {
		found := option{name: text[i : i+1]}
		if i+1 < len(word.Text) && (found.among(s.values) || found.among(s.optional)) {
			found.value = new(after(word, i+1))
			return append(options, found)
		}
		options = append(options, found)
	}
	return options
}

// has reports whether one of the options is given, and not turned off as in --dry-run=false.
func (a arguments) has(list names) bool {
	return slices.ContainsFunc(a.options, func(o option) bool {
		return o.among(list) && (o.value == nil || o.value.Text != "false" && o.value.Text != "none")
	})
}

func (a arguments) values(list names) (values []script.Word) {
	for _, o := range a.options {
		if o.value != nil && o.among(list) {
			values = append(values, *o.value)
		}
	}
	return values
}

// value returns the last value given to one of the options, or nil.
func (a arguments) value(list names) *script.Word {
	if values := a.values(list); len(values) > 0 {
		return &values[len(values)-1]
	}
	return nil
}

func (a arguments) text(list names) string {
	if value := a.value(list); value != nil {
		return value.Text
	}
	return ""
}

// operand returns the text of an operand, or "" if there are too few.
func (a arguments) operand(i int) string {
	if i < len(a.operands) {
		return a.operands[i].Text
	}
	return ""
}

// lastOperands returns the words that may be the last operand, from an index on. If the last may be
// an unknown option's value, the one before it may be meant.
func (a arguments) lastOperands(from int) []script.Word {
	start := len(a.operands) - 1
	for start > from && a.doubtful[start] {
		start--
	}
	return a.operands[min(max(start, from), len(a.operands)):]
}

// idle reports whether the program would only talk.
func (a arguments) idle() bool {
	return a.has("help dry-run dryrun") || a.has("version") && a.value("version") == nil && len(a.operands) == 0
}

// command matches a subcommand such as "volume rm|remove", and returns the operands after it.
func (a arguments) command(path string) (rest []script.Word, ok bool) {
	i := 0
	for step := range strings.FieldsSeq(path) {
		for ; i < len(a.operands) && !oneOf(a.operand(i), step); i++ {
			if !a.doubtful[i] || names("run exec help get describe install").has(a.operand(i)) {
				return nil, false
			}
		}
		if i == len(a.operands) {
			return nil, false
		}
		i++
	}
	return a.operands[i:], true
}

// oneOf matches choices such as "rm|delete-*", where a star at either end stands for any text.
func oneOf(text, choices string) bool {
	for choice := range strings.SplitSeq(choices, "|") {
		if start, ok := strings.CutSuffix(choice, "*"); ok && strings.HasPrefix(text, start) {
			return true
		}
		if end, ok := strings.CutPrefix(choice, "*"); ok && strings.HasSuffix(text, end) || choice == text {
			return true
		}
	}
	return false
}
