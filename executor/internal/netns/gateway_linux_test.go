package netns

import (
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/plan"
)

func TestWithoutRulesOnlyTheProxyIsLeft(t *testing.T) {
	const inside = "PARCAI_TEST_OWN_NETWORK"
	if os.Getenv(inside) == "" {
		child := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
		child.Env = []string{inside + "=1"}
		child.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		}
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	if err := RaiseLoopback(); err != nil {
		t.Fatal(err)
	}
	var sockets []protocol.Socket
	gaps, err := openGateway(plan.Gateway{}, unix.EOPNOTSUPP, func(socket protocol.Socket, fd int) error {
		sockets = append(sockets, socket)
		_, err := unix.Dup(fd)
		return err
	})
	if err != nil || len(gaps) != 1 || !strings.Contains(gaps[0], "proxy variables") || !slices.Equal(sockets, []protocol.Socket{protocol.ProxySocket}) {
		t.Fatalf("got %v, %q, %v", sockets, gaps, err)
	}
	if _, err := net.Dial("tcp", plan.ProxyAddress); err != nil {
		t.Error(err)
	}
	if _, err := net.Dial("tcp", "198.18.0.1:443"); err == nil || !strings.Contains(err.Error(), unix.ENETUNREACH.Error()) {
		t.Errorf("another address: got %v", err)
	}
}
