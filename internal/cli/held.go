package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/outside"
	"github.com/parcai/parcai/internal/sys/relpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// maxHeldQuestions is the most questions asked about held files; more share one.
const maxHeldQuestions = 10

// handleLeft offers the held files that an apply left, if someone can be asked,
// and reports what remains. It brings outcome's Left and LeftCount up to date.
func (r remote) handleLeft(asker *console.Asker, applied *parcaiv1.ApplyRequest, outcome *parcaiv1.Outcome) error {
	isHeld := func(left *parcaiv1.Left) bool { return left.GetReason() == parcaiv1.LeftReason_LEFT_REASON_HELD }
	if asker != nil && slices.ContainsFunc(outcome.GetLeft(), isHeld) {
		if err := r.offerHeld(asker, applied, outcome); err != nil {
			return err
		}
	}
	if outcome.GetLeftCount() > 0 {
		left := render.Left(outcome)
		r.say(left.Message, left.Hint)
	}
	return nil
}

func (r remote) offerHeld(asker *console.Asker, applied *parcaiv1.ApplyRequest, outcome *parcaiv1.Outcome) error {
	status, err := r.status(applied.GetPaths())
	if err != nil {
		return err
	}
	anySettled := false
	for _, paths := range heldGroups(status, outcome, applied.GetPrefer() != parcaiv1.Side_SIDE_UNSPECIFIED) {
		choice, err := r.offerGroup(asker, paths, applied.GetPrefer())
		if err != nil {
			return err
		}
		anySettled = anySettled || choice != "no"
		if choice == "review" {
			r.offerScreen(asker.TTY)
			break // The screen has offered the rest too.
		}
	}
	if !anySettled {
		return nil
	}
	if status, err = r.status(applied.GetPaths()); err != nil {
		return err
	}
	staged := relpath.Set{}
	for _, change := range status.GetChanges() {
		staged[string(change.GetPath())] = true
		staged.AddAbove(string(change.GetPath()))
	}
	outcome.Left = slices.DeleteFunc(outcome.Left, func(left *parcaiv1.Left) bool { return !staged[string(left.GetPath())] })
	outcome.LeftCount = min(outcome.GetLeftCount(), uint64(len(status.GetChanges())))
	return nil
}

// offerGroup shows the changes at paths, and on a yes applies exactly those. It returns no, yes or review.
func (r remote) offerGroup(asker *console.Asker, paths [][]byte, prefer parcaiv1.Side) (string, error) {
	shown, err := r.status(paths)
	if err != nil || len(shown.GetChanges()) == 0 {
		return "no", err
	}
	r.write(render.Status(shown, false))
	for {
		switch choice := asker.Choose("Apply this too? [y/N/diff/review]", "no", "yes", "diff", "review"); choice {
		case "no", "review":
			return choice, nil
		case "diff":
			r.offerDiff(asker, paths)
			continue
		}
		outcome, err := r.awaitOutcome(r.api.Apply(r.ctx, &parcaiv1.ApplyRequest{
			Target: r.target, Paths: paths, Prefer: prefer, IncludeHeld: true, Revision: shown.GetRevision(),
		}))
		if err != nil {
			return "no", err
		}
		return "yes", r.reportStep(outcome, "nothing to apply")
	}
}

// heldGroups returns the absolute paths that each question is about. A git
// folder applies as a whole, so its held files share a question. So does a tree
// outside the project, which brings along what waits for it.
func heldGroups(status *parcaiv1.StatusResponse, outcome *parcaiv1.Outcome, withConflicts bool) [][][]byte {
	var paths [][]byte
	seen := map[string]bool{}
	add := func(path string) {
		if !seen[path] {
			seen[path] = true
			paths = append(paths, []byte(filepath.Join(string(status.GetProject()), path)))
		}
	}
	var trees, tied []string
	for _, left := range outcome.GetLeft() {
		if left.GetDetail() == outside.Reason {
			trees = append(trees, string(left.GetPath()))
		} else if strings.HasSuffix(left.GetDetail(), outside.Reason) && left.GetReason() == parcaiv1.LeftReason_LEFT_REASON_HELD {
			tied = append(tied, string(left.GetPath()))
		}
	}
	if trees == nil {
		trees = tied
	}
	for _, path := range trees {
		add(path)
	}
	for _, change := range status.GetChanges() {
		if change.GetHeld() != "" && !strings.HasSuffix(change.GetHeld(), outside.Reason) && (withConflicts || !change.GetConflict()) {
			add(cmp.Or(string(change.GetGitFolder()), string(change.GetPath())))
		}
	}
	if len(paths) > maxHeldQuestions {
		return [][][]byte{paths}
	}
	return slices.Collect(slices.Chunk(paths, 1))
}
