//go:build endurance && linux

package endurance

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/metadata"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/e2e/internal/rig"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func TestCommandsPastTheLimitAreRefused(t *testing.T) {
	const limit = 512
	w := rig.New(t)
	w.Run("exec", "--", "true")
	connection := connect(t, w)
	defer connection.Close()
	var group errgroup.Group
	for range limit {
		group.Go(func() error {
			_, err := connection.Exec(t.Context(), script(w, w.Project, "exec sleep 600"), client.Streams{})
			return err
		})
	}
	rig.Eventually(t, "all to run", func() bool { return w.Daemon().Commands == limit })
	if said, err := w.Ctl("exec", "--", "true").CombinedOutput(); rig.Status(err) != 125 || !strings.Contains(string(said), "512 commands") {
		t.Errorf("one more: %v: %s", err, said)
	}
	w.Run("session", "stop")
	_ = group.Wait()
	w.Run("exec", "--", "true")
}

func TestPromptsPastTheLimitAreRefused(t *testing.T) {
	const limit = 100
	w := rig.New(t)
	w.Run("exec", "--", "true")
	connection := connect(t, w)
	defer connection.Close()
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	var asked atomic.Int32
	ask := func() error {
		start := script(w, w.Project, "rm -rf .")
		start.CanPrompt = true
		_, err := connection.Exec(ctx, start, client.Streams{Ask: func(ctx context.Context, _ *parcaiv1.Prompt) (yes, remember bool) {
			asked.Add(1)
			<-ctx.Done()
			return false, false
		}})
		return err
	}
	var group errgroup.Group
	for range limit {
		group.Go(ask)
	}
	rig.Eventually(t, "all to ask", func() bool { return asked.Load() == limit })
	refused(t, ask(), "100 prompts are waiting", "parcaictl watch")
	w.Run("exec", "--", "true")
	leave()
	_ = group.Wait()
	rig.Eventually(t, "the prompts to close", func() bool { return !strings.Contains(w.Run("watch", "--once", "--json"), "rm -rf") })
}

func refused(t *testing.T, err error, cause, step string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(client.Hint(err), step) {
		t.Errorf("got %v (%s), want %q (%s)", err, client.Hint(err), cause, step)
	}
	t.Logf("%v\nhint: %s", err, client.Hint(err))
}

func TestRequestsPastTheLimitAreRefused(t *testing.T) {
	w := rig.New(t)
	w.Run("exec", "--", "true")
	connection := connect(t, w)
	defer connection.Close()
	exec := func(ctx context.Context, size int) error {
		_, err := connection.Exec(ctx, script(w, w.Project, "#"+strings.Repeat("x", size)), client.Streams{})
		return err
	}
	withHeader := func(size int) context.Context {
		return metadata.AppendToOutgoingContext(t.Context(), "padding", strings.Repeat("x", size))
	}
	refused(t, exec(t.Context(), 4<<20), "limit of 4 MiB", "in a file")
	_, err := connection.API().StopSession(t.Context(), &parcaiv1.StopSessionRequest{Session: strings.Repeat("x", 4<<20)})
	refused(t, err, "limit of 4 MiB", "in a file")
	// gRPC's own client refuses this, having heard the limit from the daemon.
	refused(t, exec(withHeader(64<<10), 0), "maximum size (65536 bytes)", "")
	rig.Check(t, exec(withHeader(60<<10), 0))
	// The kernel takes 128 KiB in one argument.
	refused(t, exec(t.Context(), 200<<10), "too long", "in a file")
}

// The real limit would take half of a machine's process ids, so the supervisor's is lowered.
func TestASessionFullOfProcessesCanBeStopped(t *testing.T) {
	w := rig.New(t)
	w.Run("exec", "-c", "echo staged >draft")
	processes := family(w.Daemon().PID)
	rig.Check(t, unix.Prlimit(processes[len(processes)-1], unix.RLIMIT_NPROC, &unix.Rlimit{Cur: 100, Max: 100}, nil))
	said, ok := try(w, "exec", "--shell", "sh", "-c", "for i in $(seq 200); do sleep 600 & done")
	if ok || !strings.Contains(said, "a session may have 16384 processes") {
		t.Errorf("the flood: %s", said)
	}
	// Commands take the last places, and then are refused. None may cost the sandbox its life.
	ended := make(chan string, 20)
	for range cap(ended) {
		go func() { said, _ := try(w, "exec", "--", "sleep", "600"); ended <- said }()
	}
	for range cap(ended) / 2 {
		if said := <-ended; !strings.Contains(said, "may have 16384") || !strings.Contains(said, "parcaictl session stop") {
			t.Fatalf("one more: %s", said)
		}
	}
	w.Run("exec", "--session", "other", "--", "true")
	w.Run("session", "stop")
	if got := w.Run("exec", "--", "cat", "draft"); got != "staged\n" {
		t.Errorf("afterwards: %q", got)
	}
}
