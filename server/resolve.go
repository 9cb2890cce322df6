package server

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/session"
)

// resolveCommand gives a command its policy. It asks for trust if the project needs it and there is a caller.
func (s *service) resolveCommand(ctx context.Context, t target, start *parcaiv1.ExecStart, caller *inbox.Party) (c command, notices []problem.Notice, err error) {
	c = commandOf(t, start)
	environ := toStrings(start.GetEnviron())
	c.Caller, c.Input.Environ = caller, environ
	layers, err := s.loadLayers(t)
	if err != nil {
		return c, nil, err
	}
	grants, flags := layers.Grants(), flagsOf(start.GetFlags())
	flags.Secrets, flags.Escalate = flags.Secrets || s.isMasking(t), c.Escalate
	if layers.HasCommands() {
		flags = c.withCommands(flags, t, environ)
	}
	var shown []policy.Path
	if start.GetAgent() {
		if shown, err = c.withPreset(t, &flags); err != nil {
			return c, nil, err
		}
	}
	trusted, err := s.isTrusted(t, grants)
	if err != nil {
		return c, nil, err
	}
	resolved, err := layers.Resolve(flags, trusted)
	if err == nil && resolved.AwaitsTrust {
		if trusted, err = s.acceptGrants(ctx, t, grants, session.Approval{Callers: []*inbox.Party{caller}}); trusted {
			resolved, err = layers.Resolve(flags, true)
		} else {
			notices = append(notices, problem.Notice{
				Message: fmt.Sprintf("%s is not trusted, so these do not hold: %s", grants.File, strings.Join(grants.Lines, "; ")),
				Hint:    "run `parcaictl trust` to accept them",
			})
		}
	}
	if resolved.Allow = append(resolved.Allow, shown...); err == nil {
		if resolved.Backend, c.unconfinable = s.sessions.ChooseBackend(resolved); c.Escalate {
			c.unconfinable = nil
		}
	}
	c.Input = s.planInput(t, resolved, environ)
	if start.GetAgent() && c.Agent == nil && err == nil {
		notices = append(notices, c.withoutPreset(t)...)
	}
	return c, notices, cmp.Or(err, ctx.Err())
}

// plainPolicy is that of a command with no flags.
func (s *service) plainPolicy(t target) (policy.Policy, error) {
	layers, err := s.loadLayers(t)
	if err != nil {
		return policy.Policy{}, err
	}
	trusted, err := s.isTrusted(t, layers.Grants())
	if err != nil {
		return policy.Policy{}, err
	}
	return layers.Resolve(policy.Flags{Secrets: s.isMasking(t)}, trusted)
}
