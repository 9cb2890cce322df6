package server

import (
	"sync"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/problem"
)

// maxNotices is how many different notices one command gets while it runs; `log` has the rest.
const maxNotices = 50

// noticeQueue passes a sandbox's notices on, each once, without making the sandbox wait.
type noticeQueue struct {
	mu   sync.Mutex
	seen map[problem.Notice]bool
	// pending is closed by close.
	pending chan problem.Notice
	closed  bool
	sent    sync.WaitGroup
	send    func(...problem.Notice)
}

func (q *noticeQueue) add(notice problem.Notice) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || q.seen[notice] || len(q.seen) == maxNotices {
		return
	}
	if q.pending == nil {
		q.seen, q.pending = map[problem.Notice]bool{}, make(chan problem.Notice, maxNotices)
		q.sent.Go(func() {
			defer parallel.Contain(nil)
			for notice := range q.pending {
				q.send(notice)
			}
		})
	}
	q.seen[notice] = true
	q.pending <- notice
}

// close returns when all that was added has been sent.
func (q *noticeQueue) close() {
	q.mu.Lock()
	if !q.closed && q.pending != nil {
		close(q.pending)
	}
	q.closed = true
	q.mu.Unlock()
	q.sent.Wait()
}
