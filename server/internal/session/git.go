package session

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/sandboxfs"
)

const (
	// gitPatience bounds all of one attempt's calls of git together.
	gitPatience  = 3 * time.Second
	maxGitOutput = 8 << 20
	gitPATH      = "PATH=/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin:/run/current-system/sw/bin"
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
		Env:  []string{gitPATH, "HOME=" + a.Home, "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C"},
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

// runGit runs git for a merge, in a sandbox of its own that has no network and no home.
func (s *Session) runGit(scratch string, command gitmerge.Command) (gitmerge.Output, error) {
	const patience = 5 * time.Minute
	name, err := s.manager.ChooseBackend(policy.Policy{Backend: cmp.Or(s.lastBackend, "auto")})
	backend := executor.BackendNamed(name)
	if err == nil && backend.Info().Overlays {
		err = s.pool.startHolder()
	}
	if err != nil {
		return gitmerge.Output{}, err
	}
	box, err := backend.Launch(plan.ForTool(backend.Info().Capabilities, os.Getuid(), scratch, command.Reads), filepath.Join(s.Dir, "holder"), s.pool.holder)
	if err != nil {
		return gitmerge.Output{}, err
	}
	defer box.Close(0)
	stdout, stderr := &boundedBuffer{}, &boundedBuffer{}
	process, err := box.Start(executor.Command{
		Argv: append([]string{"git"}, command.Args...), Env: append([]string{gitPATH, "TMPDIR=" + scratch, "xcrun_db=" + scratch + "/xcrun_db"}, command.Env...),
		Dir: command.Dir, Umask: 0o022, Stdout: stdout, Stderr: stderr,
	})
	if err != nil {
		return gitmerge.Output{}, err
	}
	defer time.AfterFunc(patience, process.Kill).Stop()
	_, _ = io.Copy(process.Stdin(), command.Stdin) // Git says so itself if its input is cut short.
	process.Stdin().Close()
	ended, err := process.Wait()
	if err == nil && (ended.Signal != 0 || stdout.overflowed) {
		err = fmt.Errorf("git %s was killed, or said too much", command.Args[0])
	}
	return gitmerge.Output{Stdout: stdout.kept.Bytes(), Stderr: stderr.kept.Bytes(), Status: ended.Code}, err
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
