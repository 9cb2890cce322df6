package policy

import (
	"path"
	"slices"
	"strings"
)

// Command is one parsed command of a script.
type Command struct {
	// Program is the program's name, or "" if only running the script would tell.
	Program string
	// Argv starts with the program as it is spelled. It is empty for a lone
	// assignment or redirection, which runs no program.
	Argv []string
	// Unsure counts the words of Argv from the first that is not known.
	Unsure int
	// Plain says that Argv alone decides what runs.
	Plain bool
}

// pattern is a program and the words that follow it. It is never empty.
type pattern []string

// covers is the strict match, for what loosens.
func (p pattern) covers(c Command) bool {
	if !c.Plain || c.Program == "" || len(c.Argv) < len(p) {
		return false
	}
	return slices.EqualFunc(p, c.Argv[:len(p)], func(want, word string) bool {
		// Or "scripts/*" would cover every file of the machine.
		climbs := want != "*" && slices.Contains(strings.Split(word, "/"), "..")
		return want == word || !climbs && fits(want, word)
	})
}

// catches is the generous match, for what tightens.
func (p pattern) catches(c Command) bool {
	spelled, args := c.Program, c.Argv
	if len(args) > 0 {
		spelled, args = args[0], args[1:]
	}
	want := programName(p[0])
	if c.Program == "" || !fits(want, programName(c.Program)) && !fits(want, programName(spelled)) {
		return false
	}
	var operands []string
	for _, want := range p[1:] {
		if !isOption(want) {
			operands = append(operands, want)
		} else if !slices.ContainsFunc(args, func(arg string) bool { return fits(want, arg) || fits(want+"=*", arg) }) {
			return false
		}
	}
	return leadWith(operands, args)
}

// mayCatch reports whether the words that are not known could complete a match.
func (p pattern) mayCatch(c Command) bool {
	if c.Unsure == 0 {
		return false
	}
	known := c.Argv[:max(len(c.Argv)-c.Unsure, 1)]
	for rest := range p[1:] {
		c.Argv = slices.Concat(known, p[1+rest:])
		if p.catches(c) {
			return true
		}
	}
	return false
}

// leadWith reports whether args start with the operands, options aside. Only the
// program knows which options take a value, so both readings are followed.
func leadWith(operands, args []string) bool {
	reached := make([]bool, len(operands)+1) // by the number of operands found
	reached[0] = true
	for at, arg := range args {
		if reached[len(operands)] {
			break
		}
		mayBeValue := at > 0 && isOption(args[at-1]) && !strings.Contains(args[at-1], "=")
		skippable := isOption(arg) || mayBeValue
		for found := len(operands); found >= 0; found-- {
			reached[found] = reached[found] && skippable || found > 0 && reached[found-1] && fits(operands[found-1], arg)
		}
	}
	return reached[len(operands)]
}

// isOption takes in the + of `cargo +nightly`.
func isOption(word string) bool { return len(word) > 1 && (word[0] == '-' || word[0] == '+') }

func programName(spelled string) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(spelled, `\`, "/"))), ".exe")
}

// fits matches one word, with * for any bytes. path.Match would stop at / and read [ and ?.
func fits(want, word string) bool {
	parts := strings.Split(want, "*")
	if len(parts) == 1 {
		return want == word
	}
	rest, ok := strings.CutPrefix(word, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if !ok {
			return false
		}
		_, rest, ok = strings.Cut(rest, part)
	}
	return ok && strings.HasSuffix(rest, parts[len(parts)-1])
}

func (p pattern) String() string { return strings.Join(p, " ") }
