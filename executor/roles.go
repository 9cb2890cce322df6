package executor

import (
	"fmt"
	"os"
	"syscall"
)

// Main must be the first call in main and in TestMain. In a helper process it
// does the helper's work and never returns.
func Main() {
	name := os.Args[0]
	// Neither bwrap nor sandbox-exec lets argv[0] be set.
	if len(os.Args) == 2 && os.Args[1] == roleByArgument {
		name = os.Args[1]
	}
	role := roles[name]
	prepareProcess(name, role != nil)
	if role == nil {
		return
	}
	if err := role(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		syscall.Exit(1)
	}
	// Not os.Exit, which lingers for a second under the race detector.
	syscall.Exit(0)
}
