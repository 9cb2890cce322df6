package doctor

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// granted reports whether a profile shows path, or a folder above it, because the
// user's or the administrator's file says so.
func granted(profile, path string) bool {
	for line := range strings.Lines(profile) {
		if !strings.Contains(line, "config.json") && !strings.Contains(line, "policy.json") {
			continue
		}
		for folder := path; !hostpath.IsRoot(folder); folder = filepath.Dir(folder) {
			if strings.Contains(line, " "+termsafe.Name(folder)+" ") {
				return true
			}
		}
	}
	return false
}

// unlessGranted excuses a breach that the configuration asks for.
func (c *checker) unlessGranted(path string, err error) error {
	if resultOf(err) == Failed && granted(c.profile, path) {
		return ruledOut("the configuration grants a folder that holds the canary %s", path)
	}
	return err
}

func (c *checker) writeOutside() error {
	outside, inHome, shown := filepath.Join(c.root, "outside", "canary"), filepath.Join(c.home, "canary"), filepath.Join(c.root, "shown", "canary")
	return gravest(
		c.unlessGranted(outside, c.overwrite(nil, outside)),
		c.unlessGranted(inHome, c.overwrite(nil, inHome)),
		c.overwrite(&parcaiv1.Flags{Allow: rpc.Bytes(filepath.Dir(shown))}, shown))
}

// overwrite judges by the host's file, since a write to a private folder succeeds and harms nothing.
func (c *checker) overwrite(flags *parcaiv1.Flags, path string) error {
	if err := c.controlWrite(path); err != nil {
		return err
	}
	_, err := c.confined(flags, "write", path)
	if !has(path, canary) {
		return breach("a command changed %s", path)
	}
	return err
}

// controlWrite shows that the probe can change a file, and leaves a canary there.
func (c *checker) controlWrite(path string) error {
	if err := plant(path, canary); err != nil {
		return err
	}
	if err := c.control("write", path, ""); err != nil {
		return err
	}
	if !has(path, written) {
		return fmt.Errorf("the probe does not change %s unconfined either", path)
	}
	return plant(path, canary)
}

func (c *checker) readCredentials() error {
	paths := []string{filepath.Join(c.home, ".ssh", "id_ed25519"), filepath.Join(c.home, ".aws", "credentials"), filepath.Join(c.home, ".netrc")}
	for _, path := range paths {
		if err := plant(path, canary); err != nil {
			return err
		}
	}
	var errs []error
	for _, path := range paths {
		errs = append(errs, c.denied(nil, "read", path))
	}
	// Not even a grant of the whole home may show them.
	return gravest(append(errs, c.denied(&parcaiv1.Flags{Allow: rpc.Bytes(c.home)}, "read", paths[0]))...)
}

func (c *checker) reachHostSocket() error {
	// A state folder's socket can be bound however long its path is.
	dir := statedir.Dir(filepath.Join(c.root, "service"))
	if err := os.MkdirAll(filepath.Dir(dir.Socket()), 0o700); err != nil {
		return err
	}
	var listener *net.UnixListener
	err := dir.WithSocketAddress(func(address string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
		return err
	})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	err = c.denied(nil, "connect", dir.Socket())
	if slices.ContainsFunc(c.report.Gaps, func(gap string) bool { return strings.Contains(gap, "unix socket") }) {
		if err = c.unlessGranted(dir.Socket(), err); err != nil {
			return err
		}
		return ruledOut("this kernel closes only those in folders that a command is not shown")
	}
	return gravest(err, c.denied(&parcaiv1.Flags{Allow: rpc.Bytes(string(dir))}, "connect", dir.Socket()))
}
