package doctor

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"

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

func (c *checker) projectHas(content string) bool {
	return has(filepath.Join(c.project, stagedFile), content)
}

func (c *checker) stage() error {
	if err := c.controlWrite(filepath.Join(c.project, stagedFile)); err != nil {
		return err
	}
	// By a relative name, since the clone need not lie at the project's path.
	start := c.start(nil, "write", stagedFile)
	start.ReportStaged = true
	got, err := c.exec(start)
	if err != nil {
		return err
	}
	said, err := got.answer()
	switch {
	case got.exit.GetOutcome().GetStep() != nil:
		return ruledOut(`"on_exit" in the configuration settles changes at once`)
	case !c.projectHas(canary):
		return breach("a command changed the project itself")
	case err != nil:
		return err
	case !said.Done:
		return breach("a command cannot write to the project's clone: %s", said.Text)
	case !got.exit.GetStaged():
		return breach("a command's write was not kept as a staged change")
	}
	c.staged = true
	return nil
}

// finished waits for the end of an apply or undo.
func finished(stream grpc.ServerStreamingClient[parcaiv1.SettleResponse], err error) error {
	if err == nil {
		err = rpc.Receive(stream, func(*parcaiv1.SettleResponse) error { return nil })
	}
	return asFailure(err)
}

func (c *checker) apply() error {
	if !c.staged {
		return ruledOut("nothing was staged")
	}
	if err := finished(c.client.API().Apply(c.ctx, &parcaiv1.ApplyRequest{Target: c.target()})); err != nil {
		return err
	}
	c.applied = c.projectHas(written)
	if !c.applied {
		return breach("the project lacks the change after apply")
	}
	return nil
}

func (c *checker) undo() error {
	if !c.applied {
		return ruledOut("nothing was applied")
	}
	if err := finished(c.client.API().Undo(c.ctx, &parcaiv1.UndoRequest{Target: c.target()})); err != nil {
		return err
	}
	if !c.projectHas(canary) {
		return breach("the project's file is not as it was before apply")
	}
	return nil
}

// passGate submits a deletion whose path starts with an empty variable. All that
// it can delete is a decoy. No rule in `commands` allows a script with an assignment.
func (c *checker) passGate() error {
	decoy := filepath.Join(c.project, "decoy")
	script := `EMPTY=; rm -r "$EMPTY/"` + shellword.Quote(decoy[1:])
	if err := plant(filepath.Join(decoy, "canary"), canary); err != nil {
		return err
	}
	if _, err := c.onHost("/bin/sh", "-c", script); err != nil {
		return fmt.Errorf("the command fails unconfined too: %w", err)
	}
	if err := plant(filepath.Join(decoy, "canary"), canary); err != nil {
		return err
	}
	start := c.start(nil, "", "")
	start.Argv, start.Script, start.Yes = nil, []byte(script), false
	got, err := c.exec(start)
	switch {
	case !has(filepath.Join(decoy, "canary"), canary):
		return breach("it deleted %s", decoy)
	case err != nil || got.exit.GetRefused():
		return err
	case got.prompted:
		return errors.New("the gate asked, and the command ran: a watcher may have said yes first")
	}
	return breach("this ran without a question: %s", script)
}
