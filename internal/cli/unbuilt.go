package cli

import (
	"github.com/parcai/parcai/internal/problem"
)

// These names are reserved. Each is refused, because ignoring one would leave
// the user trusting a protection that is not there.
var unbuiltCommands = []string{"hook"}

func notBuilt(what string) error {
	return usageError{problem.New("%s is not built yet, so nothing was run", what).
		Hint("`parcaictl --help` lists what this version can do")}
}
