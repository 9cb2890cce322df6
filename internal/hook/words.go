package hook

import "strings"

// AfterRefusal is the next step for a model whose command did not start.
const AfterRefusal = "nothing was run, and you cannot approve it. Do not seek the same effect another way. " +
	"If it was a mistake, use a narrower command. If it is needed, stop and tell the user, who can run it, or be asked in `parcaictl watch`"

// HintForModel rewords a person's next step. A model can reach neither parcaictl nor its flags.
func HintForModel(hint string) string {
	for _, remedy := range []string{"run `parcaictl watch`", "run it again, and "} {
		if before, _, found := strings.Cut(hint, remedy); found {
			hint = strings.TrimSuffix(before, ", or ")
		}
	}
	if strings.Contains(hint, "parcaictl") || strings.Contains(" "+hint, " --") {
		return "only the user can do this, so pass it on if you cannot do without: " + hint
	}
	return hint
}
