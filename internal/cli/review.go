package cli

import (
	"encoding/base64"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/service"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (a *app) reviewCommand() *cobra.Command {
	command := a.command("review [flags]", "Read, apply and undo changes, and answer prompts, on a full screen", 0, func(command *cobra.Command, _ []string) error {
		if a.json {
			return misuse(command, "--json does not apply: `parcaictl status --json` lists the changes")
		}
		if !term.IsTerminal(syscall.Stdin) || !term.IsTerminal(syscall.Stdout) {
			return problem.New("review fills the screen, so it needs a terminal").Hint(withoutScreen)
		}
		r, err := a.remote()
		if err != nil {
			return err
		}
		// A project or a session that cannot be used is refused here, before the screen opens.
		if _, err := r.status(nil); err != nil {
			return err
		}
		argv, err := r.screenProgram()
		if err != nil {
			return err
		}
		return problem.New("cannot start %s: %w", argv[0], syscall.Exec(argv[0], argv, os.Environ()))
	})
	command.ValidArgsFunction = cobra.NoFileCompletions
	return command
}

const withoutScreen = "`parcaictl status`, `diff` and `apply` work anywhere"

// screenProgram is parcaid, which links the full screen so that no start of parcaictl pays for it. tui.Run reads the argument.
func (r remote) screenProgram() (argv []string, err error) {
	if os.Getenv("TERM") == "dumb" {
		return nil, problem.New("review fills the screen, which a terminal with TERM=dumb cannot do").Hint(withoutScreen)
	}
	program, err := service.FindDaemon()
	if err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(r.target)
	return []string{program, "review", base64.StdEncoding.EncodeToString(encoded)}, err
}

// offerScreen opens the full screen between two questions, which its failure does not end.
func (r remote) offerScreen(terminal *os.File) {
	argv, err := r.screenProgram()
	if err == nil {
		screen := exec.Command(argv[0], argv[1:]...)
		screen.Stdin, screen.Stdout, screen.Stderr = terminal, terminal, terminal
		err = screen.Run()
	}
	if err != nil {
		r.fail(err, int(notAllDone))
	}
}

// review lists what a shell left staged and asks what to do with it. Without an
// asker the changes are kept.
func (r remote) review(asker *console.Asker) error {
	shown, err := r.status(nil)
	for err == nil && len(shown.GetChanges()) > 0 {
		r.write(render.Status(shown, false))
		switch r.decide(asker) {
		case "keep":
			r.say("the changes stay staged; see `parcaictl status`, then `apply` or `discard`", "")
			return nil
		case "discard":
			listed := shown
			if shown, err = r.status(nil); err != nil {
				return err
			}
			if !hasOtherPaths(shown, listed) {
				return r.discard(nil)
			}
			r.say("nothing was discarded, because something that runs in this session has changed more files since the list", "")
			continue
		case "review":
			r.offerScreen(asker.TTY)
			shown, err = r.status(nil)
			continue
		}
		request := &parcaiv1.ApplyRequest{Target: r.target, Revision: shown.GetRevision()}
		outcome, applyErr := r.awaitOutcome(r.api.Apply(r.ctx, request))
		if applyErr == nil {
			if err := r.reportStep(outcome, "nothing to apply"); err != nil {
				return err
			}
			return r.handleLeft(asker, request, outcome)
		}
		if shown, err = r.status(nil); err != nil || shown.GetRevision() == request.GetRevision() {
			return applyErr
		}
		r.say("nothing was applied, because the changes are no longer the ones listed", "")
	}
	return err
}

// hasOtherPaths goes by names and not by the revision, or a job that keeps rewriting its file would prevent every discard.
func hasOtherPaths(now, listed *parcaiv1.StatusResponse) bool {
	known := map[string]bool{}
	for _, change := range listed.GetChanges() {
		known[string(change.GetPath())] = true
	}
	return slices.ContainsFunc(now.GetChanges(), func(change *parcaiv1.Change) bool { return !known[string(change.GetPath())] })
}

// decide returns apply, review, keep or discard.
func (r remote) decide(asker *console.Asker) string {
	if asker == nil {
		return "keep"
	}
	for {
		choice := asker.Choose("[a]pply, [r]eview, [d]iff, [k]eep or [dis]card? (keep)", "keep", "apply", "review", "diff", "discard")
		if choice != "diff" {
			return choice
		}
		r.offerDiff(asker, nil)
	}
}

// offerDiff shows a diff between two questions, which its failure does not end.
func (r remote) offerDiff(asker *console.Asker, paths [][]byte) {
	if err := r.showDiff(paths, asker.TTY); err != nil {
		r.fail(err, int(notAllDone))
	}
}
