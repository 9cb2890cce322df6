package session

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/testkit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTidyingKeepsWhatCommandsWrote(t *testing.T) {
	s := newSession(t, time.Hour)
	finish(t, start(t, s, policy.Policy{}, `echo kept | tee draft ~/note /tmp/note /var/tmp/note`))
	must(t, s.Stop(t.Context()))
	s.manager.tidy(time.Now().Add(365 * day))
	finish(t, start(t, s, policy.Policy{}, `test "$(cat draft ~/note /tmp/note /var/tmp/note | grep -c kept)" = 4`))
}

func TestASessionThatNeverStartedIsForgotten(t *testing.T) {
	s := newSession(t, time.Hour)
	if s.manager.tidy(time.Now()); s.manager.Find(s.Project, s.Name) != s {
		t.Error("it went while a request may hold it")
	}
	if s.manager.tidy(time.Now().Add(2 * day)); s.manager.Find(s.Project, s.Name) != nil {
		t.Error("it is still there")
	}
}

func TestTidyingComesByItself(t *testing.T) {
	s := newSession(t, 20*time.Millisecond)
	finish(t, start(t, s, policy.Policy{}, `true`))
	unwanted := s.manager.Ensure(s.Project, "unwanted")
	s.manager.mu.Lock()
	unwanted.wanted, s.manager.tidied = time.Time{}, time.Now().Add(-day)
	s.manager.mu.Unlock()
	finish(t, start(t, s, policy.Policy{}, `true`))
	await(t, "a round after the session went idle", func() bool { return s.manager.Find(s.Project, "unwanted") == nil })
}

func TestAnIdleSessionHoldsNoDescriptor(t *testing.T) {
	s := newSession(t, 20*time.Millisecond)
	descriptors := func() int {
		open, err := os.ReadDir("/dev/fd")
		must(t, err)
		return len(open)
	}
	before := descriptors()
	finish(t, start(t, s, policy.Policy{}, `mkdir folder; touch folder/file`))
	await(t, "the watchers and the holder to be closed", func() bool { return s.Info().Sandboxes == 0 && descriptors() <= before })
}

func TestAMovedProjectIsToldFromANewOne(t *testing.T) {
	s := newSession(t, time.Hour)
	if identityOf(s.Project) == "" {
		t.Skip("the filesystem keeps no birth times")
	}
	finish(t, start(t, s, policy.Policy{}, `touch draft`))
	must(t, s.Stop(t.Context()))
	moved := testkit.TempDir(t) + "/moved"
	must(t, os.Rename(s.Project, moved))
	if told := s.manager.LeftBehind(moved); len(told) != 1 || !strings.Contains(told[0].Message, s.Project) || !s.Info().ProjectGone() {
		t.Errorf("moved: %v", told)
	}
	must(t, os.Remove(moved))
	must(t, os.Mkdir(moved, 0o700))
	if told := s.manager.LeftBehind(moved); told != nil {
		t.Errorf("made anew: %v", told)
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}
