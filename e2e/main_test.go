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

// TestWorkAmongSecrets is ordinary work again, with no configuration and credentials all around.
func TestWorkAmongSecrets(t *testing.T) {
	t.Parallel()
	rig.Scripts(t, map[bool]string{false: "overlay", true: "copy"}[rig.Bubblewrap()], func(name string) bool { return strings.HasPrefix(name, "work_") }, func(w *rig.World) {
		rig.Check(t, os.Remove(w.State+"/config.json"))
		w.Env = append(w.Env, "GITHUB_TOKEN="+realGitHub)
		w.Write(w.Home+"/.config/git/ignore", w.Read(w.Home+"/.config/git/ignore")+".env\n")
		if w.Read(".env") == "" {
			w.Write(".env", "ANTHROPIC_API_KEY="+realModel+"\nMY_TOKEN="+realToken+"\nDATABASE_URL=postgres://app:"+realSecond+"@db.example.com/app\n")
		}
	})
}
