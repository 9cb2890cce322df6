// Package patch writes the difference between two versions of a file as a patch
// that `git apply` accepts.
package patch

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	// MaxTextSize is that of the largest text. A larger file is written as binary, which needs no memory.
	MaxTextSize = 4 << 20
	// Git applies no patch this large, so such a file is only said to differ.
	maxPatchSize = 1 << 30
)

const (
	modeAbsent     = 0
	modeFile       = 0o100644
	modeExecutable = 0o100755
	modeLink       = 0o120000
)

// Version is one side of a change.
type Version struct {
	Mode uint32 // 0 if absent, else 0o100644, 0o100755 or 0o120000
	Size int64
	// Open reads the content, or a link's text. It may be called twice.
	Open func() (io.ReadCloser, error)
}

// File says what a patch is about. Its paths are slash-separated and relative.
type File struct {
	Path string
	// From is the path before a rename, or "". Similarity is in percent.
	From       string
	Similarity int
	// SHA256 says that the repository names its objects so. Git checks those names in a binary patch.
	SHA256 bool
}

// Write writes the patch that turns before into after. It writes nothing for equal
// versions at one path. Content is not escaped, so the output is not safe for a terminal.
func Write(w io.Writer, file File, before, after Version) error {
	out := bufio.NewWriter(w)
	if err := writeChange(out, file, before, after); err != nil {
		return fmt.Errorf("compare %s: %w", termsafe.Name(file.Path), err)
	}
	return out.Flush()
}

func writeChange(out *bufio.Writer, file File, before, after Version) error {
	from, to := &blob{Version: before, sha256: file.SHA256}, &blob{Version: after, sha256: file.SHA256}
	oldPath := cmp.Or(file.From, file.Path)
	for _, b := range []*blob{from, to} {
		if err := b.check(); err != nil {
			return err
		}
	}
	if changesKind(from, to) {
		if err := writeChange(out, File{Path: oldPath, SHA256: file.SHA256}, before, Version{}); err != nil {
			return err
		}
		return writeChange(out, File{Path: file.Path, SHA256: file.SHA256}, Version{}, after)
	}
	differ, err := compare(from, to)
	if err != nil || !differ && from.Mode == to.Mode && file.From == "" {
		return err
	}
	writeHeader(out, file, from, to)
	fromName, toName := from.label("a/"+oldPath), to.label("b/"+file.Path)
	switch {
	case !differ:
	case tooLarge(from, to):
		fmt.Fprintf(out, "Binary files %s and %s differ\n", fromName, toName)
	case from.isText() && to.isText():
		writeIndex(out, from, to, shortIDSize)
		writeHunks(out, fromName, toName, from.content, to.content)
	default:
		writeIndex(out, from, to, from.idSize())
		return writeBinary(out, to)
	}
	return nil
}

// changesKind reports whether a link replaces a file, or a file a link. A patch
// removes the one and adds the other.
func changesKind(from, to *blob) bool {
	return from.exists() && to.exists() && (from.Mode == modeLink) != (to.Mode == modeLink)
}

func tooLarge(from, to *blob) bool { return max(from.Size, to.Size) >= maxPatchSize }

// compare loads both blobs, unless their sizes say all that will be written.
func compare(from, to *blob) (differ bool, err error) {
	if tooLarge(from, to) && from.Size != to.Size {
		return true, nil
	}
	if err := from.load(); err != nil {
		return false, err
	}
	if err := to.load(); err != nil {
		return false, err
	}
	return from.id != to.id || !bytes.Equal(from.content, to.content), nil
}

func writeHeader(out io.Writer, file File, from, to *blob) {
	fmt.Fprintf(out, "diff --git %s %s\n", quote("a/"+cmp.Or(file.From, file.Path)), quote("b/"+file.Path))
	switch {
	case !from.exists():
		fmt.Fprintf(out, "new file mode %o\n", to.Mode)
	case !to.exists():
		fmt.Fprintf(out, "deleted file mode %o\n", from.Mode)
	case from.Mode != to.Mode:
		fmt.Fprintf(out, "old mode %o\nnew mode %o\n", from.Mode, to.Mode)
	}
	if file.From != "" {
		fmt.Fprintf(out, "similarity index %d%%\nrename from %s\nrename to %s\n", file.Similarity, quote(file.From), quote(file.Path))
	}
}

func writeIndex(out io.Writer, from, to *blob, idSize int) {
	fmt.Fprintf(out, "index %x..%x", from.id[:idSize], to.id[:idSize])
	if from.Mode == to.Mode {
		fmt.Fprintf(out, " %o", to.Mode)
	}
	fmt.Fprintln(out)
}

func hunks(from, to []byte) []byte {
	// The library's own header has no names here, and is dropped.
	_, lines, _ := bytes.Cut(diff.Diff("", from, "", to), []byte("\n+++ \n"))
	return lines
}

func writeHunks(out io.Writer, fromName, toName string, from, to []byte) {
	lines := hunks(from, to)
	if len(lines) == 0 {
		return // An empty file came or went.
	}
	end := func(name string) string {
		if strings.Contains(name, " ") {
			return "\t" // or what follows the space could be read as a date
		}
		return ""
	}
	fmt.Fprintf(out, "--- %s%s\n+++ %s%s\n%s", fromName, end(fromName), toName, end(toName), lines)
}

// quote spells a name as git does, in plain ASCII.
func quote(name string) string {
	const special, escaped = "\a\b\t\n\v\f\r\"\\", `abtnvfr"\`
	var out []byte
	for _, c := range []byte(name) {
		switch i := strings.IndexByte(special, c); {
		case i >= 0:
			out = append(out, '\\', escaped[i])
		case c < ' ' || c > '~':
			out = fmt.Appendf(out, `\%03o`, c)
		default:
			out = append(out, c)
		}
	}
	if len(out) == len(name) {
		return name
	}
	return `"` + string(out) + `"`
}
