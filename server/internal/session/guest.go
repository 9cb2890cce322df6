package session

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/sandboxfs"
)

var errAgentGone = errors.New("the agent has ended")

// Agent is a known coding agent, which a Request's Argv starts.
type Agent struct {
	Preset agent.Preset
	// Program is parcaid's path, which the sandbox must show.
	Program string
}

// guest is an agent's stay in a sandbox. It is guarded by the session's turn.
type guest struct {
	stay     agent.Stay
	listener net.Listener
	// hostPath is the socket's file, if the host has it.
	hostPath string
	// since is when real writes were last noted.
	since time.Time
}

// receive gives an agent its state and its socket, and adapts its command.
func (s *Session) receive(run *Run, with *Agent, command *executor.Command) (err error) {
	g := &guest{since: time.Now()}
	name := ".parcai-" + rand.Text()[:8]
	// No other sandbox has this folder, and no clean-up of /tmp reaches it.
	socket, home := filepath.Join("/dev/shm", name), run.view.input.Home
	for _, mount := range run.view.plan.Mounts {
		if mount.IsPrivateHome() {
			home = mount.Target // It is not HOME where a grant shows the real home.
		}
	}
	if run.view.plan.OwnPaths {
		g.hostPath = filepath.Join(s.Dir, "tmp", name)
		socket, home = g.hostPath, s.home()
	}
	if g.listener, err = run.box.Listen(socket); err != nil {
		return problem.New("cannot make the agent's socket: %w", err)
	}
	files := sandboxfs.Confined(run.view.plan, s.cloneOf(run.view), s.home())
	defer files.Close()
	place := agent.Place{
		Dir: command.Dir, Files: files,
		Argv: command.Argv, Env: command.Env, RealHome: run.view.input.Home, PrivateHome: s.home(), HomeInside: home,
		Project: s.Project, Logins: filepath.Join(run.view.input.StateDir, "logins"), Hook: []string{with.Program, "guest", socket},
	}
	for _, denied := range run.view.input.Policy.Deny {
		place.Denied = append(place.Denied, denied.Path)
	}
	if run.view.input.Policy.Secrets {
		place.Mask = s.masking.MaskFile
	}
	if g.stay, err = with.Preset.Enter(place); err != nil {
		return errors.Join(err, g.listener.Close())
	}
	command.Argv, command.Env, run.guest = g.stay.Argv, g.stay.Env, g
	s.notices = append(s.notices, g.stay.Notices...)
	return nil
}

// reclaimLogins finishes what an agent's end would have done, had the daemon lived.
func (s *Session) reclaimLogins() {
	if err := agent.Reclaim(s.home()); err != nil {
		s.notify(problem.HintOf(err), "%v", err)
	}
}

func (r *Run) dismissGuest() {
	g := r.guest
	if r.guest = nil; g == nil {
		return
	}
	g.listener.Close()
	if g.hostPath != "" {
		_ = os.Remove(g.hostPath)
	}
	if err := g.stay.Leave(); err != nil {
		r.session.notify("the agent may ask you to log in again", "cannot keep the agent's login: %v", err)
	}
}

// GuestSocket is where an agent's hook connects, or nil. Call it before Finish, which closes it.
func (r *Run) GuestSocket() net.Listener {
	if r.guest == nil {
		return nil
	}
	return r.guest.listener
}

// Judge shows the scene of a command that the agent is about to run itself, in a
// folder and with variables that it names. It returns the checkpoint that was saved, or 0.
func (r *Run) Judge(ctx context.Context, dir string, env []string, judge func(*Scene) error) (checkpoint uint64, err error) {
	s := r.session
	_, err = s.do(ctx, nil, func() error {
		g := r.guest
		if g == nil || !s.runs[r] {
			return errAgentGone
		}
		_ = g.stay.Sync() // Leave tries again, and reports a failure.
		// Or an undo would take the last command's work for the host's.
		if err := r.noteRealWrites(g.since); err != nil {
			return err
		}
		g.since = time.Now()
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(r.view.cwd, dir)
		}
		scene := &Scene{session: s, view: r.view, input: r.view.input.ForOneCommand(), box: r.box}
		err := scene.show(filepath.Clean(dir), env, judge)
		checkpoint = scene.checkpoint
		return err
	})
	return checkpoint, err
}
