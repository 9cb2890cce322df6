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
	"github.com/parcai/parcai/internal/history"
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

func requestOf(s *Session, with policy.Policy, script string) Request {
	with.Clone = "auto"
	input := plan.Input{
		Policy: with, Project: s.Project, Home: os.Getenv("HOME"), UID: os.Geteuid(),
		StateDir: filepath.Dir(filepath.Dir(s.Dir)), SessionDir: s.Dir, Capabilities: plan.Capabilities{Overlays: true},
	}
	command := executor.Command{Argv: []string{"sh", "-c", script}, Stdout: io.Discard, Umask: 0o022}
	return Request{Input: input, Command: command, HostCwd: s.Project}
}

func start(t *testing.T, s *Session, with policy.Policy, script string) (run *Run) {
	t.Helper()
	_, err := s.Attempt(t.Context(), nil, func(a *Attempt) (err error) {
		must(t, a.Prepare(requestOf(s, with, script)))
		run, err = a.Start(nil)
		return err
	})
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
	if _, err := s.do(t.Context(), nil, func() error { return s.staging.claim(s.clone, policy.Apply, "--"+policy.Apply.String()) }); !errors.Is(err, ErrRefused) {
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

// onlyAReadPasses runs inside the slow part of an attempt, so a read that waited would never end.
func onlyAReadPasses(t *testing.T, s *Session) {
	var status clone.Status
	_, err := s.Read(t.Context(), func(c *clone.Clone) (err error) {
		status, err = c.Status(nil)
		return err
	})
	if err != nil || len(status.Changes) != 1 {
		t.Errorf("a read: %+v, %v", status, err)
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Stop(impatient); !errors.Is(err, context.Canceled) {
		t.Errorf("a stop: %v", err)
	}
}

func TestOnlyAReadPassesTheAnalysis(t *testing.T) {
	for name, with := range map[string]policy.Policy{"staged": {}, "in place, with the clone closed": {Mode: policy.InPlace}} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, time.Hour)
			finish(t, start(t, s, policy.Policy{}, `touch file`))
			must(t, s.Stop(t.Context()))
			_, err := s.Attempt(t.Context(), nil, func(a *Attempt) error {
				must(t, a.Prepare(requestOf(s, with, `true`)))
				onlyAReadPasses(t, s)
				if _, sees := a.View.Type(filepath.Join(s.Project, "file")); sees != (with.Mode == policy.Stage) {
					t.Errorf("the analysis sees the staged file: %v", sees)
				}
				_, err := a.View.Git(s.Project, "--version")
				onlyAReadPasses(t, s)
				return err
			})
			must(t, err)
		})
	}
}

func TestOnlyAReadPassesTheCopiesOfACheckpoint(t *testing.T) {
	s := newSession(t, time.Hour)
	finish(t, start(t, s, policy.Policy{}, `touch ~/file`))
	copies := 0
	progress := func(action string, _, _ int) {
		if action == "saving" {
			copies++
			onlyAReadPasses(t, s)
		}
	}
	_, err := s.Attempt(t.Context(), progress, func(a *Attempt) error {
		must(t, a.Prepare(requestOf(s, policy.Policy{}, `true`)))
		return a.Save(history.Scope{Home: []string{"."}}, "")
	})
	if err != nil || copies == 0 {
		t.Errorf("after %d copies: %v", copies, err)
	}
}

func TestAStaleAttemptLeavesNoStep(t *testing.T) {
	for name, kill := range map[string]func(*Attempt) error{
		"sandbox": func(a *Attempt) error { return a.box.Close(0) },
		"holder":  func(a *Attempt) error { return a.session.pool.holder.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, time.Hour)
			finish(t, start(t, s, policy.Policy{NoNetwork: true}, `echo private >~/file; sleep 600 &`))
			_, err := s.Attempt(t.Context(), nil, func(a *Attempt) error {
				must(t, a.Prepare(requestOf(s, policy.Policy{}, `true`)))
				must(t, a.Save(history.Scope{Home: []string{"."}}, ""))
				if a.guard == nil {
					t.Error("nothing was saved")
				}
				must(t, kill(a))
				<-a.box.Done()
				_, err := a.Start(nil)
				return err
			})
			if !errors.As(err, &Stale{}) {
				t.Errorf("got %v", err)
			}
			finish(t, start(t, s, policy.Policy{}, `true`))
			_, err = s.ReadHistory(t.Context(), func(c *clone.Clone) error {
				if steps := c.Steps(); len(steps) != 0 || clone.WasInterrupted(s.Dir) {
					t.Errorf("a guard is left, or the steps %+v", steps)
				}
				return nil
			})
			must(t, err)
		})
	}
}

func TestAReaderLeavesThePreparedSandboxAlone(t *testing.T) {
	s := newSession(t, time.Hour)
	granted := filepath.Join(s.Project, "granted")
	must(t, os.WriteFile(granted, nil, 0o644))
	var run *Run
	_, err := s.Attempt(t.Context(), nil, func(a *Attempt) error {
		must(t, a.Prepare(requestOf(s, policy.Policy{RW: []policy.Path{{Path: granted, From: "--rw"}}}, `true`)))
		must(t, os.WriteFile(granted+".new", nil, 0o644))
		must(t, os.Rename(granted+".new", granted))
		_, err := s.Read(t.Context(), (*clone.Clone).Refresh)
		must(t, err)
		run, err = a.Start(nil)
		return err
	})
	must(t, err)
	finish(t, run)
}
