package risk

import (
	"slices"

	"github.com/parcai/parcai/internal/risk/script"
)

// inRecipe keeps the judgements on a recipe's effect that are worth a stop. Builds and tests run all day,
// and the history has what they do to the clone. So what is left is what is remote, what takes
// the whole project, and what is known to destroy files that only a checkpoint would save.
func (j judge) inRecipe(s occurrence, all []judgement) []judgement {
	if s.Harm == script.Remote || s.elsewhere != "" {
		return all
	}
	return slices.DeleteFunc(all, func(found judgement) bool {
		return !slices.ContainsFunc(found.loss.paths, func(name string) bool { return j.beyondHistory(name, found.Verdict) })
	})
}

func (j judge) beyondHistory(name string, verdict Verdict) bool {
	if verdict == Ask && (within(j.Project, name) || within(j.Home, name) || isDevice(name)) {
		return true
	}
	if _, exists := j.files.kind(name); !exists {
		return false
	}
	place := j.View.Place(name)
	return place == PrivateHome || place == Real || len(j.realAt(name)) > 0
}
