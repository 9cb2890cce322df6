package command

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/risk"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/server/internal/session"
)

// Layers reads the configuration files that hold for a target, and says whether the user
// has accepted the grants of the project's.
func (r *Runner) Layers(t Target) (layers *policy.Layers, trusted bool, err error) {
	return session.LoadLayers(policy.Sources{AdminFile: policy.AdminFile, UserFile: r.Dir.Config(), Project: t.Project, Home: t.Home, Cwd: t.Cwd}, r.Store)
}

// PlanInput is what a command under a policy is planned from.
func (r *Runner) PlanInput(t Target, resolved policy.Policy, environ []string) plan.Input {
	return plan.Input{
		Policy: resolved, Project: t.Project, Home: t.Home, OtherHomes: r.Homes, Environ: environ, UID: os.Geteuid(),
		StateDir: string(r.Dir), SessionDir: r.Sessions.Dir(t.Project, t.Session),
		Capabilities: executor.BackendNamed(resolved.Backend).Info().Capabilities,
	}.ForOneCommand()
}

// AcceptGrants trusts a project's file if the approval, which says who is asked, is given.
func (r *Runner) AcceptGrants(ctx context.Context, t Target, grants policy.Grants, approval session.Approval) (bool, error) {
	approval.Subject, approval.Title = grants.File, secrets.Redact(strings.Join(grants.Lines, "; "), nil, nil)
	approval.Prompt = inbox.Prompt{
		Kind: inbox.Trust, Title: grants.File + " asks for more than a sandbox has by default:", Details: grants.Lines, Question: "Trust it until it changes?",
	}
	answer, err := r.Sessions.Ensure(t.Project, t.Session).Trail.Approve(ctx, approval)
	if err == nil && answer.Yes {
		err = r.Store.SetTrusted(t.Project, grants.Digest)
	}
	return err == nil && answer.Yes, err
}

// Policy is that of a command with these flags. Nobody is asked for trust.
func (r *Runner) Policy(t Target, flags policy.Flags) (policy.Policy, error) {
	layers, trusted, err := r.Layers(t)
	if err != nil {
		return policy.Policy{}, err
	}
	return layers.Resolve(flags, trusted)
}

// resolvePolicy asks for trust if the project needs it and there is a caller.
func (c *Command) resolvePolicy(ctx context.Context) (resolved policy.Policy, notices []problem.Notice, err error) {
	r, t := c.runner, c.Target
	layers, trusted, err := r.Layers(t)
	if err != nil {
		return resolved, nil, err
	}
	grants, flags := layers.Grants(), c.Flags
	flags.Secrets, flags.Escalate = flags.Secrets || r.Sessions.IsMasking(t.Project, t.Session), c.Escalate
	if layers.HasCommands() && !c.interactive() {
		c.addCommands(&flags)
		flags.Literal = c.literal()
	}
	var shown []policy.Path
	if c.IsAgent {
		if shown, err = c.addPreset(&flags, layers.Agents()); err != nil {
			return resolved, nil, err
		}
	}
	resolved, err = layers.Resolve(flags, trusted)
	if err == nil && resolved.AwaitsTrust {
		trusted, err = r.AcceptGrants(ctx, t, grants, session.Approval{Callers: []*inbox.Party{c.Caller}})
		if trusted {
			resolved, err = layers.Resolve(flags, true)
		} else {
			notices = append(notices, problem.Notice{
				Message: fmt.Sprintf("%s is not trusted, so these do not hold: %s", grants.File, strings.Join(grants.Lines, "; ")),
				Hint:    "run `parcaictl trust` to accept them",
			})
		}
	}
	if resolved.HostRule != "" && err == nil {
		if refused, taken := c.takeHostRule(&resolved, flags.Literal); !taken {
			flags.Literal, notices = nil, append(notices, refused)
			resolved, err = layers.Resolve(flags, trusted)
		}
	}
	resolved.Allow = append(resolved.Allow, shown...)
	return resolved, slices.Concat(notices, resolved.Notices, c.hostRuleNotices(layers, resolved)), err
}

// addCommands adds to flags what the rules about commands are matched against.
func (c *Command) addCommands(flags *policy.Flags) {
	commands, complete := risk.Commands(c.unprepared(slices.Concat(c.Environ, flags.Env)))
	flags.Commands, flags.Complete = gate.PolicyCommands(commands), complete
	// A rule vouches for a program, and not for what --shell or --env would make of it.
	if len(flags.Env) > 0 || c.hasForeignShell() {
		flags.Complete = false
	}
}

func (c *Command) hasForeignShell() bool {
	return strings.Contains(c.Shell, "/") && !slices.Contains([]string{"/bin", "/usr/bin"}, strings.TrimSuffix(c.Shell, "/"+filepath.Base(c.Shell)))
}
