package risk

import (
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// tally is what a loss comes to.
type tally struct {
	files, unrestorable int
	names               []string
	// cut says that counting stopped early, and unsure that git could not be asked.
	cut, unsure bool
	// history says that a .git is reached, and records that the walk is inside one. Its files are not counted.
	history, records bool
}

func (t *tally) lose(name string) {
	t.unrestorable++
	if len(t.names) < maxNamed {
		t.names = append(t.names, name)
	}
}

func (t *tally) withHistory(s occurrence) []string {
	const history = "it reaches a git repository's own records, which hold its history"
	switch {
	case !t.history || s.Harm == script.Reassign:
		return t.sentences(s)
	case t.files == 0 && !t.cut:
		return []string{history}
	}
	return append(t.sentences(s), history)
}

func (t *tally) sentences(s occurrence) []string {
	amount := fmt.Sprintf("%d files", t.files)
	if t.files == 1 {
		amount = "1 file"
	}
	if t.cut {
		amount = "at least " + amount
	}
	if s.Partial && !s.discards() {
		amount = "it picks from " + amount
	}
	switch {
	case s.discards() && t.unsure:
		return []string{"git could not say what that would drop"}
	case s.discards() && t.files == 0:
		return []string{"no uncommitted work would be lost"}
	case s.Harm == script.DiscardEdits:
		return []string{"the uncommitted edits of " + amount + ", which git cannot restore: " + some(t.names, t.files)}
	case s.discards():
		return []string{amount + " that git cannot restore: " + some(t.names, t.files)}
	case s.Harm == script.Reassign || t.files == 0:
		return []string{amount}
	case t.unsure:
		return []string{amount + "; git could not say which it can restore"}
	case t.unrestorable == 0:
		return []string{amount + ", which git can restore"}
	}
	return []string{fmt.Sprintf("%s, %d of which git cannot restore", amount, t.unrestorable)}
}

// some lists the first few of a total of names.
func some(names []string, total int) string {
	names = names[:min(len(names), maxNamed)]
	if total > len(names) {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), total-len(names))
	}
	return strings.Join(names, ", ")
}
