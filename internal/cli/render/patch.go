package render

import (
	"bytes"
	"io"
	"unicode/utf8"
)

// maxPending bounds the memory that one long line of a patch takes.
const maxPending = 64 << 10

const (
	bold  = "\x1b[1m"
	red   = "\x1b[31m"
	green = "\x1b[32m"
	cyan  = "\x1b[36m"
	reset = "\x1b[m"
)

// PatchWriter makes a patch fit for a terminal: control bytes are escaped, and
// lines are coloured if Colour is set. Close writes an unfinished last line.
type PatchWriter struct {
	To     io.Writer
	Colour bool

	pending  []byte
	midLine  bool
	inHeader bool
	style    string
}

func (w *PatchWriter) Write(data []byte) (int, error) {
	var out []byte
	for part := range bytes.Lines(data) {
		part, ended := bytes.CutSuffix(part, []byte("\n"))
		w.pending = append(w.pending, part...)
		if ended {
			out = append(w.appendPart(out, w.pending), '\n')
			w.pending, w.midLine = w.pending[:0], false
		} else if len(w.pending) > maxPending {
			// Keep the last character back: it may not be whole yet.
			cut := len(w.pending) - 1
			for cut > len(w.pending)-utf8.UTFMax && !utf8.RuneStart(w.pending[cut]) {
				cut--
			}
			out = w.appendPart(out, w.pending[:cut])
			w.pending = append(w.pending[:0], w.pending[cut:]...)
		}
	}
	_, err := w.To.Write(out)
	return len(data), err
}

// Close does not close To.
func (w *PatchWriter) Close() error {
	if len(w.pending) == 0 {
		return nil
	}
	_, err := w.Write([]byte("\n"))
	return err
}

func (w *PatchWriter) appendPart(out, part []byte) []byte {
	if !w.midLine {
		w.style, w.midLine = w.styleOf(part), true
	}
	text := Lines(string(part))
	if w.Colour && w.style != "" {
		text = w.style + text + reset
	}
	return append(out, text...)
}

func (w *PatchWriter) styleOf(line []byte) string {
	switch {
	case bytes.HasPrefix(line, []byte("diff --git ")):
		w.inHeader = true
		return bold
	case bytes.HasPrefix(line, []byte("@@")), bytes.Equal(line, []byte("GIT binary patch")):
		w.inHeader = false
		return cyan
	case w.inHeader:
		return bold
	case bytes.HasPrefix(line, []byte("+")):
		return green
	case bytes.HasPrefix(line, []byte("-")):
		return red
	}
	return ""
}
