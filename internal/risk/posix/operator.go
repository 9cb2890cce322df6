package posix

import (
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// operator returns what ${name%pattern} and its like do to a value, or nil.
func (w *walker) operator(x *syntax.Expansion) func(string) string {
	glob, known := w.pattern(x.Word)
	switch op := x.Op.String(); {
	case !known:
	case op == "#" || op == "##" || op == "%" || op == "%%":
		return w.trimmer(glob, op[0] == '#', len(op) == 2)
	case glob != "":
	case op == "^^":
		return strings.ToUpper
	case op == ",,":
		return strings.ToLower
	}
	return nil
}

func (w *walker) trimmer(glob string, prefix, longest bool) func(string) string {
	matcher := w.compile("^", glob, "$")
	if matcher == nil {
		return nil
	}
	return func(text string) string {
		for step := range len(text) + 1 {
			at := step
			if prefix == longest {
				at = len(text) - step
			}
			if at < len(text) && !utf8.RuneStart(text[at]) {
				continue
			}
			removed, kept := text[at:], text[:at]
			if prefix {
				removed, kept = kept, removed
			}
			w.spend(len(removed) * (1 + len(glob)/4))
			if matcher.MatchString(removed) {
				return kept
			}
		}
		return text
	}
}

// replacement returns what ${name/pattern/text} does to a value, or nil.
func (w *walker) replacement(r *syntax.Replace) func(string) string {
	glob, known := w.pattern(r.Orig)
	with := w.single(r.With)
	// What & means depends on the version of Bash.
	if !known || !exact(with) || strings.Contains(with.Text, "&") {
		return nil
	}
	var before, after string
	switch {
	case glob == "":
		return func(text string) string { return text }
	case r.All:
	case strings.HasPrefix(w.source(r.Orig), "#"):
		before, glob = "^", glob[1:]
	case strings.HasPrefix(w.source(r.Orig), "%"):
		after, glob = "$", glob[1:]
	}
	matcher := w.compile(before, glob, after)
	if matcher == nil {
		return nil
	}
	return func(text string) string {
		w.spend((len(text) + 1) * (len(glob) + len(with.Text)))
		if r.All {
			return matcher.ReplaceAllLiteralString(text, with.Text)
		}
		if at := matcher.FindStringIndex(text); at != nil {
			return text[:at[0]] + with.Text + text[at[1]:]
		}
		return text
	}
}
