package executor

import (
	"errors"
	"os"
	"runtime"
	"sync"

	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
)

// backends is every backend, in the order in which a [Prober] tries them.
var backends = []Backend{namespaces{}, bubblewrap{}, sandboxExec{}}

// Backend is one way to confine commands. Each has a file of its own.
type Backend interface {
	Info() Info
	// Probe launches a minimal sandbox and closes it. scratch is an empty folder.
	// The error's hint is the narrowest fix.
	Probe(scratch string) error
	// Launch starts a sandbox that carries out a plan made for its Capabilities.
	// scratch is a folder that no command sees. holder may be nil without Overlays.
	Launch(p plan.Plan, scratch string, holder *Holder) (*Sandbox, error)
	// Describe returns what --dry-run prints, given the plan in words. It works on any system.
	Describe(p plan.Plan, words string) string
}

// Info is all that other packages know of a backend.
type Info struct {
	// Name is the value for --backend, and System the GOOS where it runs.
	Name, System string
	plan.Capabilities
}

// BackendNamed returns the backend of this name, or else the first.
func BackendNamed(name string) Backend {
	for _, backend := range backends {
		if backend.Info().Name == name {
			return backend
		}
	}
	return backends[0]
}

// Prober finds the backend that works on this host. It keeps a success but no
// failure, so that a fix takes effect at once.
type Prober struct {
	mu    sync.Mutex
	found Backend
}

// Find returns the first backend that the host does not refuse. With an error it
// returns the backend which that is about. It makes the folder scratch.
func (p *Prober) Find(scratch string) (failed Backend, failure error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.found != nil {
		return p.found, nil
	}
	for _, backend := range backends {
		if backend.Info().System != runtime.GOOS {
			continue
		}
		err := os.MkdirAll(scratch, 0o700)
		if err == nil {
			err = backend.Probe(scratch)
		}
		if err == nil {
			p.found = backend
			return backend, nil
		}
		// Another is worth trying only if the host forbids or lacks what this one needs.
		_, refused := errors.AsType[*diagnose.Refusal](err)
		// The usual backend's fix is the one to tell of, unless the disk is full.
		if failed == nil || problem.IsNoSpace(err) && !refused {
			failed, failure = backend, err
		}
		if !refused {
			break
		}
	}
	return failed, failure
}
