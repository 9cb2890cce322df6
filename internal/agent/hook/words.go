package hook

import (
	"strings"

	"github.com/parcai/parcai/internal/text/termsafe"
)

// AfterRefusal is the next step for a model whose command did not start.
const AfterRefusal = "nothing was run, and you cannot approve it. Do not seek the same effect another way. " +
	"If it was a mistake, use a narrower command. If it is needed, stop and tell the user, who can run it or approve it"

// SettleFirst is the next step while changes are staged for the user's review.
const SettleFirst = "the user has to run `parcaictl apply` or `parcaictl discard` first"

const applyBusy = "apply busy files once they are closed"

const passOn = "only the user can do this, so pass it on if you cannot do without: "

// HintToGrant rewords the next step for a socket, a device, or a file that a host process has open, since a hook takes no flags.
// The paths in it are relative to cwd.
func HintToGrant(hint, cwd string) (reworded string, found bool) {
	if strings.HasPrefix(hint, "pass --socket ") || strings.HasPrefix(hint, "pass --device ") {
		return passOn + strings.Replace(hint, "pass", "in a terminal in "+termsafe.Name(cwd)+", run parcaictl hook grant", 1), true
	}
	_, paths, found := strings.Cut(hint, "run the command again with --rw ")
	return "the real file is unchanged. To work on it, ask the user to run `parcaictl hook grant --rw " + paths + "` in a terminal in " +
		termsafe.Name(cwd) + ", and then run the command again", found
}

// HintForModel rewords a person's next step. A model can reach neither parcaictl nor its flags.
func HintForModel(hint string) string {
	if strings.HasPrefix(hint, "run `parcaictl apply` or `parcaictl discard` first") {
		return SettleFirst
	}
	if strings.HasPrefix(hint, "`parcaictl ") { // It says what a command does, and asks for nothing.
		return "tell the user that " + hint
	}
	_, id, approvable := strings.Cut(hint, "`parcaictl approve ")
	id, _, _ = strings.Cut(id, "`")
	if approvable {
		own, _, _ := strings.Cut(hint, "run `parcaictl watch`")
		return own + "ask the user to run `parcaictl approve " + id + "`, and then run the same command again"
	}
	// Each later command tries to apply them by itself.
	hint = strings.NewReplacer("; "+applyBusy, "", applyBusy+"; ", "", applyBusy, "").Replace(hint)
	for _, remedy := range []string{"run `parcaictl watch`", "run it again, and ", "use another --session", "; --session "} {
		if before, _, found := strings.Cut(hint, remedy); found {
			hint = strings.TrimSuffix(before, ", or ")
		}
	}
	if keyed := withKeys(hint); keyed != hint {
		return passOn + keyed + " (in parcai's configuration)"
	}
	if strings.Contains(hint, "parcaictl") || strings.Contains(" "+hint, " --") {
		return passOn + hint
	}
	return hint
}

// withKeys names configuration keys in place of the flags that a hook lacks.
func withKeys(hint string) string {
	return strings.NewReplacer(
		"pass --rw with a", `add to "rw" a`, "pass --allow ", `add to "allow" the path `, "pass --rw ", `add to "rw" the path `,
		"or --rw ", `or to "rw" `, " --allow its folder", ` add its folder to "allow"`, "add --allow", `add it to "allow"`,
		" --allow", ` "allow"`, " --rw", ` "rw"`, " --deny", ` "deny"`,
	).Replace(hint)
}
