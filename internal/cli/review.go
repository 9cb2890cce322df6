package cli

import (
	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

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
			return r.discard(nil)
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

// decide returns apply, keep or discard.
func (r remote) decide(asker *console.Asker) string {
	if asker == nil {
		return "keep"
	}
	for {
		choice := asker.Choose("[a]pply, [d]iff, [k]eep or [dis]card? (keep)", "keep", "apply", "diff", "discard")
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
