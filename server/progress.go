package server

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/parcai/parcai/internal/parallel"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

// progressInterval is also how long work may take before anything is reported.
const progressInterval = 250 * time.Millisecond

// sendProgress reports long work without ever making it wait for the client. report is never
// called twice at once, and done returns when the stream is free for other messages.
func sendProgress(send func(*parcaiv1.Progress)) (report session.Progress, done func()) {
	var sending atomic.Bool
	var sent sync.WaitGroup
	last := time.Now()
	return func(action string, done, total int) {
		if time.Since(last) < progressInterval || !sending.CompareAndSwap(false, true) {
			return
		}
		last = time.Now()
		sent.Go(func() {
			defer parallel.Contain(nil)
			defer sending.Store(false)
			send(&parcaiv1.Progress{Action: action, Done: uint64(done), Total: uint64(total)})
		})
	}, sent.Wait
}
