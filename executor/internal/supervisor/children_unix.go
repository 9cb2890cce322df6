//go:build unix

package supervisor

import (
	"errors"
	"runtime"
	"sync"
	"syscall"
)

// children starts processes from one thread, whose state they inherit, and reaps
// them together with every orphan.
type children struct {
	jobs chan func()
	// born wakes the reaper after it has found no child.
	born chan struct{}
	// started, if set before the first start, hears of each child.
	started func(pid int)
	// changed, if set before the first start, hears of all that wait reports.
	changed func(pid int, status syscall.WaitStatus)
	// through carries out each fork. It may be replaced before the first start.
	through func(fork func() (int, error)) (int, error)

	mu    sync.Mutex
	ended map[int]chan syscall.WaitStatus
}

type child struct {
	pid   int
	ended <-chan syscall.WaitStatus
}

func newChildren() *children {
	c := &children{jobs: make(chan func()), born: make(chan struct{}, 1), ended: map[int]chan syscall.WaitStatus{}}
	c.through = func(fork func() (int, error)) (int, error) { return fork() }
	go func() {
		runtime.LockOSThread()
		for job := range c.jobs {
			job()
		}
	}()
	go c.reap()
	return c
}

// onThread runs a job on the thread that starts processes.
func (c *children) onThread(job func()) {
	done := make(chan struct{})
	c.jobs <- func() {
		defer close(done)
		job()
	}
	<-done
}

// startNoMore returns when no start is under way, and makes later ones wait for good.
func (c *children) startNoMore() { c.jobs <- func() { select {} } }

func (c *children) start(fork func() (int, error)) (started child, err error) {
	ended := make(chan syscall.WaitStatus, 1)
	c.onThread(func() {
		// The reaper must not look the child up before it is listed.
		c.mu.Lock()
		defer c.mu.Unlock()
		if started.pid, err = c.through(fork); err == nil {
			c.ended[started.pid], started.ended = ended, ended
			if c.started != nil {
				c.started(started.pid)
			}
		}
	})
	select {
	case c.born <- struct{}{}:
	default:
	}
	return started, err
}

func (c *children) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			<-c.born
		}
		if err == nil && c.changed != nil {
			c.changed(pid, status)
		}
		// A child that has asked to be traced is reported when it stops, too.
		if err != nil || status.Stopped() {
			continue
		}
		c.mu.Lock()
		if ended, ok := c.ended[pid]; ok {
			ended <- status
			delete(c.ended, pid)
		}
		c.mu.Unlock()
	}
}
