package clone

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// surveyDelay leaves the processors to the launch of the first command.
const surveyDelay = 500 * time.Millisecond

// survey is findUnfit for the whole project, in the background.
type survey struct {
	found   atomic.Pointer[string]
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startSurvey(areas []*area, delay time.Duration) *survey {
	ctx, cancel := context.WithCancel(context.Background())
	s := &survey{cancel: cancel}
	s.running.Go(func() {
		defer parallel.Contain(nil)
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		for _, a := range areas {
			if why := findUnfit(a, func() bool { return ctx.Err() != nil }); why != "" {
				s.found.Store(&why)
				return
			}
		}
	})
	return s
}

func (s *survey) finding() string {
	if s == nil || s.found.Load() == nil {
		return ""
	}
	return *s.found.Load()
}

func (s *survey) stop() {
	if s != nil {
		s.cancel()
		s.running.Wait()
	}
}

// glance says why an overlay cannot serve, if a quick look shows that.
func glance(config Config) string {
	const quickEntries = 1000
	if runtime.GOOS != "linux" {
		return noOverlays
	}
	for _, a := range layAreas(&config, setup{Hidden: config.Shape.Hidden}) {
		if relpath.Holds(a.path, config.Dir) {
			return "parcai's state lies inside " + a.path
		}
		budget := quickEntries
		if why := findUnfit(a, func() bool { budget--; return budget < 0 }); why != "" {
			return why
		}
	}
	return ""
}

// findUnfit looks for what an overlay would show or change wrongly.
func findUnfit(a *area, enough func() bool) (why string) {
	root, err := nofollow.Open(a.path)
	if err != nil {
		return ""
	}
	defer root.Close()
	if root.Remote() {
		return a.path + " is on a network or FUSE filesystem"
	}
	uid, gid := uint32(os.Geteuid()), uint32(os.Getegid())
	_ = root.Walk(".", func(name string, found stamp) error {
		switch foreign := found.UID != uid || found.GID != gid; {
		case enough():
			return fs.SkipAll
		case a.hidden[name] || a.git.IsObject(name) && !foreign:
			return fs.SkipDir
		case found.IsFolder() && name != "." && !root.Writable(name) && (foreign || found.Mode&0o500 != 0o500):
			return fs.SkipDir // This user cannot change it on the host either.
		case foreign:
			why = fmt.Sprintf("%s belongs to another user or group", a.shown(name))
			return fs.SkipAll
		}
		return nil
	})
	return why
}
