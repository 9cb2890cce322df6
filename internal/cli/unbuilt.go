package cli

import (
	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/problem"
)

// These names are reserved. Each is refused, because ignoring one would leave
// the user trusting a protection that is not there.
var (
	unbuiltCommands = []string{"run", "check", "watch", "approve", "deny", "report", "doctor", "service", "hook", "mcp"}
	unbuiltFlags    = []string{"escalate", "yes"}
)

func notBuilt(what string) error {
	return usageError{problem.New("%s is not built yet, so nothing was run", what).
		Hint("`parcaictl --help` lists what this version can do")}
}

func reserveUnbuiltFlags(command *cobra.Command) {
	for _, name := range unbuiltFlags {
		command.Flags().Bool(name, false, "")
		command.Flags().Lookup(name).Hidden = true
	}
}

func refuseUnbuiltFlags(command *cobra.Command) error {
	for _, name := range unbuiltFlags {
		if command.Flags().Changed(name) {
			return notBuilt("--" + name)
		}
	}
	return nil
}
