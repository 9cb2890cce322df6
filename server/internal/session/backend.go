package session

import (
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
)

// prober finds the backend that works on this host. It keeps a success but no
// failure, so that a fix takes effect at once.
type prober struct {
	mu    sync.Mutex
	found string
}

// ChooseBackend names the backend for a policy. If none works, it names the usual one too.
func (m *Manager) ChooseBackend(with policy.Policy) (backend string, err error) {
	if backend = with.Backend; backend == "auto" {
		backend, err = m.prober.find(filepath.Join(filepath.Dir(m.dir), "run", "probe"))
	}
	switch {
	case err != nil:
	case (backend == policy.SandboxExec) != (runtime.GOOS == "darwin"):
		err = problem.New("the %s backend cannot run commands on %s", backend, runtime.GOOS).Hint("--dry-run prints its profile on any system; auto chooses a backend that runs here")
	case backend != policy.Namespaces && with.Clone == "overlay":
		err = problem.New("the %s backend has no overlay clone", backend).Hint(`set "clone" to "auto" or "copy"`)
	}
	return backend, err
}

func (p *prober) find(scratch string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.found != "" {
		return p.found, nil
	}
	if runtime.GOOS == "darwin" {
		err := executor.ProbeSeatbelt()
		if err == nil {
			p.found = policy.SandboxExec
		}
		return policy.SandboxExec, err
	}
	err := os.MkdirAll(scratch, 0o700)
	if err == nil {
		err = executor.Probe(policy.Namespaces, scratch)
	}
	switch {
	case err == nil:
		p.found = policy.Namespaces
	case !executor.Refused(err):
		return policy.Namespaces, err
	default:
		if second := executor.Probe(policy.Bubblewrap, scratch); problem.IsNoSpace(second) && !executor.Refused(second) {
			return policy.Bubblewrap, second
		} else if second != nil {
			return policy.Namespaces, err
		}
		p.found = policy.Bubblewrap
	}
	return p.found, nil
}

func hasOverlays(with policy.Policy) bool {
	return with.Backend != policy.Bubblewrap && with.Backend != policy.SandboxExec
}

func (s *Session) launchWith(backend string, view plan.Plan) (*executor.Sandbox, error) {
	switch backend {
	case policy.Bubblewrap:
		return executor.LaunchBubblewrap(view, filepath.Join(s.Dir, "holder"))
	case policy.SandboxExec:
		return executor.LaunchSeatbelt(view)
	}
	if err := s.startHolder(); err != nil {
		return nil, err
	}
	return s.holder.Launch(view)
}
