package clone

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parcai/parcai/internal/parallel"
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
