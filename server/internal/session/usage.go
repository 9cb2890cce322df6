package session

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parcai/parcai/internal/parallel"
)

// usagePatience is how long a list waits for its figures.
const usagePatience = time.Second

// Usage is what a session holds.
type Usage struct {
	Size   Size
	Staged bool
	// StagedCount is nil if the session is stopped or busy.
	StagedCount *uint64
	Processes   int
	Ports       []uint16
}

// Size is that of a folder's files. With Partial there are more.
type Size struct {
	Bytes   uint64
	Partial bool
}

// Usages looks at sessions side by side. It starts none that is stopped, and leaves out what takes long.
func (m *Manager) Usages(ctx context.Context, infos []Info) []Usage {
	ctx, cancel := context.WithTimeout(ctx, usagePatience)
	defer cancel()
	usages := make([]Usage, len(infos))
	var all sync.WaitGroup
	for i, info := range infos {
		s, usage := m.ByID(info.ID), &usages[i]
		if s == nil {
			continue
		}
		usage.Staged = info.HoldsWork
		all.Go(func() { usage.Size = s.size.measure(ctx, s.Dir) })
		if info.open {
			all.Go(func() {
				if count := within(ctx, func() *uint64 { return s.countStaged(ctx) }); count != nil {
					usage.Staged, usage.StagedCount = *count > 0, count
				}
			})
		}
		all.Go(func() {
			running := within(ctx, info.running)
			usage.Processes, usage.Ports = running.Processes, running.Ports
		})
	}
	all.Wait()
	return usages
}

// within returns the zero value if ctx ends before the work does.
func within[T any](ctx context.Context, work func() T) (result T) {
	done := make(chan T, 1)
	go func() {
		defer close(done)
		defer parallel.Contain(nil)
		done <- work()
	}()
	select {
	case result = <-done:
	case <-ctx.Done():
	}
	return result
}

func (info Info) running() (usage Usage) {
	for _, box := range info.boxes {
		// A sandbox that cannot answer has died, and holds nothing.
		processes, ports, _ := box.Servers()
		usage.Processes, usage.Ports = usage.Processes+processes, append(usage.Ports, ports...)
	}
	slices.Sort(usage.Ports)
	usage.Ports = slices.Compact(usage.Ports)
	return usage
}

// countStaged leaves the session its notices and its idle timer, as nobody has used it.
func (s *Session) countStaged(ctx context.Context) *uint64 {
	if _, err := s.lock.acquire(ctx, nil); err != nil {
		return nil
	}
	defer s.unlock()
	// A scan that outlasts the list makes the next one quick.
	s.begin(context.Background(), nil)
	if s.clone == nil || s.clone.Outdated(s.git) {
		return nil
	}
	status, err := s.clone.Status(nil)
	if err != nil {
		return nil
	}
	return new(uint64(status.Count()))
}

// sizer measures a folder. A walk that outlasts its caller goes on, and serves the next.
type sizer struct {
	mu sync.Mutex
	// walking is nil between walks, and is closed at the end of one.
	walking chan struct{}
	sofar   atomic.Uint64
	last    atomic.Pointer[Size]
}

func (z *sizer) measure(ctx context.Context, dir string) Size {
	select {
	case <-z.start(dir):
	case <-ctx.Done():
	}
	if last := z.last.Load(); last != nil && last.Bytes >= z.sofar.Load() {
		return *last
	}
	return Size{Bytes: z.sofar.Load(), Partial: true}
}

func (z *sizer) start(dir string) <-chan struct{} {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.walking == nil {
		z.walking = make(chan struct{})
		z.sofar.Store(0)
		go z.walk(dir)
	}
	return z.walking
}

func (z *sizer) walk(dir string) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				z.sofar.Add(uint64(info.Size()))
			}
		}
		return nil // An overlay has a folder that nobody may enter.
	})
	z.mu.Lock()
	defer z.mu.Unlock()
	z.last.Store(&Size{Bytes: z.sofar.Load()})
	close(z.walking)
	z.walking = nil
}
