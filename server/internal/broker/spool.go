package broker

import (
	"bytes"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/parcai/parcai/internal/parallel"
)

const maxSpooled = 1 << 30

// Spools bounds the disk that its spools take together. The zero value is ready.
type Spools struct{ used atomic.Int64 }

// Spool goes on receiving a stream while a prompt waits, into a file without a name. That a
// sender has given up shows only behind all that it has sent, and its request must not go out later.
type Spool struct {
	file *os.File
	all  *Spools

	mu   sync.Mutex
	size int64
	// charged is its part of all.used.
	charged int64
	// whole is set by the first Read, which ends the spooling.
	whole io.Reader

	// done is closed by receive, once rest has what follows the file.
	done chan struct{}
	rest io.Reader
}

// New starts to receive. Where there is no room, the sender just waits.
func (all *Spools) New(source io.Reader, folder string) *Spool {
	file, err := os.CreateTemp(folder, "upload-")
	if err != nil {
		return &Spool{whole: source}
	}
	_ = os.Remove(file.Name())
	s := &Spool{file: file, all: all, done: make(chan struct{}), rest: source}
	go s.receive(source)
	return s
}

func (s *Spool) receive(source io.Reader) {
	defer close(s.done)
	defer parallel.Contain(nil)
	buffer := make([]byte, 64<<10)
	for {
		size, err := source.Read(buffer)
		if err != nil {
			source = readerFunc(func([]byte) (int, error) { return 0, err })
		}
		if err != nil || !s.keep(buffer[:size]) {
			s.rest = io.MultiReader(bytes.NewReader(buffer[:size]), source)
			return
		}
	}
}

func (s *Spool) keep(data []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.whole != nil || s.all.used.Load() >= maxSpooled {
		return false
	}
	if _, err := s.file.Write(data); err != nil {
		return false
	}
	s.size += int64(len(data))
	s.charged += int64(len(data))
	s.all.used.Add(int64(len(data)))
	return true
}

// Read gives the whole stream. What has come already does not wait for what has not.
func (s *Spool) Read(into []byte) (int, error) {
	s.mu.Lock()
	if s.whole == nil {
		s.whole = io.MultiReader(io.NewSectionReader(s.file, 0, s.size), readerFunc(func(into []byte) (int, error) {
			<-s.done
			return s.rest.Read(into)
		}))
	}
	s.mu.Unlock()
	return s.whole.Read(into)
}

// Close frees the file, and leaves the source open.
func (s *Spool) Close() error {
	if s.file == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all.used.Add(-s.charged)
	s.charged = 0
	return s.file.Close()
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }
