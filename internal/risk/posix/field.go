package posix

import (
	"bytes"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// expansion builds the fields that one word expands to.
type expansion struct {
	w      *walker
	source string
	// whole turns off splitting, and wildcards too unless matching is set.
	whole, matching bool
	// assignment expands a tilde after = and :, and stripTabs is for <<-.
	assignment, stripTabs bool
	done                  []word
	field
}

// field is the one being built.
type field struct {
	text, glob []byte
	// started says that it exists even if it is empty.
	started bool
	// spaced says that white space ended the field before it.
	spaced        bool
	wild, bracket bool
	unknown       string
	known         int
	empty         []string
}

// write adds certain text. Its wildcards count if it is active.
func (e *expansion) write(text string, active bool) {
	e.w.spend(2 * len(text))
	if len(e.text)+len(text) > 2*script.MaxSize {
		panic(tooComplex{})
	}
	active = active && (e.matching || !e.whole && !e.w.noglob)
	e.started, e.text = true, append(e.text, text...)
	e.glob = slices.Grow(e.glob, len(text))
	for _, c := range []byte(text) {
		switch {
		case c == '\\' || !active && (c == '*' || c == '?' || c == '['):
			e.glob = append(e.glob, '\\')
		case !active:
		case c == '*' || c == '?' || c == ']' && e.bracket:
			e.wild = true
		case c == '[':
			e.bracket = true
		case c == '!' && bytes.HasSuffix(e.glob, []byte("[")) && !bytes.HasSuffix(e.glob, []byte(`\[`)):
			c = '^' // That is how path.Match spells a negated class.
		}
		e.glob = append(e.glob, c)
	}
}

// add adds the result of an expansion.
func (e *expansion) add(value word, quoted bool) {
	value = e.w.trusted(value)
	e.w.spend(len(value.Empty) * len(e.empty))
	e.empty = union(e.empty, value.Empty)
	switch certain := value.Certain(); {
	case value.Glob != "":
		// It stands for the names that matched, whatever the quotes.
		e.doubtFrom(value, len(e.text)+value.Known)
		n := len(e.glob)
		e.write(value.Text, false)
		e.glob, e.wild = append(e.glob[:n], value.Glob...), true
		return
	case quoted || e.w.dialect == script.Zsh:
		if quoted || certain != "" {
			e.write(certain, false)
		}
	case e.whole:
		e.write(certain, true)
	default:
		e.separate(certain)
	}
	if value.Unknown != "" {
		e.doubtFrom(value, len(e.text))
		e.write(value.Text[value.Known:], false)
	}
}

func (e *expansion) doubtFrom(value word, known int) {
	if e.unknown == "" && value.Unknown != "" {
		e.unknown, e.known = value.Unknown, known
	}
}

// separate splits text at the characters of IFS.
func (e *expansion) separate(text string) {
	ifs, set := e.w.lookup("IFS").at(0, "$IFS")
	if !set {
		ifs = defaultSeparators.values[0]
	}
	if ifs.Unknown != "" && text != "" {
		e.add(script.Unknown(text, "it is split by an unknown IFS"), true)
		return
	}
	for text != "" {
		e.w.spend(len(ifs.Text))
		end := strings.IndexAny(text, ifs.Text)
		if end < 0 {
			e.write(text, true)
			return
		}
		if end > 0 {
			e.write(text[:end], true)
		}
		if space := strings.IndexByte(" \t\n", text[end]) >= 0; !space {
			e.started = e.started || !e.spaced
			e.split()
		} else if e.started {
			e.split()
			e.spaced = true
		}
		text = text[end+1:]
	}
}

// split ends the field, and keeps it if it exists.
func (e *expansion) split() {
	if e.started {
		e.done = append(e.done, e.take())
	}
	e.field = field{}
}

func (e *expansion) take() word {
	e.w.spend(stepWork)
	value := word{Text: string(e.text), Source: e.source, Unknown: e.unknown, Known: e.known, Empty: e.empty}
	if e.wild {
		value.Glob = string(e.glob)
	}
	e.field = field{}
	return value
}

func (w *walker) concat(values []word, separator string) word {
	e := expansion{w: w, whole: true}
	for i, value := range values {
		if i > 0 {
			e.write(separator, false)
		}
		e.add(value, true)
	}
	joined := e.take()
	joined.Source = joined.Text
	return joined
}

func union(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(slices.Clip(names), name)
		}
	}
	return names
}
