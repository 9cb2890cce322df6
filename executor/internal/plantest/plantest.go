// Package plantest helps tests to build plans by hand.
package plantest

import (
	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/internal/plan"
)

// System shows the folders that ordinary programs need, read-only.
func System() []plan.Mount { return rootfs.System() }
