package session

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/sandboxfs"
)

const (
	// gitPatience bounds all of one attempt's calls of git together.
	gitPatience  = 3 * time.Second
	maxGitOutput = 8 << 20
)

type viewWithGit struct {
	*sandboxfs.View
	attempt *Attempt
}

// launchForGit starts a sandbox that shows the attempt's project, with no network and no real writes outside it.
func (a *Attempt) launchForGit() (*sandbox, error) {
	s, input := a.session, a.input
	resume := s.lock.recall()
	defer resume()
	input.Policy.Allow, input.Policy.RW = slices.Concat(input.Policy.Allow, input.Policy.RW), nil
	input.Policy.NoNetwork, input.Policy.Secrets, input.Policy.Mode = true, false, policy.InPlace
	if a.view != nil && !a.view.inPlace() {
		input.Policy.Mode = policy.Stage
	}
	if err := s.materialise(); err != nil {
		return nil, err
	}
	// What is said of this sandbox is nothing to the caller.
	defer func(before []problem.Notice) { s.notices.fresh = before }(s.notices.fresh)
	v, err := a.planView(Request{Input: input}, ShapeOf(input))
	if err == nil {
		err = plan.Prepare(v.input)
	}
	if err != nil {
		return nil, err
	}
	return s.pool.sandboxFor(v.plan, input, s.clone)
}

// Git runs in a sandbox, since a repository's settings can make it start programs.
func (v viewWithGit) Git(dir string, args ...string) (_ []byte, err error) {
	a := v.attempt
	if a.gitTime >= gitPatience {
		return nil, context.DeadlineExceeded
	}
	if a.box == nil {
		if a.box, err = a.launchForGit(); err != nil {
			return nil, err
		}
	}
	output, started := &boundedBuffer{}, time.Now()
	process, err := a.box.Start(executor.Command{
		Argv: append([]string{"git", "-c", "core.fsmonitor=false"}, args...),
		Env:  []string{"PATH=/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin", "HOME=" + a.Home, "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C"},
		Dir:  dir, Umask: 0o022, Stdout: output, Stderr: &boundedBuffer{},
	})
	if err != nil {
		return nil, err
	}
	process.Stdin().Close()
	defer time.AfterFunc(gitPatience-a.gitTime, process.Kill).Stop()
	ended, err := process.Wait()
	a.gitTime += time.Since(started)
	if err == nil && (ended != executor.Exit{} || output.overflowed) {
		err = fmt.Errorf("git %s failed, or said too much", args[0])
	}
	return output.kept.Bytes(), err
}

type boundedBuffer struct {
	kept       bytes.Buffer
	overflowed bool
}

func (b *boundedBuffer) Write(data []byte) (int, error) {
	b.overflowed = b.overflowed || b.kept.Len()+len(data) > maxGitOutput
	if b.overflowed {
		return 0, bytes.ErrTooLarge
	}
	return b.kept.Write(data)
}
