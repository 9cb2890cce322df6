package hold

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/parcai/parcai/server/internal/broker/effect"
)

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

// spool goes on receiving a body while a prompt waits.
func (b *Broker) spool(r *http.Request) {
	if r.ContentLength == 0 {
		return
	}
	spooled := b.spools.New(r.Body, b.spoolIn)
	context.AfterFunc(r.Context(), func() { spooled.Close() })
	r.Body = readCloser{spooled, r.Body}
}
