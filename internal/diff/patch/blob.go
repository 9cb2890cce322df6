package patch

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
)

const shortIDSize = 4

var errChanged = errors.New("it changed while it was read")

// objectID has room for either hash.
type objectID [sha256.Size]byte

// blob is a version together with what reading it showed.
type blob struct {
	Version
	sha256  bool
	id      objectID // zero if absent
	content []byte   // only up to MaxTextSize
}

func (b *blob) exists() bool { return b.Mode != modeAbsent }

func (b *blob) idSize() int {
	if b.sha256 {
		return sha256.Size
	}
	return sha1.Size
}

func (b *blob) small() bool { return b.Size <= MaxTextSize }

func (b *blob) isText() bool { return b.small() && bytes.IndexByte(b.content, 0) < 0 }

func (b *blob) label(name string) string {
	if !b.exists() {
		return "/dev/null"
	}
	return quote(name)
}

func (b *blob) check() error {
	switch {
	case !b.exists():
		b.Size = 0
	case b.Mode != modeFile && b.Mode != modeExecutable && b.Mode != modeLink:
		return fmt.Errorf("a patch cannot hold mode %o", b.Mode)
	case b.Size < 0 || b.Open == nil:
		return errors.New("its content is missing")
	}
	return nil
}

func (b *blob) load() (err error) {
	switch {
	case !b.exists():
	case b.small():
		content := bytes.NewBuffer(make([]byte, 0, b.Size))
		b.id, err = b.stream(content)
		b.content = content.Bytes()
	default:
		b.id, err = b.stream(io.Discard)
	}
	return err
}

// writeContent writes the very content that load saw, or fails.
func (b *blob) writeContent(w io.Writer) error {
	if b.small() {
		_, err := w.Write(b.content)
		return err
	}
	id, err := b.stream(w)
	if err == nil && id != b.id {
		return errChanged
	}
	return err
}

func (b *blob) stream(w io.Writer) (objectID, error) {
	content, err := b.Open()
	if err != nil {
		return objectID{}, err
	}
	defer content.Close()
	sum := sha1.New()
	if b.sha256 {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", b.Size)
	// One byte more shows a file that has grown.
	size, err := io.Copy(io.MultiWriter(sum, w), io.LimitReader(content, b.Size+1))
	if err == nil && size != b.Size {
		err = errChanged
	}
	var id objectID
	copy(id[:], sum.Sum(nil))
	return id, err
}
