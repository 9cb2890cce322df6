package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

// The limits of a guest socket, whose clients are not trusted.
const (
	maxGuestCalls   = 16
	maxGuestRequest = 4 << 20
	guestPatience   = 30 * time.Second
)

// withPreset gives a command its agent's hosts, and returns the paths that it has to be shown.
func (c *command) withPreset(t target, flags *policy.Flags) (shown []policy.Path, err error) {
	preset, known := agent.Find(c.Command.Argv[0])
	if !known {
		preset = agent.Unknown
	}
	var folders []string
	folders, flags.Hosts = preset.Grants(c.Input.Environ, t.home, t.project, t.cwd, c.Command.Argv[0])
	if known {
		program, err := os.Executable()
		if err != nil {
			return nil, fmt.Errorf("cannot find parcaid, which is the agent's hook: %w", err)
		}
		c.Agent = &session.Agent{Preset: preset, Program: resolveLinks(program)}
		folders = append(folders, c.Agent.Program)
	}
	for _, folder := range folders {
		if !relpath.Holds(t.project, folder) {
			shown = append(shown, policy.Path{Path: folder, From: "the agent's preset"})
		}
	}
	return shown, nil
}

// withoutPreset says what an agent that parcai does not know will lack.
func (c *command) withoutPreset(t target) []problem.Notice {
	var granted []string
	for _, grant := range slices.Concat(c.Input.Policy.Allow, c.Input.Policy.RW) {
		granted = append(granted, grant.Path)
	}
	if notice, due := agent.Unsettled(c.Input.Environ, t.home, t.cwd, c.Command.Argv[0], granted); due {
		return []problem.Notice{notice}
	}
	return nil
}

// host serves an agent's guest socket. A guest can ask for a verdict and take a
// checkpoint. It has no way to answer a prompt, apply or escalate.
type host struct {
	*service
	target target
	start  *parcaiv1.ExecStart
	run    *session.Run
	in     *session.Session
}

// serve returns a function that ends every guest's call, and waits for them.
func (h host) serve(ctx context.Context, listener net.Listener) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var calls sync.WaitGroup
	calls.Go(func() {
		slots := make(chan struct{}, maxGuestCalls)
		for {
			slots <- struct{}{}
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			calls.Go(func() {
				defer func() { <-slots }()
				h.answer(ctx, conn)
			})
		}
	})
	return func() {
		cancel()
		listener.Close()
		calls.Wait()
	}
}

func (h host) answer(ctx context.Context, conn net.Conn) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	defer func() {
		if cause := recover(); cause != nil {
			h.log.Error("panic", zap.String("in", "a guest's call"), zap.Any("cause", cause), zap.Stack("stack"))
		}
	}()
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
		err = h.handle(ctx, request)
	}
	_ = conn.SetWriteDeadline(time.Now().Add(guestPatience))
	_ = json.NewEncoder(conn).Encode(agent.Reply{Allowed: err == nil, Reason: reasonOf(err)})
}

func reasonOf(err error) string {
	if err == nil {
		return ""
	}
	notices, refused := isRefusal(err)
	if !refused {
		notices = []problem.Notice{noticeOf(err)}
	}
	var lines []string
	for _, notice := range each(notices, noticeMessage) {
		if lines = append(lines, notice.GetMessage()); notice.GetHint() != "" {
			lines = append(lines, "hint: "+notice.GetHint())
		}
	}
	return strings.Join(lines, "\n")
}

func (h host) handle(ctx context.Context, request agent.Request) error {
	switch request.Op {
	case agent.OpJudge:
		return h.judge(ctx, request)
	case agent.OpCheckpoint:
		_, err := h.run.Judge(ctx, "", nil, func(scene *session.Scene) error {
			scope, unsaved := scene.Scope([]string{"/"})
			return errors.Join(unsaved, scene.Save(scope, cmp.Or(redactedLabel(h.in, request.Label), "by the agent")))
		})
		return err
	}
	return fmt.Errorf("a guest can only judge and checkpoint, and not %.40q", request.Op)
}

// judge takes a command through the gate under the agent's own flags. Only watchers are asked.
func (h host) judge(ctx context.Context, request agent.Request) error {
	start := proto.CloneOf(h.start)
	start.Argv, start.Script, start.Agent, start.TimeoutMs = nil, []byte(request.Command), false, 0
	start.Risk, start.Intent = parcaiv1.Risk_RISK_UNSPECIFIED, ""
	c, _, err := h.resolveCommand(ctx, h.target, start, nil)
	if err != nil {
		return err
	}
	c.Cwd = request.Dir
	p := h.newPassage(h.in, c)
	p.tell = func(problem.Notice) {}
	err = p.pass(ctx, func() (err error) {
		p.record.Checkpoint, err = h.run.Judge(ctx, request.Dir, request.Env, p.judge)
		return err
	})
	if p.record.ByAgent = true; err != nil {
		p.record.Refused, p.record.ExitCode = true, exitRefused
	}
	p.conclude()
	return err
}
