//go:build linux

// Package e2e tests the real binaries on the real kernel, as an ordinary user. The
// transcripts are in testdata; package rig lists the commands that they can use.
package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m, testkit.Unprivileged)) }

func aboutTheClone(name string) bool {
	return strings.HasPrefix(name, "clone_") || strings.HasPrefix(name, "work_")
}

func TestScripts(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, "", func(name string) bool { return !aboutTheClone(name) })
}

func TestOverlay(t *testing.T) {
	t.Parallel()
	if !refused(t, "overlay") {
		rig.Scripts(t, "overlay", aboutTheClone)
	}
}

func TestCopy(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, "copy", aboutTheClone)
}
