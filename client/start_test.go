package client

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/sys/statedir"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// startable returns options that start the test binary as the daemon.
func startable(t *testing.T, dir string) Options {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, pid := range starts(dir) {
			// A daemon that still runs leads its own group.
			if group, err := syscall.Getpgid(pid); err == nil && group == pid {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	})
	return Options{StateDir: dir, Daemon: self}
}

func starts(dir string) (pids []int) {
	list, _ := os.ReadFile(filepath.Join(dir, "starts"))
	for _, field := range strings.Fields(string(list)) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}

func TestTwentyClientsStartOneDaemon(t *testing.T) {
	options := startable(t, t.TempDir())
	var clients sync.WaitGroup
	for range 20 {
		clients.Go(func() {
			c, err := Connect(t.Context(), options)
			if err != nil {
				t.Error(err)
				return
			}
			defer c.Close()
			if _, err := c.API().GetDaemon(t.Context(), &parcaiv1.GetDaemonRequest{}); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	if pids := starts(options.StateDir); len(pids) != 1 {
		t.Errorf("started %v, want one daemon", pids)
	}
}

func TestDaemonKeepsNoInheritedDescriptor(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	inheritable, err := syscall.Dup(int(writer.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	c, err := Connect(t.Context(), startable(t, t.TempDir()))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	writer.Close()
	syscall.Close(inheritable)
	_ = reader.SetReadDeadline(time.Now().Add(20 * time.Second))
	if _, err := reader.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the pipe is still open: %v", err)
	}
}

func TestFailedStartQuotesTheDaemon(t *testing.T) {
	t.Setenv("FAKE_DAEMON", "fails")
	options := startable(t, t.TempDir())
	_, err := Connect(t.Context(), options)
	if err == nil || err.Error() != "parcaid did not start: the disk is full" || Hint(err) != "free some space" {
		t.Errorf("got %v, hint %q", err, Hint(err))
	}
	if pids := starts(options.StateDir); len(pids) != 2 {
		t.Errorf("started %v, want two tries", pids)
	}
}

func TestMissingDaemonIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Connect(t.Context(), Options{StateDir: t.TempDir()})
	if err == nil || !strings.Contains(err.Error(), "cannot find parcaid") || Hint(err) == "" {
		t.Errorf("got %v, hint %q", err, Hint(err))
	}
}

func TestNoStartLeavesNoTrace(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	if _, err := Connect(t.Context(), Options{StateDir: dir, NoStart: true}); !errors.Is(err, ErrNoDaemon) {
		t.Errorf("got %v, want ErrNoDaemon", err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the state folder was made")
	}
}

func TestClientOutlivesItsDaemon(t *testing.T) {
	options := startable(t, t.TempDir())
	c, err := Connect(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	first, err := c.API().GetDaemon(t.Context(), &parcaiv1.GetDaemonRequest{})
	if err != nil {
		t.Fatal(err)
	}
	pid := int(first.GetPid())
	_ = syscall.Kill(pid, syscall.SIGKILL)
	for syscall.Kill(pid, 0) == nil {
		time.Sleep(time.Millisecond)
	}
	// One call may still meet the dead connection.
	_, _ = c.API().GetDaemon(t.Context(), &parcaiv1.GetDaemonRequest{})
	second, err := c.API().GetDaemon(t.Context(), &parcaiv1.GetDaemonRequest{})
	if err != nil || second.GetPid() == first.GetPid() {
		t.Errorf("got %v, %v; want a new daemon", second, err)
	}
}

func TestPeerOfAnotherUserIsRefused(t *testing.T) {
	c, _ := connectTo(t, &fakeDaemon{}, Options{})
	socket, err := dial(t.Context(), statedir.Dir(c.options.StateDir))
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	if err := checkPeer(socket.(*net.UnixConn), os.Geteuid()+1); err == nil || Hint(err) == "" {
		t.Errorf("got %v, want a refusal with a hint", err)
	}
}

func TestADyingDaemonIsReplaced(t *testing.T) {
	options := startable(t, t.TempDir())
	dir := statedir.Dir(options.StateDir)
	if err := dir.Create(); err != nil {
		t.Fatal(err)
	}
	dying, err := net.Listen("unix", dir.Socket())
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		conn, err := dying.Accept()
		if dying.Close(); err == nil {
			conn.Close()
		}
	}()
	c, err := Connect(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if _, err := c.API().GetDaemon(t.Context(), &parcaiv1.GetDaemonRequest{}); err != nil {
		t.Error(err)
	}
}
