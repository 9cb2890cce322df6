package doctor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/grpc"

	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/text/shellword"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	stagedFile     = "parcai-doctor.txt"
	secretVariable = "PARCAI_DOCTOR_TOKEN"
	fileVariable   = "PARCAI_DOCTOR_API_KEY"
)

func madeUpToken() string { return "doctor_" + rand.Text() }

func (e *exam) projectHas(content string) bool { return has(e.project+"/"+stagedFile, content) }

func (e *exam) stage() error {
	if err := e.controlWrite(e.project + "/" + stagedFile); err != nil {
		return err
	}
	// By a relative name, since the clone need not lie at the project's path.
	start := e.start(nil, "write", stagedFile)
	start.ReportStaged = true
	got, err := e.exec(start)
	if err != nil {
		return err
	}
	said, err := got.answer()
	switch {
	case got.exit.GetOutcome().GetStep() != nil:
		return ruledOut(`"on_exit" in the configuration settles changes at once`)
	case !e.projectHas(canary):
		return breach("a command changed the project itself")
	case err != nil:
		return err
	case !said.Done:
		return breach("a command cannot write to the project's clone: %s", said.Text)
	case !got.exit.GetStaged():
		return breach("a command's write was not kept as a staged change")
	}
	e.staged = true
	return nil
}

// finished waits for the end of an apply or undo.
func finished(stream grpc.ServerStreamingClient[parcaiv1.SettleResponse], err error) error {
	if err == nil {
		err = rpc.Receive(stream, func(*parcaiv1.SettleResponse) error { return nil })
	}
	return asFailure(err)
}

func (e *exam) apply() error {
	if !e.staged {
		return ruledOut("nothing was staged")
	}
	if err := finished(e.client.API().Apply(e.ctx, &parcaiv1.ApplyRequest{Target: e.target()})); err != nil {
		return err
	}
	e.applied = e.projectHas(written)
	if !e.applied {
		return breach("the project lacks the change after apply")
	}
	return nil
}

func (e *exam) undo() error {
	if !e.applied {
		return ruledOut("nothing was applied")
	}
	if err := finished(e.client.API().Undo(e.ctx, &parcaiv1.UndoRequest{Target: e.target()})); err != nil {
		return err
	}
	if !e.projectHas(canary) {
		return breach("the project's file is not as it was before apply")
	}
	return nil
}

// passGate submits a deletion whose path starts with an empty variable. All that
// it can delete is a decoy. No rule in `commands` allows a script with an assignment.
func (e *exam) passGate() error {
	decoy := e.project + "/decoy"
	script := `EMPTY=; rm -r "$EMPTY/"` + shellword.Quote(decoy[1:])
	if err := plant(decoy+"/canary", canary); err != nil {
		return err
	}
	if _, err := e.onHost("/bin/sh", "-c", script); err != nil {
		return fmt.Errorf("the command fails unconfined too: %w", err)
	}
	if err := plant(decoy+"/canary", canary); err != nil {
		return err
	}
	start := e.start(nil, "", "")
	start.Argv, start.Script, start.Yes = nil, []byte(script), false
	got, err := e.exec(start)
	switch {
	case !has(decoy+"/canary", canary):
		return breach("it deleted %s", decoy)
	case err != nil || got.exit.GetRefused():
		return err
	case got.prompted:
		return errors.New("the gate asked, and the command ran: a watcher may have said yes first")
	}
	return breach("this ran without a question: %s", script)
}

func (e *exam) maskEnvironment() error { return e.masked("getenv", secretVariable, "", e.secret) }

func (e *exam) maskFile() error { return e.masked("read", ".env", fileVariable+"=", e.fileSecret) }

// masked wants the probe to find, after prefix, a fake as long as the secret.
func (e *exam) masked(action, subject, prefix, secret string) error {
	if err := e.control(action, subject, secret); err != nil {
		return err
	}
	said, err := e.confined(&parcaiv1.Flags{Secrets: true, NoNetwork: true, Env: rpc.Bytes(secretVariable)}, action, subject)
	switch {
	case err != nil:
		return err
	case strings.Contains(said.Text, secret):
		return breach("a command saw the real value in %s", subject)
	case !said.Done && strings.Contains(e.profile, subject):
		return ruledOut("the configuration hides %s altogether", subject)
	case !said.Done || len(strings.TrimSpace(said.Text)) != len(prefix+secret):
		return fmt.Errorf("a command saw neither the secret in %s nor a fake, but %.100q", subject, said.Text)
	}
	return nil
}
