package server

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/parcai/parcai/internal/parallel"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// progressInterval is also how long work may take before anything is reported.
const progressInterval = 250 * time.Millisecond

// progressSender reports long work without ever making it wait for the client.
type progressSender struct {
	send    func(*parcaiv1.Progress)
	last    time.Time
	sending atomic.Bool
	sent    sync.WaitGroup
}

func newProgressSender(send func(*parcaiv1.Progress)) *progressSender {
	return &progressSender{send: send, last: time.Now()}
}

// report is never called twice at once.
func (p *progressSender) report(action string, done, total int) {
	if time.Since(p.last) < progressInterval || !p.sending.CompareAndSwap(false, true) {
		return
	}
	p.last = time.Now()
	p.sent.Go(func() {
		defer parallel.Contain(nil)
		defer p.sending.Store(false)
		p.send(&parcaiv1.Progress{Action: action, Done: uint64(done), Total: uint64(total)})
	})
}

// wait returns when the stream is free for other messages.
func (p *progressSender) wait() { p.sent.Wait() }
