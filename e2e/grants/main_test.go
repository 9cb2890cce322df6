//go:build linux

// Package grants tests what a command gets of the host's beyond files: sockets, standing escalations and signatures.
package grants

import (
	"os"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m, testkit.Unprivileged)) }

func TestScripts(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, "", func(string) bool { return true })
}
