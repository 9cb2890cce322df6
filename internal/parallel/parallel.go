// Package parallel spreads work over a few goroutines, and keeps a panic on any
// goroutine from ending the daemon.
package parallel

import (
	"runtime"
	"sync"
)

// Each calls work for 0 to count-1, and stops at the first error or panic. Before each
// call it tells announce, which is never called twice at once and may stop the work too.
func Each(count int, announce func(done int) error, work func(i int) error) error {
	var mu sync.Mutex
	var next int
	var failure error
	claim := func(last error) (int, bool) {
		mu.Lock()
		defer mu.Unlock()
		if failure == nil {
			failure = last
		}
		if failure == nil && next < count {
			failure = attempt(announce, next)
		}
		next++
		return next - 1, failure == nil && next <= count
	}
	var workers sync.WaitGroup
	for range min(count, runtime.GOMAXPROCS(0), 8) {
		workers.Go(func() {
			for i, ok := claim(nil); ok; {
				i, ok = claim(attempt(work, i))
			}
		})
	}
	workers.Wait()
	return failure
}

func attempt(call func(int) error, i int) (err error) {
	defer Contain(&err)
	return call(i)
}
