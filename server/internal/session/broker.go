package session

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/brokercall"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/signcall"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/sign"
	"github.com/parcai/parcai/store"
)

// brokers is what the daemon does for one sandbox's git. It is that sandbox's broker.Sandbox,
// and works without the session's lock.
type brokers struct {
	box     *sandbox
	network *network
	host    atomic.Pointer[broker.Host]
	// carrier is given to the sandbox's proxy, and may be nil.
	carrier proxy.Carrier
	// program and socket are where commands find parcaid and the daemon. stop is set with them.
	program, socket string
	stop            func()
}

// planBrokers comes before a command's plan is built.
func (s *Session) planBrokers(input *plan.Input) {
	host := &broker.Host{Project: s.Project, Home: input.Home, Git: s.git, Environ: input.Environ, StateDir: hostpath.Real(input.StateDir)}
	for _, grant := range input.Policy.RW {
		host.Granted = append(host.Granted, hostpath.Real(grant.Path))
	}
	host.Load(&s.pool.gitFiles)
	s.pool.user = host
}

// attachBrokers comes once a command has its sandbox, and points the command's git at the daemon.
func (a *Attempt) attachBrokers(plan.Input) error {
	s, b := a.session, &a.run.box.brokers
	b.host.Store(s.pool.user)
	if b.stop == nil {
		b.box, b.network = a.run.box, &s.pool.network
		if err := b.listen(a.run.view.plan, s.Dir); err != nil {
			return problem.New("cannot make the sandbox's socket for git: %w", err).Hint("run `parcaictl session stop`, and then the command again")
		}
	}
	settings := sign.Settings(s.pool.user.Settings, b.program)
	variables := []string{brokercall.Variable + "=" + b.socket}
	if len(settings) > 0 {
		// These outrank the repository's own settings, and yield to the caller's.
		const name = "GIT_CONFIG_PARAMETERS"
		variables = append(variables, name+"="+strings.TrimSpace(settings.Parameters()+" "+environ.Get(a.command.Env, name)))
	}
	a.command.Env = plan.MergeEnv(a.command.Env, variables)
	return nil
}

func (b *brokers) handlers() map[string]broker.Handler {
	return map[string]broker.Handler{signcall.Sign: sign.Serve, signcall.Verify: sign.Verify}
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

func (b *brokers) Host() *broker.Host { return b.host.Load() }

func (b *brokers) Tell(notice problem.Notice) { b.network.tellCommands(b.box, notice) }

func (b *brokers) Record(use broker.Use) {
	named := proxy.Decision{Host: use.Host, Rule: use.What}
	concealInName(b.network.trail.KnownSecrets(), &named)
	decision := &store.NetworkDecision{Host: cmp.Or(named.Host, "this machine"), Port: use.Port, Allowed: !use.Refused, Rule: named.Rule, Brokered: true}
	if !use.Refused {
		decision.Secrets = withNew(nil, use.Credential)
		b.box.traffic.contacted(named.Host, decision.Secrets)
	}
	b.network.trail.Record(store.Entry{Network: decision})
}
