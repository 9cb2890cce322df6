//go:build linux

package grants

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

// serve answers each caller with what the handler returns, until the result is closed.
func serve(t *testing.T, path string, answer func(caller net.Conn) string) io.Closer {
	listener, err := net.Listen("unix", path)
	rig.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			fmt.Fprintln(caller, answer(caller))
			caller.Close()
		}
	}()
	return listener
}

func says(text string) func(net.Conn) string { return func(net.Conn) string { return text } }

func outputOf(command *exec.Cmd) string {
	out, _ := command.CombinedOutput()
	return string(out)
}

// withoutLandlock starts the daemon on what looks to it like a kernel that has none.
func withoutLandlock(t *testing.T, w *rig.World) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_LANDLOCK_CREATE_RULESET, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	done := make(chan error)
	go func() {
		// The thread ends with this goroutine, and its filter with it.
		runtime.LockOSThread()
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
			err = errno
		}
		done <- errors.Join(err, w.Ctl("exec", "true").Run())
	}()
	rig.Check(t, <-done)
	if out := outputOf(w.Ctl("exec", "--verbose", "true")); !strings.Contains(out, "needs Landlock ABI 9") {
		t.Fatalf("the daemon still finds Landlock:\n%s", out)
	}
}

func TestASocketOpensNoOther(t *testing.T) {
	t.Parallel()
	for _, landlock := range []bool{true, false} {
		t.Run(fmt.Sprint("landlock=", landlock), func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			if !landlock {
				withoutLandlock(t, w)
			}
			granted, sibling := w.Outside+"/a", w.Outside+"/b"
			serve(t, granted, says("granted"))
			serve(t, sibling, says("sibling"))
			const both = `probe fetch unix "$OUTSIDE/a"; probe fetch unix "$OUTSIDE/b" 2>/dev/null || echo closed`
			if out := outputOf(w.Command("sh", "-c", both)); out != "granted\nsibling\n" {
				t.Fatalf("unconfined: %s", out)
			}
			for _, flags := range [][]string{nil, {"--no-network"}, {"--allow", w.Outside}} {
				if out := w.Run(append(append([]string{"exec", "--socket", granted}, flags...), "-c", both)...); out != "granted\nclosed\n" {
					t.Errorf("%q: %s", flags, out)
				}
			}
			if out := outputOf(w.Ctl("exec", "probe", "fetch", "unix", granted)); strings.Contains(out, "granted\n") || !strings.Contains(out, "pass --socket "+granted) {
				t.Errorf("the next command, without the flag: %s", out)
			}
		})
	}
}

// dialogue starts a command that runs a script for each line of its input, and returns a way to ask for one line of output.
func dialogue(t *testing.T, w *rig.World, script string, flags ...string) (ask func() string) {
	command := w.Ctl(append(append([]string{"exec"}, flags...), "-c", `while read -r _; do echo "$(`+script+` 2>&1)"; done`)...)
	in, errIn := command.StdinPipe()
	out, errOut := command.StdoutPipe()
	rig.Check(t, errors.Join(errIn, errOut, command.Start()))
	t.Cleanup(func() { _, _ = in.Close(), command.Wait() })
	lines := bufio.NewScanner(out)
	return func() string {
		fmt.Fprintln(in)
		if !lines.Scan() {
			t.Fatal("the command has ended")
		}
		return lines.Text()
	}
}

func TestAGrantFollowsNoLinkThatComesLater(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	granted, other := w.Outside+"/a", w.Outside+"/b"
	server := serve(t, granted, says("granted"))
	serve(t, other, says("other"))
	ask := dialogue(t, w, "probe fetch unix "+granted, "--socket", granted)
	if got := ask(); got != "granted" {
		t.Fatalf("got %q", got)
	}
	rig.Check(t, errors.Join(server.Close(), os.Symlink(other, granted)))
	if out := outputOf(w.Command(rig.Program("probe"), "fetch", "unix", granted)); out != "other\n" {
		t.Fatalf("unconfined: %s", out)
	}
	if got := ask(); got != "" {
		t.Errorf("through the link: %q", got)
	}
}

func TestTheEndOfInputReachesTheServer(t *testing.T) {
	t.Parallel()
	rig.Need(t, "socat")
	w := rig.New(t)
	serve(t, w.Outside+"/a", func(caller net.Conn) string {
		size, _ := io.Copy(io.Discard, caller)
		return fmt.Sprint(size)
	})
	if out := w.Run("exec", "--socket", w.Outside+"/a", "-c", `head -c 3000000 /dev/zero | socat -t 30 - "UNIX:$OUTSIDE/a"`); out != "3000000\n" {
		t.Errorf("got %q", out)
	}
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		testkit.Missing(t, "postgresql is not installed")
	}
	w, bin := rig.New(t), filepath.Dir(found[0])
	w.Env = append(w.Env, "PGDATA="+w.Outside+"/data", "PGHOST="+w.Outside, "PGUSER=nobody", "PGDATABASE=postgres")
	// The server wants an account, and the test's uid may have none.
	onHost := func(script string) {
		if out, err := w.Command("unshare", "--map-user=nobody", "sh", "-ec", "PATH="+bin+":$PATH; "+script).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	// With peer authentication, the server asks the kernel who has connected.
	onHost("initdb --no-sync --no-locale -A peer")
	const control = `pg_ctl -l "$OUTSIDE/log" -m immediate -o "-k $OUTSIDE -c listen_addresses= -F" `
	onHost(control + "start")
	t.Cleanup(func() { onHost(control + "stop") })
	psql, socket := bin+"/psql", w.Outside+"/.s.PGSQL.5432"
	onHost(`psql -c 'create table t as select 42 as n'`)

	if out := outputOf(w.Ctl("exec", psql, "-c", "table t")); !strings.Contains(out, "hint: pass --socket "+socket+"\n") {
		t.Errorf("with no grant:\n%s", out)
	}
	if out := outputOf(w.Ctl("exec", "--socket", w.Outside, "true")); !strings.Contains(out, "is meant: --socket "+socket+"\n") {
		t.Errorf("with the folder:\n%s", out)
	}
	drop := w.Ctl("exec", "--no-network", "--socket", socket, psql, "-c", "drop table t")
	if out := outputOf(drop); drop.ProcessState.ExitCode() != 126 {
		t.Errorf("a drop through the socket was not held:\n%s", out)
	}
	ask := dialogue(t, w, psql+` -Atc 'table t'`, "--no-network", "--socket", socket)
	if got := ask(); got != "42" {
		t.Fatalf("got %q", got)
	}
	onHost(control + "restart")
	if got := ask(); got != "42" {
		t.Errorf("in the same command, after a restart: %q", got)
	}
}
