// Package hook serves the socket that an agent's hook calls from inside its sandbox. A guest can
// ask for a verdict, take a checkpoint and say where steps begin. It has no way to answer a prompt, apply or escalate.
package hook

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/server/internal/command"
)

// The limits of a guest socket, whose clients are not trusted.
const (
	maxGuestCalls   = 16
	maxGuestRequest = 4 << 20
	guestPatience   = 30 * time.Second
)

// Serve answers for a running agent. It returns a function that ends every guest's call, and waits for them.
func Serve(ctx context.Context, listener net.Listener, c *command.Command) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	listener = netutil.LimitListener(listener, maxGuestCalls)
	var calls sync.WaitGroup
	calls.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			calls.Go(func() { answer(ctx, conn, c) })
		}
	})
	return func() {
		cancel()
		listener.Close()
		calls.Wait()
	}
}

func answer(ctx context.Context, conn net.Conn, c *command.Command) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	defer parallel.Contain(nil)
	var request agent.Request
	_ = conn.SetDeadline(time.Now().Add(guestPatience))
	err := json.NewDecoder(io.LimitReader(conn, maxGuestRequest)).Decode(&request)
	if err == nil {
		_ = conn.SetDeadline(time.Time{})
		go func() {
			// A hook that has left takes its prompt with it, so a guest must not half-close.
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
		err = handle(ctx, c, request)
	}
	_ = conn.SetWriteDeadline(time.Now().Add(guestPatience))
	_ = json.NewEncoder(conn).Encode(agent.Reply{Allowed: err == nil, Reason: reasonOf(err)})
}

// handleLine is all that a shell's socket offers. A hook that has given up waiting is still heard.
func handleLine(ctx context.Context, c *command.Command, request agent.Request) error {
	switch request.Op {
	case agent.OpBegin:
		return c.BeginLine(context.WithoutCancel(ctx), request.ID, request.Label)
	case agent.OpEnd:
		return c.Run.EndLine(context.WithoutCancel(ctx), request.ID)
	}
	return fmt.Errorf("a shell can only mark its lines, and not %.40q", request.Op)
}

func handle(ctx context.Context, c *command.Command, request agent.Request) error {
	if c.Run.IsShell() {
		return handleLine(ctx, c, request)
	}
	if request.Overtakes != "" {
		_ = c.Run.EndCalls(ctx, request.Overtakes) // What makes it fail does so below too.
	}
	switch request.Op {
	case agent.OpJudge:
		return c.JudgeForAgent(ctx, request.ID, request.Command, request.Dir, request.Env)
	case agent.OpCheckpoint:
		return c.CheckpointForAgent(ctx, request.Label)
	case agent.OpBegin:
		return c.BeginCall(ctx, request.ID, request.Label)
	case agent.OpEnd:
		_, err := c.Run.EndCall(ctx, request.ID)
		return err
	case agent.OpTurn:
		return c.Run.BeginTurn(ctx)
	}
	return fmt.Errorf("a guest can only judge, checkpoint and mark steps, and not %.40q", request.Op)
}

func reasonOf(err error) string {
	if err == nil {
		return ""
	}
	notices, _ := command.Explain(err)
	var lines []string
	for _, notice := range notices {
		lines = append(lines, termsafe.Line(notice.Message))
		if notice.Hint != "" {
			lines = append(lines, "hint: "+termsafe.Line(notice.Hint))
		}
	}
	return strings.Join(lines, "\n")
}
