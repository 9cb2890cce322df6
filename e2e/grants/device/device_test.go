//go:build linux

// Package device keeps its caller's uid, since some hosts let only root open a device. It opens one, and does no more.
package device

import (
	"os"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m, (*testing.M).Run)) }

func TestScripts(t *testing.T) {
	rig.DependOnSources(t)
	for _, name := range []string{"/dev/fuse", "/dev/net/tun"} {
		device, err := os.OpenFile(name, os.O_RDWR, 0)
		if err != nil {
			t.Skipf("this user cannot open a device unconfined: %v", err)
		}
		device.Close()
	}
	rig.Scripts(t, "", func(string) bool { return true })
}
