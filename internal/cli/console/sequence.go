package console

import (
	"bytes"
	"unicode/utf8"
)

const (
	bell   = 0x07
	abort  = 0x18
	escape = 0x1b
	// maxSequence bounds what is kept of one escape sequence, such as a picture.
	maxSequence = 1 << 20
)

// splitter cuts what goes to or comes from a terminal into characters and escape sequences.
type splitter struct {
	// partial is the start of a piece whose end has yet to come.
	partial []byte
}

// split calls found with each whole piece, which is valid only for that call.
func (s *splitter) split(data []byte, found func(piece []byte)) {
	for _, b := range data {
		if s.breaksOff(b) {
			s.partial = s.partial[:0]
		}
		if len(s.partial) == maxSequence {
			s.partial = append(s.partial[:maxSequence-2], s.partial[maxSequence-1])
		}
		s.partial = append(s.partial, b)
		if isWhole(s.partial) {
			found(s.partial)
			s.partial = s.partial[:0]
		}
	}
}

// breaksOff reports whether a terminal would give the partial piece up at b.
func (s *splitter) breaksOff(b byte) bool {
	switch {
	case len(s.partial) == 0:
		return false
	case s.partial[0] != escape:
		return utf8.RuneStart(b)
	}
	return b == abort || b == escape && !isString(s.partial)
}

// isString reports whether a sequence carries text, such as a title.
func isString(piece []byte) bool {
	return len(piece) > 1 && piece[0] == escape && bytes.IndexByte([]byte("]PX^_"), piece[1]) >= 0
}

func isWhole(piece []byte) bool {
	last := piece[len(piece)-1]
	switch {
	case piece[0] != escape:
		return utf8.FullRune(piece)
	case len(piece) == 1:
		return false
	case isString(piece):
		return piece[1] == ']' && last == bell || bytes.HasSuffix(piece, []byte("\x1b\\"))
	case piece[1] == '[':
		return len(piece) > 2 && last >= '@'
	}
	return last < ' ' || last > '/'
}

// control returns the parameters and the last byte of a control sequence: "?25" and 'h'. Any other piece gives 0.
func control(piece []byte) (parameters string, final byte) {
	if len(piece) < 3 || piece[0] != escape || piece[1] != '[' {
		return "", 0
	}
	return string(piece[2 : len(piece)-1]), piece[len(piece)-1]
}
