package patch

import (
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"sync"
)

const (
	// A line starts with the letter that counts its bytes.
	lineLengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	gitDigits   = "0123456789" + lineLengths + "!#$%&()*+-;<=>?@^_`{|}~"
)

// A compressor takes about a megabyte, far more than most files.
var compressors = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}

// writeBinary writes the whole new content. It leaves out the reverse hunk, which
// only `git apply -R` needs and which would spell out every deleted file.
func writeBinary(out io.Writer, to *blob) error {
	fmt.Fprintf(out, "GIT binary patch\nliteral %d\n", to.Size)
	lines := &base85Lines{out: out}
	compressor := compressors.Get().(*zlib.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(lines)
	if err := to.writeContent(compressor); err != nil {
		return err
	}
	if err := compressor.Close(); err != nil {
		return err
	}
	if err := lines.flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out)
	return err
}

// base85Lines encodes bytes as the lines of a binary hunk.
type base85Lines struct {
	out     io.Writer
	pending [len(lineLengths)]byte
	filled  int
	line    []byte
}

func (l *base85Lines) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		n := copy(l.pending[l.filled:], data[written:])
		written += n
		l.filled += n
		if l.filled == len(l.pending) {
			err = l.flush()
		}
	}
	return written, err
}

func (l *base85Lines) flush() error {
	if l.filled == 0 {
		return nil
	}
	clear(l.pending[l.filled:])
	l.line = append(l.line[:0], lineLengths[l.filled-1])
	for at := 0; at < l.filled; at += 4 {
		var digits [5]byte
		for i, group := 4, binary.BigEndian.Uint32(l.pending[at:]); i >= 0; i, group = i-1, group/85 {
			digits[i] = gitDigits[group%85]
		}
		l.line = append(l.line, digits[:]...)
	}
	l.line, l.filled = append(l.line, '\n'), 0
	_, err := l.out.Write(l.line)
	return err
}
