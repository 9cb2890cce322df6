package history

import (
	"bytes"
	"io"
	"path/filepath"
	"strconv"

	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// Reader reads finished steps while the history goes on. They never change, but may
// be pruned meanwhile. It is safe for concurrent use, and must be closed.
type Reader struct {
	folder string
	steps  *nofollow.Dir
	store  *blob.Store
}

// Reader opens a reader.
func (h *History) Reader() (*Reader, error) {
	steps, err := h.steps.Sub(".")
	if err != nil {
		return nil, err
	}
	store, err := blob.Open(filepath.Join(h.Folder, blobFolder))
	if err != nil {
		steps.Close()
		return nil, err
	}
	return &Reader{h.Folder, steps, store}, nil
}

// Close releases the folders.
func (r *Reader) Close() {
	r.steps.Close()
	r.store.Close()
}

// Contents returns what a step did.
func (r *Reader) Contents(id uint64) (contents Contents, err error) {
	err = statefile.Read(filepath.Join(r.folder, strconv.FormatUint(id, 10), changesFile), &contents)
	return contents, err
}

// Content opens the bytes of a file, or the text of a link, any number of times.
type Content func() (io.ReadCloser, error)

// ContentOf returns bytes as Content.
func ContentOf(data []byte) Content {
	return func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
}

// Content finds a version's content, checked against its hash. Where the store lacks it, one of
// the files elsewhere may still be that version. It fails with ErrNotKept or blob.ErrDamaged.
func (r *Reader) Content(version Version, elsewhere func() []nofollow.Version) (Content, error) {
	failure := ErrNotKept
	if version.Blob.File != "" && version.Stamp.Size <= blob.Small {
		data, err := r.store.Read(version.Blob, version.Stamp.Size)
		if err == nil {
			return ContentOf(data), nil
		}
		failure = err
	} else if version.Blob.File != "" {
		file, err := checked(r.store.Dir().Version(version.Blob.File), version)
		if err == nil {
			return file.Open, nil
		}
		failure = err
	}
	if version.Kept != "" {
		file, err := checked(r.steps.Version(version.Kept), version)
		if err == nil {
			file.Stamp.Size = version.Stamp.Size
			return file.Open, nil
		}
		failure = err
	}
	for _, file := range elsewhere() {
		if isVersion(file, version) {
			return file.Open, nil
		}
	}
	return nil, failure
}

func isVersion(file nofollow.Version, version Version) bool {
	if file.Stamp.Type != version.Stamp.Type || file.Stamp.Size != version.Stamp.Size {
		return false
	}
	if version.Blob.Sum == "" {
		return file.Stamp.Like(version.Stamp)
	}
	_, err := checked(file, version)
	return err == nil
}
