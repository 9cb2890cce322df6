package session

import (
	"path/filepath"
	"runtime"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
)

// ChooseBackend names the backend for a policy. If none works, it names the usual one too.
func (m *Manager) ChooseBackend(with policy.Policy) (name string, err error) {
	backend := executor.BackendNamed(with.Backend)
	if with.Backend == "auto" {
		backend, err = m.prober.Find(filepath.Join(filepath.Dir(m.dir), "run", "probe"))
	}
	info := backend.Info()
	switch {
	case err != nil:
	case info.System != runtime.GOOS:
		err = problem.New("the %s backend cannot run commands on %s", info.Name, runtime.GOOS).Hint("--dry-run prints its profile on any system; auto chooses a backend that runs here")
	case !info.Overlays && with.Clone == "overlay":
		err = problem.New("the %s backend has no overlay clone", info.Name).Hint(`set "clone" to "auto" or "copy"`)
	}
	return info.Name, err
}

func (s *Session) launchWith(name string, view plan.Plan) (*executor.Sandbox, error) {
	backend := executor.BackendNamed(name)
	if backend.Info().Overlays {
		if err := s.startHolder(); err != nil {
			return nil, err
		}
	}
	return backend.Launch(view, filepath.Join(s.Dir, "holder"), s.holder)
}
