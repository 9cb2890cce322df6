package mcpserver

import (
	"fmt"
	"unicode/utf8"

	"github.com/parcai/parcai/internal/cli/render"
)

// excerpt is a writer that keeps the first and the last bytes, half its limit of each.
type excerpt struct {
	limit      int
	head, tail []byte
	total      int64
}

func (e *excerpt) Write(data []byte) (int, error) {
	half := e.limit / 2
	e.total += int64(len(data))
	first := min(len(data), half-len(e.head))
	e.head = append(e.head, data[:first]...)
	e.tail = append(e.tail, last(data[first:], half)...)
	// Sliding only when the tail has doubled keeps small writes cheap.
	if len(e.tail) > e.limit {
		e.tail = append(e.tail[:0], last(e.tail, half)...)
	}
	return len(data), nil
}

func last(data []byte, n int) []byte { return data[max(0, len(data)-n):] }

// output is an excerpt as the model gets it.
type output struct {
	Text     string `json:"text"`
	Bytes    int64  `json:"bytes" jsonschema:"the size of the whole"`
	CutBytes int64  `json:"cut_bytes" jsonschema:"how many of them are missing from the middle of text"`
	Escaped  bool   `json:"escaped" jsonschema:"text shows control characters or bytes that are not UTF-8 as backslash escapes"`
}

func (e *excerpt) output() output {
	head, tail := e.head, last(e.tail, e.limit/2)
	out := output{Bytes: e.total}
	text := string(head) + string(tail)
	if int64(len(text)) < e.total {
		head, tail = wholeCharacters(head, tail)
		out.CutBytes = e.total - int64(len(head)+len(tail))
		text = fmt.Sprintf("%s\n[parcai cut %d of %d bytes here]\n%s", head, out.CutBytes, e.total, tail)
	}
	out.Text = render.Lines(text)
	out.Escaped = out.Text != text
	return out
}

// wholeCharacters drops the parts of characters on either side of a cut, which
// would pass for bytes that are not UTF-8.
func wholeCharacters(head, tail []byte) (before, after []byte) {
	for i := len(head) - 1; i >= max(0, len(head)-utf8.UTFMax+1); i-- {
		if !utf8.FullRune(head[i:]) {
			head = head[:i]
			break
		}
	}
	for i := 1; i < utf8.UTFMax && len(tail) > 0 && !utf8.RuneStart(tail[0]); i++ {
		tail = tail[1:]
	}
	return head, tail
}
