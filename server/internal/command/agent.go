package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/server/internal/session"
	"github.com/parcai/parcai/store"
)

// addPreset gives an agent its hosts, and returns the paths that it has to be shown.
func (c *Command) addPreset(flags *policy.Flags, own []policy.Agent) (shown []policy.Path, err error) {
	t := c.Target
	preset, err := agent.Choose(c.Command.Argv[0], own)
	if err != nil {
		return nil, err
	}
	var folders []string
	folders, flags.Hosts = preset.Grants(c.Environ, t.Home, t.Project, t.Cwd, c.Command.Argv[0])
	if preset.Name != "" {
		program, err := os.Executable()
		if err != nil {
			return nil, fmt.Errorf("cannot find parcaid, which is the agent's hook: %w", err)
		}
		c.agent = &session.Agent{Preset: preset, Program: ResolveLinks(program)}
		folders = append(folders, c.agent.Program)
	}
	for _, folder := range folders {
		if !relpath.Holds(t.Project, folder) {
			shown = append(shown, policy.Path{Path: folder, From: "the agent's preset"})
		}
	}
	return shown, nil
}

// withoutPreset says what an agent that parcai does not know will lack.
func (c *Command) withoutPreset() []problem.Notice {
	var granted []string
	for _, grant := range slices.Concat(c.Input.Policy.Allow, c.Input.Policy.RW) {
		granted = append(granted, grant.Path)
	}
	if notice, due := agent.MissingSettings(c.Environ, c.Target.Home, c.Target.Cwd, c.Command.Argv[0], granted); due {
		return []problem.Notice{notice}
	}
	return nil
}

// JudgeForAgent takes a script that this running agent is about to run itself through
// the gate, under the agent's own flags. The script is then the call id, and is logged when that ends.
func (c *Command) JudgeForAgent(ctx context.Context, id, script, dir string, env []string) error {
	request := Request{Target: c.Target, Flags: c.Flags, Environ: c.Environ, Yes: c.Yes}
	request.Script, request.Shell, request.Cwd = &script, c.Shell, c.Cwd
	inner, _, err := c.runner.Resolve(ctx, request)
	if err != nil {
		return err
	}
	if c.Command.Terminal != nil {
		// Without a terminal, a script or another program is behind the agent, and only watchers are asked.
		inner.Caller = c.Caller
	}
	inner.Cwd, inner.record = dir, store.CommandRecord{ByAgent: true}
	err = inner.attempt(ctx, func(at *session.Attempt) error {
		if err := at.PrepareInAgent(c.Run, dir, env); err != nil {
			return err
		}
		if err := inner.judge(at); err != nil {
			return err
		}
		at.BeginCall(c.Run, id, inner.Label, func(step uint64) {
			c.Run.Withdraw("call " + id)
			inner.record.Step = step
			inner.Record(0, false)
		})
		c.Run.Agree("call "+id, inner.agreedPushes(at))
		c.Run.AgreeToRequests("call "+id, inner.agreedRequests(at))
		return nil
	})
	if err != nil {
		inner.Record(0, true)
	}
	return err
}

// BeginCall starts a call of this running agent or shell that the gate has no say in.
func (c *Command) BeginCall(ctx context.Context, id, label string) error {
	return c.Run.BeginCall(ctx, id, c.redact(label))
}

// CheckpointForAgent saves all that this running agent can write to.
func (c *Command) CheckpointForAgent(ctx context.Context, label string) error {
	silent := &Command{session: c.session}
	return silent.attempt(ctx, func(at *session.Attempt) error {
		if err := at.PrepareInAgent(c.Run, "", nil); err != nil {
			return err
		}
		scope, unsaved := at.Scope([]string{"/"})
		return errors.Join(unsaved, at.Checkpoint(scope, cmp.Or(label, "by the agent")))
	})
}
