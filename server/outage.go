package server

import (
	"fmt"
	"io"
	"sync/atomic"

	"github.com/parcai/parcai/internal/problem"
)

// outage tells a command, once each time, that writes which no request waits for have begun to fail.
type outage struct {
	consequence string
	news        *atomic.Pointer[problem.Notice]
	told        atomic.Bool
}

// note hears how each write went.
func (o *outage) note(err error) {
	switch {
	case err == nil:
		o.told.Store(false)
	case !o.told.Load():
		notice := &problem.Notice{Message: fmt.Sprintf("%s: %v", o.consequence, err)}
		if problem.IsNoSpace(err) {
			notice.Hint = problem.FreeSpace
		}
		o.told.Store(o.news.CompareAndSwap(nil, notice))
	}
}

// notedWriter reports no failure itself, or zap would fill standard error instead.
type notedWriter struct {
	file   io.Writer
	outage *outage
}

func (w notedWriter) Write(line []byte) (int, error) {
	_, err := w.file.Write(line)
	w.outage.note(err)
	return len(line), nil
}
