package cmdexe

import (
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules/winword"
)

const (
	blanks = " \t"
	// delimiters part the arguments of CMD's own commands.
	delimiters = blanks + ",;="
)

// word takes the marks out of text, and leaves its quotes.
func (w *walker) word(text string) script.Word {
	var parts []script.Word
	var source strings.Builder
	expanded := 0
	for i, piece := range strings.Split(text, fence) {
		if i%2 == 0 {
			parts = append(parts, script.Literal(piece))
			source.WriteString(piece[min(expanded, len(piece)):])
			continue
		}
		index, err := strconv.Atoi(piece)
		if err != nil || index < 0 || index >= len(w.marks) {
			continue
		}
		value := w.marks[index].value
		source.WriteString(w.marks[index].source)
		expanded = 0
		if value.Unknown == "" {
			expanded, value.Text = len(value.Text), ""
		}
		if w.Spend(len(value.Text)) {
			parts = append(parts, value)
		}
	}
	word := winword.Concat(parts...)
	word.Source = source.String()
	return word
}

// unquoted is the word that a command gets. Other programs than CMD read \" as a quote.
func (w *walker) unquoted(text string, escapes bool) script.Word {
	bare := strings.ReplaceAll(text, `"`, "")
	if escapes {
		bare = strings.NewReplacer(`\\"`, `\`, `\"`, `"`, `"`, "").Replace(text)
	}
	word := w.word(bare)
	word.Source = w.word(text).Source
	return winword.Globbed(word)
}

// field cuts the first field off text.
func field(text, separators string, escapes bool) (first, rest string) {
	text = strings.TrimLeft(text, separators)
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case escapes && (strings.HasPrefix(text[i:], `\"`) || strings.HasPrefix(text[i:], `\\`)):
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && strings.IndexByte(separators, c) >= 0:
			return text[:i], text[i:]
		}
	}
	return text, ""
}

// split appends the fields of text to a call.
func (w *walker) split(call *script.Call, text, separators string, escapes bool) {
	for {
		var first string
		first, text = field(text, separators, escapes)
		if first == "" || !w.Spend(len(first)) {
			return
		}
		if word := w.unquoted(first, escapes); word.Text == "" && !strings.Contains(first, `"`) {
			call.Vanished = append(call.Vanished, word)
		} else {
			call.Argv = append(call.Argv, word)
		}
	}
}

// commandLine is what `cmd /c` makes of the rest of its line: it drops the first
// quote and the last, unless they are the only two and hold a program's name.
func commandLine(tail string) string {
	tail = strings.TrimLeft(tail, blanks)
	last := strings.LastIndexByte(tail, '"')
	switch {
	case !strings.HasPrefix(tail, `"`):
		return tail
	case last == 0:
		return tail[1:]
	}
	inside := tail[1:last]
	if lower := strings.ToLower(inside); winword.HasDrive(inside) && !strings.ContainsAny(inside, `"&<>@^|`) &&
		(strings.HasSuffix(lower, ".exe") || strings.HasSuffix(lower, ".bat") || strings.HasSuffix(lower, ".cmd")) {
		return tail
	}
	return inside + tail[last+1:]
}
