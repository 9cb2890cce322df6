package session

import (
	"bytes"
	"context"
	"io"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/plan"
)

// Each line of an interactive shell is a call. The shell's hooks say where one begins
// and ends. Until they speak, a line lasts from one Enter to the next.

// receiveShell gives a shell the socket for its hooks. It can do without.
func (s *Session) receiveShell(run *Run, command *executor.Command) {
	program := executor.ProgramInside
	if run.view.plan.OwnPaths {
		program, _ = os.Executable()
	}
	g, socket, err := s.listen(run)
	if err != nil {
		s.pool.log.Warn("cannot make a shell's socket", zap.Error(err))
		return
	}
	run.guest, command.Env = g, plan.MergeEnv(command.Env, plan.ShellHook(program, socket))
}

// IsShell reports an interactive shell on the clone.
func (r *Run) IsShell() bool { return r.isShell }

// BeginLine is for the hook that a shell runs before a line.
func (r *Run) BeginLine(ctx context.Context, id, label string) error {
	return r.whileRunning(ctx, func() {
		r.heardHook(id)
		const hook = 1
		r.beginLine(id, label, r.session.hasJob(hook))
	})
}

// EndLine is for the hook that a shell runs before its prompt.
func (r *Run) EndLine(ctx context.Context, id string) error {
	return r.whileRunning(ctx, func() { r.heardHook(id) })
}

// heardHook ends the line that the shell with this id was running.
func (r *Run) heardHook(id string) {
	r.hasHooks.Store(true)
	r.endCall("")
	r.endCall(id)
	r.hadCalls, r.activity.Silent = true, true
}

func (r *Run) beginLine(id, label string, besideJob bool) {
	a := &Attempt{session: r.session, view: r.view, input: r.view.input}
	a.BeginCall(r, id, label, nil)
	r.calls[id].BesideJob, r.activity.Silent = besideJob, true
}

// hasJob reports a process beside shells that wait at their prompts, and beside so many hooks.
// While anything else runs, nothing tells its processes from a job's.
func (s *Session) hasJob(hooks int) bool {
	expected := hooks
	for run := range s.pool.runs {
		if !onClone(run.box) {
			continue
		}
		if !run.isShell || len(run.calls) > 0 {
			return false
		}
		expected += run.processes
	}
	for _, box := range s.pool.sandboxes {
		if onClone(box) {
			alive, _ := box.CountProcesses()
			expected -= alive
		}
	}
	return expected < 0
}

// Input is the command's standard input.
func (r *Run) Input() io.WriteCloser {
	if r.isShell {
		return keyboard{r.Stdin(), r}
	}
	return r.Stdin()
}

// keyboard cuts a step at each Enter. The keys are no label, since they may be a password.
type keyboard struct {
	io.WriteCloser
	run *Run
}

func (k keyboard) Write(keys []byte) (int, error) {
	if r := k.run; !r.hasHooks.Load() && bytes.ContainsAny(keys, "\r\n") {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		// A failure only leaves two lines in one step.
		_ = r.whileRunning(ctx, func() {
			if !r.hasHooks.Load() {
				r.endCall("")
				r.beginLine("", agent.UnknownLine, r.session.hasJob(0))
			}
		})
	}
	return k.WriteCloser.Write(keys)
}
