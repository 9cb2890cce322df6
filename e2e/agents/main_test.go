//go:build agents && linux

// Package agents tests parcai with the real Claude Code, Codex and Gemini CLI, against
// a scripted model and without a network:
//
//	PARCAI_TEST_AGENTS=PREFIX go test -tags agents ./e2e/agents
//
// PREFIX is a folder that every user can read, in which npm has installed
// testdata/package.json. `.ci/run agents` does both. See setUpAgent for how to write a test.
package agents

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

// networkVariable tells a copy of this program how far its namespace has come.
const networkVariable = "PARCAI_TEST_NETWORK"

func TestMain(m *testing.M) { os.Exit(rig.Main(m, offline)) }

// offline is testkit.Unprivileged in a network namespace with loopback alone.
func offline(m *testing.M) int {
	var err error
	switch os.Getenv(networkVariable) {
	case "":
		handOverPage()
		err = rerunInNewNetwork()
		if status := rig.Status(err); status >= 0 {
			return status
		}
	case "new":
		// Capabilities belong to a thread, and this one starts the tests.
		runtime.LockOSThread()
		err = errors.Join(raiseLoopback(), unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0))
		os.Setenv(networkVariable, "ready")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot run the tests in a network namespace:", err)
		return 1
	}
	return testkit.Unprivileged(m)
}

func rerunInNewNetwork() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := exec.Command(self, os.Args[1:]...)
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), networkVariable+"=new"), os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		child.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
			AmbientCaps: []uintptr{unix.CAP_NET_ADMIN},
		}
	}
	return child.Run()
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// checkIsolation asks the kernel, not the variables, whether an agent may start.
func checkIsolation() error {
	if os.Geteuid() == 0 {
		return errors.New("the tests run as root")
	}
	links, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, link := range links {
		// Some kernels put tunnel devices, which are down, in every namespace.
		if link.Flags&net.FlagLoopback == 0 && link.Flags&net.FlagUp != 0 {
			return fmt.Errorf("the network interface %s is up", link.Name)
		}
	}
	return nil
}
