package executor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/testkit"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }

func TestStreamsAndStatus(t *testing.T) {
	b := newSession(t).box()
	c, stderr := shell("cat; echo err >/dev/stderr; exit 3"), &transcript{}
	c.Stderr = stderr
	r := b.start(c)
	r.send("in\xff\x00")
	check(r.Stdin().Close())
	if out := r.ends(Exit{Code: 3}); out != "in\xff\x00" || stderr.String() != "err\n" {
		t.Errorf("got %q and %q", out, stderr)
	}
	b.prints("echo 1; echo 2 >&2; echo 3", "1\n2\n3\n")
	b.start(shell("kill -USR1 $$")).ends(Exit{Signal: syscall.SIGUSR1})
}

func TestCommandGetsExactlyWhatItWasGiven(t *testing.T) {
	s := newSession(t)
	s.folder("tmp/\xfe\n")
	b := s.box()
	c := Command{Argv: []string{"sh", "-c", `printf '%s|' "$0" "$1" "$V" "$PWD" "$(umask)"`, "a\xff\n!", ""}, Env: []string{"V=\xc3"}, Dir: "/tmp/\xfe\n", Umask: 0o027}
	if got, want := b.run(c), "a\xff\n!||\xc3|/tmp/\xfe\n|0027|"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := b.run(Command{Argv: []string{"env"}, Env: []string{}}); got != "" {
		t.Errorf("an empty environment became %q", got)
	}
	for _, terminal := range []*Size{nil, {24, 80}} {
		got := b.run(Command{Argv: []string{"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"}, Terminal: terminal})
		if strings.Count(got, "\t0000000000000000") != 2 {
			t.Errorf("signals are blocked or ignored: %q", got)
		}
		got = b.run(Command{Argv: []string{"sh", "-c", "ls -m /proc/$$/fd; :"}, Terminal: terminal})
		if strings.TrimSpace(got) != "0, 1, 2" {
			t.Errorf("descriptors: %q", got)
		}
	}
}

func TestLookup(t *testing.T) {
	s := newSession(t)
	for name, text := range map[string]string{"b/tool": "#!/bin/sh\necho b", "b/bare": `echo bare "$1"`, "b/orphan": "#!/no/such\n"} {
		check(os.Chmod(s.file("tmp/"+name, text), 0o755))
	}
	s.file("tmp/a/tool", "not executable")
	b := s.box()
	for _, test := range []struct {
		name, path, dir, want string
		err                   error
	}{
		{name: "tool", path: "/tmp/a:/tmp/b", want: "b\n"},
		{name: "tool", path: "b", dir: "/tmp", want: "b\n"},
		{name: "tool", path: "/none:", dir: "/tmp/b", want: "b\n"},
		{name: "../b/bare", dir: "/tmp/a", want: "bare arg\n"},
		{name: "tool", path: "/tmp/a", err: ErrNotExecutable, want: "/tmp/a/tool"},
		{name: "/tmp", err: ErrNotExecutable, want: "/tmp"},
		{name: "tool", path: "/usr/bin", dir: "/tmp/b", err: ErrNotFound, want: "tool"},
		{name: "", err: ErrNotFound},
		{name: "/tmp/b/orphan", err: ErrNotFound, want: "interpreter"},
		{name: "/bin/sh", dir: "/gone", err: ErrNoDir, want: "/gone"},
		{name: "/bin/sh", dir: "/tmp/b/tool", err: ErrNoDir, want: "/tmp/b/tool"},
	} {
		for _, terminal := range []*Size{nil, {24, 80}} {
			c := Command{Argv: []string{test.name, "arg"}, Env: []string{"PATH=" + test.path}, Dir: test.dir, Terminal: terminal}
			if test.err == nil {
				if got := strings.ReplaceAll(b.run(c), "\r", ""); got != test.want {
					t.Errorf("%+v: got %q", test, got)
				}
			} else if _, err := b.Start(c); !errors.Is(err, test.err) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("%+v: got %v", test, err)
			}
		}
	}
}

func TestBadCommandsAreRefusedWithAHint(t *testing.T) {
	b := newSession(t).box()
	for name, argv := range map[string][]string{
		"empty":                  nil,
		"NUL":                    {"echo", "a\x00b"},
		"too long for a message": {"echo", strings.Repeat("x", 17<<20)},
		"too long for exec":      {"echo", strings.Repeat("x", 7<<20)},
	} {
		if _, err := b.Start(Command{Argv: argv}); problem.HintOf(err) == "" {
			t.Errorf("%s: got %v", name, err)
		}
		b.prints("echo fine", "fine\n")
	}
}

