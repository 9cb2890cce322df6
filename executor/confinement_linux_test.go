package executor

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/testkit"
)

func TestCommandsHaveNoPrivileges(t *testing.T) {
	b := newSession(t).box()
	b.prints(`grep -h ^Cap /proc/self/status /proc/1/task/*/status | cut -f2 | sort -u`, "0000000000000000\n")
	b.prints(`grep -hE '^(NoNewPrivs|Seccomp):' /proc/self/status /proc/1/task/*/status | sort -u`, "NoNewPrivs:\t1\nSeccomp:\t2\n")
	b.prints("id -u", fmt.Sprintln(os.Getuid()))
}

func TestSupervisorIsAloneAndUnharmed(t *testing.T) {
	b := newSession(t).box()
	b.prints("cd /proc; cat [0-9]*/comm", "parcai-supervis\nsh\n")
	b.fails("ls /proc/1/fd", "denied")
	b.fails("cat /proc/1/mem", "denied")
	b.prints(`for s in $(seq 1 64); do kill -$s 1; done; echo alive`, "alive\n")
	b.prints("echo still", "still\n")
}

func TestHelpersRunFromAReadOnlyMount(t *testing.T) {
	s := newSession(t)
	mounts := must(os.ReadFile(fmt.Sprintf("/proc/%d/mounts", onlyChild(t, os.Getpid()))))
	if !regexp.MustCompile(`/scratch/program \S+ ro,`).Match(mounts) || len(must(os.ReadDir(s.path("scratch")))) > 0 {
		t.Errorf("the holder's mounts:\n%s", mounts)
	}
}

func TestSeccomp(t *testing.T) {
	b := newSession(t).box()
	type attempt struct {
		probe  string
		number int
		want   string
	}
	attempts := []attempt{
		{"syscall", unix.SYS_KEYCTL, "EPERM"},
		{"syscall", unix.SYS_ADD_KEY, "EPERM"},
		{"syscall", unix.SYS_IO_URING_SETUP, "ENOSYS"},
		{"syscall", unix.SYS_BPF, "EPERM"},
		{"syscall", unix.SYS_PERF_EVENT_OPEN, "EPERM"},
		{"ioctl", unix.TIOCSTI, "EPERM"},
		{"ioctl", unix.TIOCSTI | 1<<32, "EPERM"},
		{"ioctl", unix.TIOCLINUX, "EPERM"},
		{"socket", unix.AF_VSOCK, "EAFNOSUPPORT"},
	}
	for _, a := range attempts {
		t.Run(fmt.Sprint(a.probe, a.number), func(t *testing.T) {
			if probeUnconfined(a.probe, strconv.Itoa(a.number)) == a.want {
				t.Skip("this host refuses it unconfined too")
			}
			box{b.Sandbox, t}.probes(a.want, a.probe, strconv.Itoa(a.number))
		})
	}
	b.probes("ok", "trace-child")
}

func TestNestedUserNamespace(t *testing.T) {
	testkit.Need(t, "unshare")
	s := newSession(t)
	s.file("tmp/secret", "secret")
	b := s.box(hidden("/tmp/secret"))
	b.prints("unshare -Ur id -u", "0\n")
	b.prints("unshare -Ur cat /tmp/secret", "")
}

func TestForeignABIIsKilled(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the program below is for i386")
	}
	// An ELF header, one segment, and exit(0) by int 0x80.
	const i386 = "\x7fELF\x01\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x03\x00\x01\x00\x00\x00\x54\x80\x04\x08\x34\x00\x00\x00" +
		"\x00\x00\x00\x00\x00\x00\x00\x00\x34\x00\x20\x00\x01\x00\x00\x00\x00\x00\x00\x00" +
		"\x01\x00\x00\x00\x00\x00\x00\x00\x00\x80\x04\x08\x00\x80\x04\x08\x5d\x00\x00\x00\x5d\x00\x00\x00\x05\x00\x00\x00\x00\x10\x00\x00" +
		"\xb8\x01\x00\x00\x00\x31\xdb\xcd\x80"
	s := newSession(t)
	check(os.Chmod(s.file("tmp/i386", i386), 0o755))
	if err := exec.Command(s.path("tmp/i386")).Run(); err != nil {
		t.Skip("this kernel runs no i386 programs:", err)
	}
	s.box().start(Command{Argv: []string{"/tmp/i386"}}).ends(Exit{Signal: syscall.SIGSYS})
}

func TestUnixSockets(t *testing.T) {
	s := newSession(t)
	// Relative names keep within a socket's short path.
	t.Chdir(s.folder("shared"))
	b := s.box(readOnly("/shared", s.path("shared")))
	abstract := fmt.Sprintf("@parcai-test-%d", os.Getpid())
	b.probes("ok", "listen-and-dial", "unix", "/tmp/own.sock")
	b.probes("ok", "listen-and-dial", "unix", abstract+"-own")
	for _, test := range []struct{ host, inside, gap, want string }{
		{abstract, abstract, "abstract", "EPERM"},
		{"host.sock", "/shared/host.sock", "lies in a folder", "EACCES"},
	} {
		listener := must(net.Listen("unix", test.host))
		defer listener.Close()
		if got := probeUnconfined("dial", "unix", test.host); got != "ok" {
			t.Fatalf("unconfined: %s", got)
		}
		if slices.ContainsFunc(b.Gaps(), func(gap string) bool { return strings.Contains(gap, test.gap) }) {
			test.want = "ok"
		}
		b.probes(test.want, "dial", "unix", test.inside)
	}
}

func TestNoNetworkLeavesAPrivateLoopback(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	s := newSession(t)
	p := s.plan()
	s.launch(p).probes("ok", "dial", "tcp", listener.Addr().String())
	p.NoNetwork = true
	b := s.launch(p)
	b.probes("ECONNREFUSED", "dial", "tcp", listener.Addr().String())
	b.probes("ok", "listen-and-dial", "tcp", "127.0.0.1:0")
	b.prints("grep -v ^Iface /proc/net/route; :", "")
}

func TestHostWithoutUserNamespacesIsExplained(t *testing.T) {
	// The probe sets the limit of its own user namespace, not the host's.
	child := exec.Command(must(os.Executable()), probeFlag, "holder", testkit.TempDir(t))
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if out, err := child.CombinedOutput(); !strings.Contains(string(out), "user namespaces are switched off") {
		t.Errorf("got %q, %v", out, err)
	}
}
