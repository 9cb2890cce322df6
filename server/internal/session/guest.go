package session

import (
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/server/internal/events"
)

var errAgentGone = errors.New("the agent has ended")

// Agent is a known coding agent, which a Request's Argv starts.
type Agent struct {
	Preset agent.Preset
	// Program is parcaid's path, which the sandbox must show.
	Program string
}

// guest is an agent or a shell that has a socket. It is guarded by the session's lock.
type guest struct {
	stay     agent.Run
	listener net.Listener
	// hostPath is the socket's file, if the host has it.
	hostPath string
	// resume is what a person at the agent's terminal types to go on with its conversation, or "".
	resume string
}

// listen makes a guest's socket, and says where the guest finds it.
func (s *Session) listen(run *Run) (g *guest, socket string, err error) {
	g = &guest{}
	name := ".parcai-" + rand.Text()[:8]
	// No other sandbox has this folder, and no clean-up of /tmp reaches it.
	socket = filepath.Join("/dev/shm", name)
	if run.view.plan.OwnPaths {
		g.hostPath = filepath.Join(s.Dir, "tmp", name)
		socket = g.hostPath
	}
	g.listener, err = run.box.Listen(socket)
	return g, socket, err
}

// receive gives an agent its state and its socket, and adapts its command.
func (a *Attempt) receive(with *Agent) error {
	s, run, command := a.session, a.run, &a.command
	home := run.view.input.Home
	for _, mount := range run.view.plan.Mounts {
		if mount.Role == plan.RoleHome {
			home = mount.Target // It is not HOME where a grant shows the real home.
		}
	}
	if run.view.plan.OwnPaths {
		home = s.home()
	}
	g, socket, err := s.listen(run)
	if err != nil {
		return problem.New("cannot make the agent's socket: %w", err)
	}
	place := agent.Place{
		Dir: command.Dir, Files: a.files,
		Argv: command.Argv, Env: command.Env, RealHome: run.view.input.Home, PrivateHome: s.home(), HomeInside: home,
		Project: s.Project, Logins: filepath.Join(run.view.input.StateDir, "logins"), Hook: []string{with.Program, "guest", socket},
	}
	for _, denied := range run.view.input.Policy.Deny {
		place.Denied = append(place.Denied, denied.Path)
	}
	for _, grant := range slices.Concat(run.view.input.Policy.Allow, run.view.input.Policy.RW) {
		place.Granted = append(place.Granted, grant.Path)
	}
	if run.view.input.Policy.Secrets {
		place.Mask = s.masking.vault.Load().MaskFile
	}
	if g.stay, err = with.Preset.Enter(place); err != nil {
		return errors.Join(err, g.listener.Close())
	}
	command.Argv, command.Env, run.guest = g.stay.Argv, g.stay.Env, g
	if command.Terminal != nil && g.stay.Resume != "" {
		g.resume = s.runLine() + " " + g.stay.Resume
	}
	s.notices.add(g.stay.Notices...)
	return nil
}

// runLine is what comes before an agent's name to start it in this session.
func (s *Session) runLine() string {
	if s.Name == DefaultName {
		return "parcaictl run"
	}
	return "parcaictl run --session " + shellword.QuoteIfNeeded(s.Name)
}

func (r *Run) dismissGuest() {
	g := r.guest
	if g == nil {
		return
	}
	r.guest = nil
	g.listener.Close()
	if g.hostPath != "" {
		_ = os.Remove(g.hostPath)
	}
	if r.isShell {
		return
	}
	if g.resume != "" {
		r.session.notices.tell("a line that the agent printed needs `"+r.session.runLine()+"` before it, since the conversation is kept in the sandbox",
			"to resume: %s", termsafe.Line(g.resume))
	}
	if err := g.stay.Leave(); err != nil {
		r.session.notices.tell("the agent may ask you to log in again", "cannot keep the agent's login: %v", err)
	}
}

// GuestSocket is where the hook of an agent or a shell connects, or nil. Call it before Finish, which closes it.
func (r *Run) GuestSocket() net.Listener {
	if r.guest == nil {
		return nil
	}
	return r.guest.listener
}

// PrepareInAgent readies the analysis of a command that an agent is about to run itself,
// in a folder and with variables that it names.
func (a *Attempt) PrepareInAgent(r *Run, dir string, env []string) error {
	g := r.guest
	if g == nil || !a.session.pool.runs[r] {
		return errAgentGone
	}
	_ = g.stay.Sync() // Leave tries again, and reports a failure.
	a.session.notices.publish(events.Event{StagedMoved: true})
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(r.view.cwd, dir)
	}
	a.box = r.box
	a.locate(r.view, r.view.input.ForOneCommand(), filepath.Clean(dir), env)
	return nil
}
