package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/testkit"
	"github.com/parcai/parcai/store"
)

func TestMain(m *testing.M) {
	executor.Main()
	os.Exit(testkit.Unprivileged(m))
}

func newSession(t *testing.T, idleTime time.Duration) *Session {
	t.Helper()
	state, project := testkit.TempDir(t), testkit.TempDir(t)
	records, err := store.Open(filepath.Join(state, "db"), time.Second)
	if err != nil {
		t.Fatal(err)
	}
	manager, err := NewManager(filepath.Join(state, "sessions"), records, zap.NewNop(), idleTime)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { manager.Stop(); records.Close() })
	return manager.Ensure(project, DefaultName)
}

func start(t *testing.T, s *Session, with policy.Policy, script string) *Run {
	t.Helper()
	with.Clone = "auto"
	input := plan.Input{
		Policy: with, Project: s.Project, Home: os.Getenv("HOME"), UID: os.Geteuid(),
		StateDir: filepath.Dir(filepath.Dir(s.Dir)), SessionDir: s.Dir, Capabilities: plan.Capabilities{Overlays: true},
	}
	command := executor.Command{Argv: []string{"sh", "-c", script}, Stdout: io.Discard, Umask: 0o022}
	attempt, err := s.Begin(t.Context(), nil)
	must(t, err)
	defer func() { _, _ = attempt.End(t.Context(), nil) }()
	must(t, attempt.Prepare(Request{Input: input, Command: command, HostCwd: s.Project}))
	run, err := attempt.Start(nil)
	must(t, err)
	return run
}

func finish(t *testing.T, run *Run) Result {
	t.Helper()
	run.Stdin().Close()
	exit, err := run.Wait()
	result, _, finishErr := run.Finish(true, nil)
	if err = errors.Join(err, finishErr); err != nil || exit.Code != 0 {
		t.Fatalf("exit %+v: %v", exit, err)
	}
	return result
}

func awaitSandboxes(t *testing.T, s *Session, want int) {
	t.Helper()
	await(t, fmt.Sprint(want, " sandboxes"), func() bool { return s.Info().Sandboxes == want })
}

func TestOnlyAnEmptySandboxStopsWhenIdle(t *testing.T) {
	s := newSession(t, 50*time.Millisecond)
	finish(t, start(t, s, policy.Policy{}, `echo kept >file; sleep 600 & echo $! >/tmp/pid`))
	finish(t, start(t, s, policy.Policy{NoNetwork: true}, `true`))
	awaitSandboxes(t, s, 1)
	finish(t, start(t, s, policy.Policy{}, `kill $(cat /tmp/pid)`))
	awaitSandboxes(t, s, 0)
	finish(t, start(t, s, policy.Policy{}, `test $(cat file) = kept`))
}

func TestWarmSandboxesAreBounded(t *testing.T) {
	s := newSession(t, time.Hour)
	for range maxWarm + 2 {
		finish(t, start(t, s, policy.Policy{Allow: []policy.Path{{Path: testkit.TempDir(t), From: "--allow"}}}, `true`))
	}
	awaitSandboxes(t, s, maxWarm)
}

func TestApplyLeavesTheWorkOfAConcurrentCommandStaged(t *testing.T) {
	s := newSession(t, time.Hour)
	applying := start(t, s, policy.Policy{Mode: policy.Apply}, `cat`)
	finish(t, start(t, s, policy.Policy{}, `echo unreviewed >file`))
	if result := finish(t, applying); result.Outcome != nil || !result.Staged {
		t.Errorf("got %+v", result)
	}
	if _, err := os.Stat(filepath.Join(s.Project, "file")); err == nil {
		t.Error("the other command's file was applied")
	}
}

func TestTheLastDiscardServesConcurrentOnes(t *testing.T) {
	s := newSession(t, time.Hour)
	slow := start(t, s, policy.Policy{Mode: policy.Discard}, `cat; test -e quick`)
	finish(t, start(t, s, policy.Policy{Mode: policy.Discard}, `touch quick`))
	if result := finish(t, slow); result.Outcome.Step == nil || result.Staged {
		t.Errorf("got %+v", result)
	}
}

func TestApplyDoesNotTakeTheLateWritesOfABackgroundProcess(t *testing.T) {
	s := newSession(t, time.Hour)
	finish(t, start(t, s, policy.Policy{Mode: policy.Discard}, `mkfifo /tmp/go /tmp/done; (cat /tmp/go; echo late >file; echo >/tmp/done) &`))
	finish(t, start(t, s, policy.Policy{Mode: policy.Apply}, `true`))
	if err := os.WriteFile(filepath.Join(s.Dir, "tmp/go"), nil, 0); err != nil {
		t.Fatal(err)
	}
	if _, err := os.ReadFile(filepath.Join(s.Dir, "tmp/done")); err != nil {
		t.Fatal(err)
	}
	if _, err := s.do(t.Context(), nil, func() error { return s.staging.claim(s.clone, policy.Apply) }); !errors.Is(err, ErrRefused) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestWhoOwnsTheStagedChanges(t *testing.T) {
	s := newSession(t, time.Hour)
	for _, step := range []struct {
		mode policy.Mode
		want owner
	}{{policy.Apply, forApply}, {policy.Stage, lingering}, {policy.InPlace, lingering}, {policy.Apply, forApply}, {policy.Discard, forApply}} {
		finish(t, start(t, s, policy.Policy{Mode: step.mode}, `true`))
		if s.staging.owner != step.want || s.Info().ForReview != (step.want != forApply) {
			t.Errorf("after %s: owner %d, stored as %v", step.mode, s.staging.owner, s.Info().ForReview)
		}
	}
}

func TestOnlyAReadPassesTheGateWhileItWaits(t *testing.T) {
	s := newSession(t, time.Hour)
	finish(t, start(t, s, policy.Policy{}, `touch file`))
	attempt, err := s.Begin(t.Context(), nil)
	must(t, err)
	s.lock.lend(func() {
		staged := false
		_, err := s.Read(t.Context(), func(c *clone.Clone) (err error) {
			staged, err = c.HasChanges()
			return err
		})
		if err != nil || !staged {
			t.Errorf("a read: %v, %v", staged, err)
		}
		impatient, cancel := context.WithCancel(t.Context())
		cancel()
		if _, _, err := s.Discard(impatient, nil, clone.DiscardOptions{}); !errors.Is(err, context.Canceled) {
			t.Errorf("a discard: %v", err)
		}
	})
	_, err = attempt.End(t.Context(), nil)
	must(t, err)
}
