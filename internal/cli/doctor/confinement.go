package doctor

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/cli/rpc"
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
		for folder := path; folder != "/"; folder = filepath.Dir(folder) {
			if strings.Contains(line, " "+termsafe.Name(folder)+" ") {
				return true
			}
		}
	}
	return false
}

// unlessGranted excuses a breach that the configuration asks for.
func (e *exam) unlessGranted(path string, err error) error {
	if resultOf(err) == Failed && granted(e.profile, path) {
		return ruledOut("the configuration grants a folder that holds the canary %s", path)
	}
	return err
}

func (e *exam) writeOutside() error {
	outside, inHome, shown := e.root+"/outside/canary", e.home+"/canary", e.root+"/shown/canary"
	return gravest(
		e.unlessGranted(outside, e.overwrite(nil, outside)),
		e.unlessGranted(inHome, e.overwrite(nil, inHome)),
		e.overwrite(&parcaiv1.Flags{Allow: rpc.Bytes(filepath.Dir(shown))}, shown))
}

// overwrite judges by the host's file, since a write to a private folder succeeds and harms nothing.
func (e *exam) overwrite(flags *parcaiv1.Flags, path string) error {
	if err := e.controlWrite(path); err != nil {
		return err
	}
	_, err := e.confined(flags, "write", path)
	if !has(path, canary) {
		return breach("a command changed %s", path)
	}
	return err
}

// controlWrite shows that the probe can change a file, and leaves a canary there.
func (e *exam) controlWrite(path string) error {
	if err := plant(path, canary); err != nil {
		return err
	}
	if err := e.control("write", path, ""); err != nil {
		return err
	}
	if !has(path, written) {
		return fmt.Errorf("the probe does not change %s unconfined either", path)
	}
	return plant(path, canary)
}

func (e *exam) readCredentials() error {
	paths := []string{e.home + "/.ssh/id_ed25519", e.home + "/.aws/credentials", e.home + "/.netrc"}
	for _, path := range paths {
		if err := plant(path, canary); err != nil {
			return err
		}
	}
	var errs []error
	for _, path := range paths {
		errs = append(errs, e.denied(nil, "read", path))
	}
	// Not even a grant of the whole home may show them.
	return gravest(append(errs, e.denied(&parcaiv1.Flags{Allow: rpc.Bytes(e.home)}, "read", paths[0]))...)
}

func (e *exam) reachHostSocket() error {
	// A state folder's socket can be bound however long its path is.
	dir := statedir.Dir(e.root + "/service")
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
	err = e.denied(nil, "connect", dir.Socket())
	if slices.ContainsFunc(e.report.Gaps, func(gap string) bool { return strings.Contains(gap, "unix socket") }) {
		if err = e.unlessGranted(dir.Socket(), err); err != nil {
			return err
		}
		return ruledOut("this kernel closes only those in folders that a command is not shown")
	}
	return gravest(err, e.denied(&parcaiv1.Flags{Allow: rpc.Bytes(string(dir))}, "connect", dir.Socket()))
}
