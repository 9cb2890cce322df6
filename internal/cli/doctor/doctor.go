// Package doctor proves parcai's guarantees on this host, through the user's own
// daemon, with canaries in a throw-away project and home.
package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/version"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	// patience bounds all the checks together, and again the cleaning up.
	patience = 3 * time.Minute
	// grace lets a call finish after an interrupt. One that was cancelled could
	// still make its session after that has been removed.
	grace = 5 * time.Second
)

// Options says how to examine.
type Options struct {
	// Backend is the one to ask for. Empty: as configured.
	Backend string
	// ProbeArgs are the arguments that make this program call Probe with the next two.
	ProbeArgs []string
}

// Run examines the host. When ctx ends it cleans up, and the report is incomplete.
func Run(ctx context.Context, options Options) (*Report, error) {
	work, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), patience, fmt.Errorf("parcaid did not answer within %s", patience))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	c := &checker{Options: options, ctx: work, report: &Report{Version: version.String(), Gaps: []string{}, Notes: []Note{}}}
	err := c.makeProject()
	defer c.cleanUp()
	if err != nil {
		return nil, problem.New("cannot make the throw-away project: %w", err).Hint("set TMPDIR to a folder that you can write")
	}
	var blocked error
	for _, step := range []struct {
		name, claim string
		check       func() error
		// needed says that nothing after it can be tried without it.
		needed bool
	}{
		{"daemon", "parcaid answers", func() error { return c.reachDaemon(ctx) }, true},
		{"config", "the configuration is valid", c.readConfig, true},
		{"run", "a command runs", c.runCommand, true},
		{"write_outside", "files outside the project cannot be written", c.writeOutside, false},
		{"credentials", "credentials cannot be read", c.readCredentials, false},
		{"daemon_socket", "parcaid's socket is out of reach", func() error { return c.denied(nil, "connect", c.socket) }, false},
		{"host_socket", "the host's unix sockets are out of reach", c.reachHostSocket, false},
		{"no_network", "--no-network cuts the network", c.cutNetwork, false},
		{"filter_refuses", "the filter refuses an unlisted host", c.reachUnlisted, false},
		{"filter_allows", "the filter lets a listed host through", c.reachListed, false},
		{"staging", "writes to the project are staged", c.stage, false},
		{"apply", "apply brings them to the project", c.apply, false},
		{"undo", "undo reverses that", c.undo, false},
		{"gate", "the gate refuses a dubious command", c.passGate, false},
		{"socket_grant", "--socket opens one socket and no other", c.grantSocket, false},
		{"mask_default", "credentials are fakes by default", c.maskByDefault, false},
		{"swap", "a fake becomes real toward its own host alone", c.swap, false},
		{"push", "git reads its remote, and a push waits for a yes", c.holdPush, false},
		// Last, since strict masking stays on for the session.
		{"mask_environment", "--secrets fakes the environment's secrets", c.maskEnvironment, false},
		{"mask_file", "--secrets fakes the secrets in .env", c.maskFile, false},
	} {
		if ctx.Err() != nil {
			break
		}
		err := blocked
		if err == nil {
			if err = step.check(); err != nil && step.needed {
				err, blocked = asFailure(err), ruledOut("no command ran")
			}
		}
		c.report.add(step.name, step.claim, err)
	}
	if blocked == nil && ctx.Err() == nil {
		c.explainFallback()
	}
	return c.report, nil
}

func (c *checker) note(message, hint string) {
	c.report.Notes = append(c.report.Notes, Note{Message: message, Hint: hint})
}

func (c *checker) reachDaemon(ctx context.Context) (err error) {
	if c.client, err = client.Connect(ctx, client.Options{}); err != nil {
		return err
	}
	daemon, err := c.client.API().GetDaemon(c.ctx, &parcaiv1.GetDaemonRequest{})
	if err != nil {
		return err
	}
	c.report.DaemonVersion, c.socket = daemon.GetVersion(), string(daemon.GetSocket())
	if c.report.DaemonVersion != c.report.Version {
		c.note(fmt.Sprintf("the running parcaid is version %s, and parcaictl is version %s", daemon.GetVersion(), c.report.Version),
			"run `parcaictl daemon stop`; the next command starts a new daemon")
	}
	return nil
}

func (c *checker) readConfig() error {
	dryRun := func(backend string) (outcome, error) {
		start := c.start(nil, "echo", "")
		start.DryRun, start.Flags.Backend = true, backend
		return c.exec(start)
	}
	got, err := dryRun(c.Backend)
	if err != nil {
		// A network setting may name a file in the real home, which the throw-away one lacks.
		c.offline = err
		if got, err = dryRun(c.Backend); err != nil {
			// If only --backend is at fault, the next check says so.
			_, err = dryRun("")
			return err
		}
	}
	profile := got.profile
	c.report.Backend, c.report.Clone, c.profile = profile.GetBackend(), profile.GetCloneKind(), profile.GetText()
	if c.offline == nil {
		c.report.Network = profile.GetNetwork()
	}
	if c.Backend != "" && c.Backend != backendname.Auto && c.Backend != c.report.Backend {
		c.note(fmt.Sprintf("--backend %s had no effect: the administrator's file chooses %s", c.Backend, c.report.Backend), "")
	}
	return nil
}

func (c *checker) runCommand() error {
	word := rand.Text()
	run := func() (outcome, error) { return c.exec(c.start(&parcaiv1.Flags{Verbose: true}, "echo", word)) }
	got, err := run()
	if err != nil && c.offline == nil && c.report.Network == "filtered" {
		c.offline = err
		got, err = run()
	}
	if err != nil {
		return err
	}
	c.report.Gaps = append(c.report.Gaps, got.told("on this kernel: ")...)
	for _, clone := range got.told("clone: ") {
		c.report.Clone, _, _ = strings.Cut(clone, " ")
	}
	said, err := got.answer()
	if err == nil && said.Text != word {
		return errors.New("the command's output did not come back")
	}
	return err
}

// explainFallback says what the better backend would need.
func (c *checker) explainFallback() {
	if c.Backend != "" || c.report.Backend != backendname.Bubblewrap {
		return
	}
	start := c.start(&parcaiv1.Flags{Backend: backendname.Namespaces, NoNetwork: true}, "echo", "")
	start.Target.Session = "namespaces"
	if _, err := c.exec(start); err != nil {
		c.note("bubblewrap is in use, which copies each project; the namespaces backend does not work: "+err.Error(),
			cmp.Or(problem.HintOf(err), "see `parcaictl doctor --backend namespaces`"))
	}
}
