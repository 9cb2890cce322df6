//go:build !linux

package executor

import (
	"runtime"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
)

func launchBubblewrap(plan.Plan, string) (*Sandbox, error) {
	return nil, problem.New("the bubblewrap backend does not exist on %s", runtime.GOOS).Hint(`set "backend" to "auto"`)
}
