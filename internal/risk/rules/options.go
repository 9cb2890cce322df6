package rules

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// syntax says how a program reads its options.
type syntax struct {
	values  string // the letters that take a value
	long    string // the long options that take one, with spaces between
	ordered bool   // the first operand ends the options
}

type arguments struct {
	letters  string
	long     []string
	operands []script.Word
}

func (s syntax) read(words []script.Word) (args arguments) {
	for i := 0; i < len(words); i++ {
		switch text := words[i].Certain(); {
		case words[i].Text == "--":
			args.operands = append(args.operands, words[i+1:]...)
			return args
		case strings.HasPrefix(text, "--"):
			name, _, joined := strings.Cut(text[2:], "=")
			args.long = append(args.long, name)
			if !joined && abbreviates(name, strings.Fields(s.long)) {
				i++
			}
		case len(text) > 1 && text[0] == '-':
			if at := strings.IndexAny(text, s.values); at > 0 {
				if text = text[:at+1]; text == words[i].Text {
					i++
				}
			}
			args.letters += text[1:]
		case s.ordered:
			args.operands = words[i:]
			return args
		default:
			args.operands = append(args.operands, words[i])
		}
	}
	return args
}

func (a arguments) has(letters string, long ...string) bool {
	return strings.ContainsAny(a.letters, letters) ||
		slices.ContainsFunc(a.long, func(given string) bool { return abbreviates(given, long) })
}

func abbreviates(given string, names []string) bool {
	return given != "" && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, given) })
}
