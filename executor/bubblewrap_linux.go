package executor

import (
	"errors"

	"github.com/parcai/parcai/internal/plan"
)

func launchBubblewrap(plan.Plan, string) (*Sandbox, error) { return nil, errors.ErrUnsupported }
