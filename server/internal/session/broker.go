package session

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/brokercall"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/signcall"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/hold"
	"github.com/parcai/parcai/server/internal/broker/remote"
	"github.com/parcai/parcai/server/internal/broker/sign"
	"github.com/parcai/parcai/server/internal/events"
	"github.com/parcai/parcai/store"
)

// brokers is what the daemon does for one sandbox's git and requests. It is that sandbox's broker.Sandbox,
// and works without the session's lock.
type brokers struct {
	box      *sandbox
	network  *network
	host     atomic.Pointer[broker.Host]
	access   *gitAccess
	remotes  *remote.Broker
	consents remote.Consents
	requests *hold.Broker
	rulings  hold.Rulings
	view     plan.Plan
	project  string
	// folderSettings are the files that the sandbox has been given, by their content.
	folderSettings map[string]string
	// program and socket are where commands find parcaid and the daemon. stop is set with them.
	program, socket string
	stop            func()
}

// gitAccess is what a session keeps for all its brokers.
type gitAccess struct {
	files   broker.Files
	learned remote.Session
	// granted has all that commands have been given to write. It only grows, and does so under the session's lock.
	granted atomic.Pointer[[]string]
	// wiring is the latest command's, and is guarded by that lock.
	wiring remote.Wiring
}

// widen returns a host that also distrusts what the session's other commands could write.
func (g *gitAccess) widen(host broker.Host) *broker.Host {
	if granted := g.granted.Load(); granted != nil {
		host.Granted = slices.Concat(host.Granted, *granted)
	}
	return &host
}

// hostOf knows only of one command's grants, and has no settings yet.
func hostOf(input plan.Input, git gitfile.Layout) broker.Host {
	host := broker.Host{Project: input.Project, Home: input.Home, Git: git, Environ: input.Environ, StateDir: hostpath.Real(input.StateDir)}
	for _, grant := range input.Policy.RW {
		host.Granted = append(host.Granted, hostpath.Real(grant.Path))
	}
	return host
}

// Host says which of the user's programs and variables a session's command may use on the host. It has no settings.
func (m *Manager) Host(name string, input plan.Input) *broker.Host {
	git, _ := locateGit(input.Project)
	host := hostOf(input, git)
	if s := m.Find(input.Project, name); s != nil {
		return s.pool.git.widen(host)
	}
	return &host
}

// planBrokers comes before a command's plan is built.
func (s *Session) planBrokers(input *plan.Input) error {
	if input.Policy.Mode == policy.InPlace {
		if err := s.markUnheldGit(); err != nil {
			return problem.New("cannot note that this command can make a git folder: %w", err).Hint("run it without --in-place")
		}
	}
	access, asked, own := &s.pool.git, *input, hostOf(*input, s.git)
	host := access.widen(own)
	granted := relpath.Outermost(slices.Clone(host.Granted))
	access.granted.Store(&granted)
	host.Closed = sync.OnceValue(func() []string { return closedPaths(asked.ForOneCommand()) })
	s.loadSettings(host)
	s.pool.user, access.wiring = host, access.learned.Wire(host, own.Writable)
	input.Git.Proxied = access.wiring.Proxied() && !input.Policy.NoNetwork
	if file := access.wiring.CAFile; file != "" && input.Git.Proxied && environ.Get(input.Environ, "GIT_SSL_CAINFO") == "" {
		// The proxy checks the server in git's place, so it has to trust what git does.
		input.Environ = append(slices.Clip(input.Environ), "GIT_SSL_CAINFO="+file)
	}
	return nil
}

func closedPaths(input plan.Input) []string {
	closed := plan.Protected(input)
	for _, denied := range input.Policy.Deny {
		closed = append(closed, denied.Path, hostpath.Real(denied.Path))
	}
	return closed
}

// equip gives a new sandbox its brokers, ahead of its proxy.
func (p *pool) equip(box *sandbox, view plan.Plan, project string) {
	b := &box.brokers
	b.box, b.network, b.view, b.project, b.folderSettings = box, &p.network, view, project, map[string]string{}
	b.access = &p.git
	b.remotes = remote.New(b, &p.git.learned, &b.consents)
	b.requests = hold.New(b, &b.rulings, p.dir)
}

// attachBrokers comes once a command has its sandbox, and points the command's git at the daemon.
func (a *Attempt) attachBrokers() error {
	s, b := a.session, &a.run.box.brokers
	b.host.Store(s.pool.user)
	if b.stop == nil {
		if err := b.listen(a.run.view.plan, s.Dir); err != nil {
			return problem.New("cannot make the sandbox's socket for git: %w", err).Hint("run `parcaictl session stop`, and then the command again")
		}
	}
	settings, err := b.wire(s.pool.git.wiring)
	if err != nil {
		return problem.New("cannot lead git to its remote's folder: %w", err).Hint("run `parcaictl session stop`, and then the command again")
	}
	settings = append(settings, sign.Settings(s.pool.user.Settings, b.program)...)
	variables := []string{brokercall.Variable + "=" + b.socket}
	// Whoever passes their own ssh command wants that one, inside.
	if _, own := environ.Lookup(a.run.view.input.Policy.Env, "GIT_SSH_COMMAND"); !own {
		variables = append(variables, remote.Variables(b.program)...)
	}
	if len(settings) > 0 {
		// These outrank the repository's own settings, and yield to the caller's.
		const name = "GIT_CONFIG_PARAMETERS"
		variables = append(variables, name+"="+strings.TrimSpace(settings.Parameters()+" "+environ.Get(a.command.Env, name)))
	}
	a.command.Env = plan.MergeEnv(a.command.Env, variables)
	return nil
}

func (b *brokers) handlers() map[string]broker.Handler {
	handlers := b.remotes.Handlers()
	handlers[signcall.Sign], handlers[signcall.Verify] = sign.Serve, sign.Verify
	return handlers
}

func (b *brokers) listen(view plan.Plan, sessionDir string) (err error) {
	// No other sandbox has this folder, and no clean-up of /tmp reaches it.
	b.program, b.socket = executor.ProgramInside, "/dev/shm/.parcai-broker"
	if view.OwnPaths {
		b.socket = filepath.Join(sessionDir, "tmp", ".parcai-"+rand.Text()[:8])
		if b.program, err = os.Executable(); err != nil {
			return err
		}
	}
	listener, err := b.box.Listen(b.socket)
	if err != nil {
		return err
	}
	stop := broker.Serve(listener, b, b.handlers())
	b.stop = func() {
		stop()
		if view.OwnPaths {
			_ = os.Remove(b.socket)
		}
	}
	return nil
}

func (b *brokers) close() {
	if b.stop != nil {
		b.stop()
	}
}

func (b *brokers) Host() *broker.Host {
	host := b.host.Load()
	if host == nil {
		return nil
	}
	return b.access.widen(*host)
}

func (b *brokers) Tell(notice problem.Notice) {
	b.network.tellEvent(b.box, events.Event{Notice: notice, Echoed: true})
	b.box.traffic.markExplained()
}

func (b *brokers) Record(use broker.Use) {
	named := proxy.Decision{Host: use.Host, Rule: b.network.trail.masking.redact(use.What)}
	concealInName(b.network.trail.KnownSecrets(), &named)
	decision := &store.NetworkDecision{Host: cmp.Or(named.Host, "this machine"), Port: use.Port, Allowed: !use.Refused, Rule: named.Rule, Brokered: true}
	if !use.Refused {
		decision.Secrets = withNew(nil, use.Credential)
		b.box.traffic.contacted(named.Host, decision.Secrets)
	}
	b.network.trail.Record(store.Entry{Network: decision})
}
