package hold

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/parcai/parcai/server/internal/broker/effect"
)

// maxSpooled bounds the disk that one waiting request takes.
const maxSpooled = 1 << 30

// head keeps as much of a body as has been looked at.
type head struct {
	request *http.Request
	source  io.ReadCloser
	kept    bytes.Buffer
}

// open reads from the start again.
func (h *head) open() io.Reader {
	return effect.Bounded(io.MultiReader(bytes.NewReader(h.kept.Bytes()), io.TeeReader(h.source, &h.kept)))
}

func (h *head) putBack() {
	if h.kept.Len() > 0 {
		h.request.Body = readCloser{io.MultiReader(&h.kept, h.source), h.source}
	}
}

type readCloser struct {
	io.Reader
	io.Closer
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }

// spool goes on receiving a body, into a file without a name, until stop. On HTTP/1 a client's
// leaving shows only behind all that it has sent, and a request that it gave up must not go out later.
func spool(r *http.Request, folder string) (stop func()) {
	if r.ContentLength == 0 {
		return func() {}
	}
	s := &spooler{source: r.Body, done: make(chan struct{})}
	context.AfterFunc(r.Context(), s.close)
	go s.receive(folder)
	r.Body = readCloser{readerFunc(func(into []byte) (int, error) {
		<-s.done
		return s.whole.Read(into)
	}), r.Body}
	return func() { s.stopped.Store(true) }
}

type spooler struct {
	source  io.Reader
	stopped atomic.Bool
	// done is closed by receive, once file and whole are set.
	done  chan struct{}
	file  *os.File
	whole io.Reader
}

func (s *spooler) receive(folder string) {
	defer close(s.done)
	s.whole = s.source
	file, err := os.CreateTemp(folder, "upload-")
	if err != nil {
		s.whole = readerFunc(func([]byte) (int, error) { return 0, err })
		return
	}
	_ = os.Remove(file.Name())
	s.file = file
	size, err := io.Copy(file, io.LimitReader(readerFunc(func(into []byte) (int, error) {
		if s.stopped.Load() {
			return 0, io.EOF
		}
		return s.source.Read(into)
	}), maxSpooled))
	rest := s.source
	if err != nil {
		rest = readerFunc(func([]byte) (int, error) { return 0, err })
	}
	s.whole = io.MultiReader(io.NewSectionReader(file, 0, size), rest)
}

func (s *spooler) close() {
	<-s.done
	if s.file != nil {
		s.file.Close()
	}
}
