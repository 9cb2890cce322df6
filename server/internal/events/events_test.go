package events

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/parcai/parcai/internal/problem"
)

func TestASlowSubscriberMissesOnlyNotices(t *testing.T) {
	var bus Bus
	ctx, cancel := context.WithCancel(t.Context())
	queue := bus.Subscribe(ctx, "/project", "default")
	bus.Publish("/project", "other", Event{Notice: problem.Notice{Message: "another session's"}})
	for i := range 2 * maxPending {
		bus.Publish("/project", "default", Event{Notice: problem.Notice{Message: strconv.Itoa(i)}})
	}
	bus.Publish("/project", "default", Event{StagedMoved: true})
	bus.Publish("/project", "default", Event{StagedMoved: true})
	cancel()
	got := slices.Collect(queue.Until(ctx.Done()))
	if len(got) != maxPending+1 || got[0].Notice.Message != "0" || !got[maxPending].StagedMoved {
		t.Errorf("got %v", got)
	}
}