func TestSlowWriterGetsEverythingAndSlowsNobodyElse(t *testing.T) {
	b := newSession(t).box()
	for _, terminal := range []*Size{nil, {24, 80}} {
		release, total := make(chan struct{}), 0
		c := shell("head -c 200000 /dev/zero")
		c.Terminal, c.Stdout = terminal, writerFunc(func(data []byte) (int, error) {
			<-release
			if total += len(data); total > 150000 {
				time.Sleep(2 * linger)
			}
			if len(data) > chunkSize {
				t.Errorf("a write of %d bytes", len(data))
			}
			return len(data), nil
		})
		r := b.start(c)
		b.prints("echo other", "other\n")
		close(release)
		if r.ends(Exit{}); total != 200000 {
			t.Errorf("got %d bytes", total)
		}
	}
}

func TestFailedWriterIsLeftAlone(t *testing.T) {
	b := newSession(t).box()
	for name, fail := range map[string]func() error{"error": func() error { return io.ErrClosedPipe }, "panic": func() error { panic("in a writer") }} {
		writes := 0
		c := shell("head -c 1000000 /dev/zero")
		c.Stdout = writerFunc(func([]byte) (int, error) {
			writes++
			return 0, fail()
		})
		if b.run(c); writes != 1 {
			t.Errorf("%s: %d writes", name, writes)
		}
	}
}

func TestBackgroundProcessOutlivesItsCommand(t *testing.T) {
	for _, terminal := range []*Size{nil, {24, 80}} {
		s := newSession(t)
		b := s.box()
		c := shell("(until [ -e /tmp/go ]; do echo chatter; done; head -c 1000000 /dev/zero && touch /tmp/survived) &")
		c.Terminal = terminal
		r := b.start(c)
		delivered := r.ends(Exit{})
		r.Kill()
		if !must(b.Busy()) {
			t.Error("not busy")
		}
		s.file("tmp/go", "")
		if !eventually(func() bool { return !must(b.Busy()) }) {
			t.Fatal("still busy")
		}
		s.read("tmp/survived")
		if r.out.String() != delivered {
			t.Error("output came after Wait")
		}
	}
}

func TestBlockedInputEndsWithTheCommand(t *testing.T) {
	b := newSession(t).box()
	for _, terminal := range []*Size{nil, {24, 80}} {
		c := shell("exec 3<&0; sleep 600 <&3 & sleep 0.1")
		c.Terminal = terminal
		r := b.start(c)
		if _, err := r.Stdin().Write([]byte(strings.Repeat("line\n", 1<<20))); !errors.Is(err, os.ErrClosed) {
			t.Errorf("got %v", err)
		}
		r.ends(Exit{})
	}
}

func TestSignalReachesTheGroup(t *testing.T) {
	b := newSession(t).box()
	r := b.start(shell("sleep 600 & echo ready; wait"))
	r.await("ready")
	check(r.Signal(syscall.SIGTERM))
	r.ends(Exit{Signal: syscall.SIGTERM})
	if !eventually(func() bool { return !must(b.Busy()) }) {
		t.Error("the child was not signalled")
	}
	if err := r.Signal(syscall.SIGTERM); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("after the exit: %v", err)
	}
}

func TestKillEndsTheWholeSessionAndNoOther(t *testing.T) {
	testkit.Need(t, "bash")
	b := newSession(t).box()
	bystander := b.start(Command{Argv: []string{"cat"}})
	r := b.start(Command{Argv: []string{"bash", "-c", `set -m; (trap '' TERM HUP; echo ready; sleep 600) & wait`}})
	r.await("ready")
	r.Kill()
	if exit := must(r.Wait()); exit.Signal != syscall.SIGTERM && exit.Signal != syscall.SIGHUP {
		t.Errorf("got %+v", exit)
	}
	check(bystander.Stdin().Close())
	bystander.ends(Exit{})
	if must(b.Busy()) {
		t.Error("a job in another group survived")
	}
}

func TestConcurrentCommandsDoNotCross(t *testing.T) {
	b := newSession(t).box()
	var group sync.WaitGroup
	for client := range 16 {
		group.Go(func() {
			for i := range 20 {
				out := &transcript{}
				p := must(b.Start(Command{Argv: []string{"sh", "-c", fmt.Sprintf("echo %d; umask; exit %d", client, i)}, Umask: client, Stdout: out}))
				if exit := must(p.Wait()); exit.Code != i || out.String() != fmt.Sprintf("%d\n%04o\n", client, client) {
					t.Errorf("client %d, command %d: %+v, %q", client, i, exit, out)
				}
			}
		})
	}
	group.Wait()
}
