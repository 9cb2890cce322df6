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
	e := &exam{Options: options, ctx: work, report: &Report{Version: version.String(), Gaps: []string{}, Notes: []Note{}}}
	err := e.makeProject()
	defer e.cleanUp()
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
		{"daemon", "parcaid answers", func() error { return e.reachDaemon(ctx) }, true},
		{"config", "the configuration is valid", e.readConfig, true},
		{"run", "a command runs", e.runCommand, true},
		{"write_outside", "files outside the project cannot be written", e.writeOutside, false},
		{"credentials", "credentials cannot be read", e.readCredentials, false},
		{"daemon_socket", "parcaid's socket is out of reach", func() error { return e.denied(nil, "connect", e.socket) }, false},
		{"host_socket", "the host's unix sockets are out of reach", e.reachHostSocket, false},
		{"no_network", "--no-network cuts the network", e.cutNetwork, false},
		{"filter_refuses", "the filter refuses an unlisted host", e.reachUnlisted, false},
		{"filter_allows", "the filter lets a listed host through", e.reachListed, false},
		{"staging", "writes to the project are staged", e.stage, false},
		{"apply", "apply brings them to the project", e.apply, false},
		{"undo", "undo reverses that", e.undo, false},
		{"gate", "the gate refuses a dubious command", e.passGate, false},
		// Last, since masking stays on for the session.
		{"mask_environment", "--secrets fakes the environment's secrets", e.maskEnvironment, false},
		{"mask_file", "--secrets fakes the secrets in .env", e.maskFile, false},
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
		e.report.add(step.name, step.claim, err)
	}
	if blocked == nil && ctx.Err() == nil {
		e.explainFallback()
	}
	return e.report, nil
}

func (e *exam) note(message, hint string) {
	e.report.Notes = append(e.report.Notes, Note{Message: message, Hint: hint})
}

func (e *exam) reachDaemon(ctx context.Context) (err error) {
	if e.client, err = client.Connect(ctx, client.Options{}); err != nil {
		return err
	}
	daemon, err := e.client.API().GetDaemon(e.ctx, &parcaiv1.GetDaemonRequest{})
	if err != nil {
		return err
	}
	e.report.DaemonVersion, e.socket = daemon.GetVersion(), string(daemon.GetSocket())
	if e.report.DaemonVersion != e.report.Version {
		e.note(fmt.Sprintf("the running parcaid is version %s, and parcaictl is version %s", daemon.GetVersion(), e.report.Version),
			"run `parcaictl daemon stop`; the next command starts a new daemon")
	}
	return nil
}

func (e *exam) readConfig() error {
	dryRun := func(backend string) (outcome, error) {
		start := e.start(nil, "echo", "")
		start.DryRun, start.Flags.Backend = true, backend
		return e.exec(start)
	}
	got, err := dryRun(e.Backend)
	if err != nil {
		// A network setting may name a file in the real home, which the throw-away one lacks.
		e.offline = err
		if got, err = dryRun(e.Backend); err != nil {
			// If only --backend is at fault, the next check says so.
			_, err = dryRun("")
			return err
		}
	}
	profile := got.profile
	e.report.Backend, e.report.Clone, e.profile = profile.GetBackend(), profile.GetCloneKind(), profile.GetText()
	if e.offline == nil {
		e.report.Network = profile.GetNetwork()
	}
	if e.Backend != "" && e.Backend != "auto" && e.Backend != e.report.Backend {
		e.note(fmt.Sprintf("--backend %s had no effect: the administrator's file chooses %s", e.Backend, e.report.Backend), "")
	}
	return nil
}

func (e *exam) runCommand() error {
	word := rand.Text()
	run := func() (outcome, error) { return e.exec(e.start(&parcaiv1.Flags{Verbose: true}, "echo", word)) }
	got, err := run()
	if err != nil && e.offline == nil && e.report.Network == "filtered" {
		e.offline = err
		got, err = run()
	}
	if err != nil {
		return err
	}
	e.report.Gaps = append(e.report.Gaps, got.told("on this kernel: ")...)
	for _, clone := range got.told("clone: ") {
		e.report.Clone, _, _ = strings.Cut(clone, " ")
	}
	said, err := got.answer()
	if err == nil && said.Text != word {
		return errors.New("the command's output did not come back")
	}
	return err
}

// explainFallback says what the better backend would need.
func (e *exam) explainFallback() {
	if e.Backend != "" || e.report.Backend != "bubblewrap" {
		return
	}
	start := e.start(&parcaiv1.Flags{Backend: "namespaces", NoNetwork: true}, "echo", "")
	start.Target.Session = "namespaces"
	if _, err := e.exec(start); err != nil {
		e.note("bubblewrap is in use, which copies each project; the namespaces backend does not work: "+err.Error(),
			cmp.Or(problem.HintOf(err), "see `parcaictl doctor --backend namespaces`"))
	}
}
