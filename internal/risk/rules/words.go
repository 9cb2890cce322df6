package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// after is a word without its first n bytes.
func after(word script.Word, n int) script.Word {
	if strings.HasPrefix(word.Glob, word.Text[:n]) {
		word.Glob = word.Glob[n:]
	} else {
		word.Glob = ""
	}
	word.Text, word.Known = word.Text[n:], max(word.Known-n, 0)
	return word
}

// join makes one word of several, and keeps what was empty or unknown in them.
func join(words []script.Word, separator string) script.Word {
	var joined script.Word
	var text strings.Builder
	sources := make([]string, len(words))
	for i, word := range words {
		if i > 0 {
			text.WriteString(separator)
		}
		if word.Unknown != "" && joined.Unknown == "" {
			joined.Unknown, joined.Known = word.Unknown, text.Len()+word.Known
		}
		text.WriteString(word.Text)
		sources[i] = word.Source
		joined.Empty = append(joined.Empty, word.Empty...)
	}
	joined.Text, joined.Source = text.String(), strings.Join(sources, separator)
	return joined
}

// here is the current folder, as a list of targets.
func here() []script.Word { return []script.Word{script.Literal(".")} }

func orHere(words []script.Word) []script.Word {
	if len(words) == 0 {
		return here()
	}
	return words
}

// under is a path that starts at dir, if it is relative and there is a dir.
func under(dir *script.Word, word script.Word) script.Word {
	if dir == nil || dir.Text == "" || path.IsAbs(word.Text) {
		return word
	}
	return join([]script.Word{*dir, word}, "/")
}

func keep(words []script.Word, wanted func(script.Word) bool) []script.Word {
	return slices.DeleteFunc(slices.Clone(words), func(word script.Word) bool { return !wanted(word) })
}

func mentions(words []script.Word, choices string) bool {
	return slices.ContainsFunc(words, func(word script.Word) bool { return oneOf(word.Text, choices) })
}

// mostNamed bounds the words that a consequence repeats.
const mostNamed = 5

// naming adds the first few words to a consequence.
func naming(does string, words []script.Word) string {
	if len(words) == 0 {
		return does
	}
	if len(words) > mostNamed {
		words = append(words[:mostNamed:mostNamed], script.Literal("..."))
	}
	return does + " (" + join(words, " ").Text + ")"
}

func remote(does string) []script.Effect {
	return []script.Effect{{Harm: script.Remote, Does: does}}
}

// on is the effect on targets, if there are any.
func on(targets []script.Word, effect script.Effect) []script.Effect {
	if len(targets) == 0 {
		return nil
	}
	effect.Targets = targets
	return []script.Effect{effect}
}

func runs(argv []script.Word, inner script.Inner) []script.Inner {
	if len(argv) == 0 {
		return nil
	}
	inner.Argv = argv
	return []script.Inner{inner}
}

// runsScript is for a program that joins words and hands them to a shell.
func runsScript(words []script.Word, inner script.Inner) []script.Inner {
	if len(words) == 0 {
		return nil
	}
	inner.Script, inner.Dialect = new(join(words, " ")), script.Bash
	return []script.Inner{inner}
}

func lower(word script.Word) string { return strings.ToLower(word.Text) }
