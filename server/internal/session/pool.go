package session

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/server/internal/broker"
)

const (
	// stopGrace is how long processes get between SIGTERM and SIGKILL.
	stopGrace = 2 * time.Second
	// maxWarm is how many sandboxes a session keeps before it drops empty ones.
	maxWarm = 8
)

// sandbox is a warm sandbox, and what it was made for.
type sandbox struct {
	*executor.Sandbox
	// key is its plan's, or "" once it takes no more commands.
	key     string
	inPlace bool
	real    realFiles
	used    time.Time
	// starting says that a command is prepared for it, whose mounts must stay.
	starting bool
	filtered bool
	// proxy is nil unless the network is filtered, or fakes are swapped.
	proxy   *proxy.Proxy
	traffic traffic
	brokers brokers
}

// pool is a session's warm sandboxes, and the commands that run in them.
type pool struct {
	// dir is the session's folder.
	dir       string
	log       *zap.Logger
	notices   *notices
	network   network
	holder    *executor.Holder
	sandboxes []*sandbox
	runs      map[*Run]bool
	// user is the user's side, as the latest command found it.
	user *broker.Host
	git  gitAccess
	// cacheTimes is when each cache's host folder had last changed, by overlay.
	cacheTimes map[string]time.Time
}

func everySandbox(*sandbox) bool { return true }

func onClone(box *sandbox) bool { return !box.inPlace }

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (p *pool) holderDied() bool { return p.holder != nil && isClosed(p.holder.Done()) }

func (p *pool) startHolder() (err error) {
	if p.holder == nil {
		p.holder, err = executor.StartHolder(filepath.Join(p.dir, "holder"))
	}
	return err
}

// occupied reports whether a command or a background process lives in the sandbox.
func (p *pool) occupied(box *sandbox) bool {
	for run := range p.runs {
		if run.box == box {
			return true
		}
	}
	busy, err := box.Busy()
	return busy || err != nil && !isClosed(box.Done())
}

func (p *pool) busy(among func(*sandbox) bool) bool {
	return slices.ContainsFunc(p.sandboxes, func(box *sandbox) bool { return among(box) && p.occupied(box) })
}

func (p *pool) stopSandboxes(which func(*sandbox) bool) {
	var stopped sync.WaitGroup
	var released []realFiles
	p.sandboxes = slices.DeleteFunc(p.sandboxes, func(box *sandbox) bool {
		if !which(box) {
			return false
		}
		released = append(released, box.real)
		stopped.Go(func() {
			defer parallel.Contain(nil)
			err := box.Close(stopGrace)
			box.brokers.close()
			if box.proxy != nil {
				err = errors.Join(err, box.proxy.Close())
			}
			if err != nil {
				p.log.Warn("cannot stop a sandbox cleanly", zap.Error(err))
			}
		})
		return true
	})
	stopped.Wait()
	for _, files := range released {
		files.close(p.notices)
	}
}

// makeWayFor ends the sandboxes on the clone, so that its shape can change.
func (p *pool) makeWayFor(change string) error {
	for run := range p.runs {
		if onClone(run.box) {
			return problem.New("%s, and another command is running in this session", change).Hint("wait for it, or use another --session")
		}
	}
	if p.busy(onClone) {
		p.notices.tell("use another --session to keep them", "%s, so the session's background processes were ended", change)
	}
	p.stopSandboxes(onClone)
	return nil
}

// sandboxFor returns the warm sandbox of a plan, which it launches if need be.
func (p *pool) sandboxFor(view plan.Plan, unmasked plan.Input, c *clone.Clone) (*sandbox, error) {
	p.refreshCaches(view.Overlays)
	key := unmasked.Policy.Backend + view.Key()
	if i := slices.IndexFunc(p.sandboxes, func(box *sandbox) bool { return box.key == key }); i >= 0 {
		return p.sandboxes[i], nil
	}
	slices.SortFunc(p.sandboxes, func(a, b *sandbox) int { return a.used.Compare(b.used) })
	excess := len(p.sandboxes) + 1 - maxWarm
	p.stopSandboxes(func(box *sandbox) bool {
		if (excess <= 0 && box.key != "") || p.occupied(box) {
			return false
		}
		excess--
		return true
	})
	if p.busy(func(box *sandbox) bool { return box.filtered || view.Gateway != nil }) {
		p.notices.tell("`parcaictl session stop` ends them", "processes that began under other lists or flags keep their own network, out of this command's reach")
	}
	box := &sandbox{key: key, inPlace: unmasked.Policy.Mode == policy.InPlace, filtered: view.Gateway != nil, used: time.Now()}
	if err := p.launch(box, view, unmasked, c); err != nil {
		box.real.close(p.notices)
		return nil, err
	}
	p.sandboxes = append(p.sandboxes, box)
	p.notices.add(box.Notices()...)
	p.log.Info("sandbox started", zap.Bool("in_place", box.inPlace), zap.String("network", networkOf(view)), zap.Strings("gaps", box.Gaps()))
	return box, nil
}

func (p *pool) launch(box *sandbox, view plan.Plan, unmasked plan.Input, c *clone.Clone) (err error) {
	if err := box.real.open(c, view, unmasked.Project, box.inPlace); err != nil {
		return err
	}
	backend := executor.BackendNamed(unmasked.Policy.Backend)
	if backend.Info().Overlays {
		if err := p.startHolder(); err != nil {
			return err
		}
	}
	p.equip(box, view, unmasked.Project)
	box.Sandbox, err = backend.Launch(view, filepath.Join(p.dir, "holder"), p.holder)
	if err != nil || view.Gateway == nil && view.Swap == nil {
		return err
	}
	if err := p.network.connect(box, view, unmasked); err != nil {
		return errors.Join(err, box.Close(0))
	}
	return nil
}

// cloneHost is the pool as the clone sees it. It is used only under the session's lock.
type cloneHost struct {
	*pool
	lock *lock
}

var errNoHolder = errors.New("the session is stopped")

func (h cloneHost) Mount(overlay plan.Overlay) (*os.File, error) {
	if err := h.startHolder(); err != nil {
		return nil, err
	}
	return h.holder.Mount(overlay)
}

func (h cloneHost) Refresh(name string) error {
	if h.holder == nil {
		return errNoHolder
	}
	// The holder of a lent lock has prepared a sandbox, which is still empty.
	if !h.lock.lent {
		h.leaveReplacedFiles()
	}
	return h.holder.Refresh(name)
}

func (h cloneHost) Unmount(name string) error {
	if h.holder == nil {
		return nil
	}
	return h.holder.Unmount(name)
}

func (h cloneHost) Busy() bool {
	// The holder of a lent lock holds paths as a process does, and so does a mount inside the clone.
	return h.lock.lent || slices.ContainsFunc(h.sandboxes, func(box *sandbox) bool { return len(box.real.mounted) > 0 }) || h.busy(onClone)
}

func (h cloneHost) Watching() bool {
	return slices.ContainsFunc(h.sandboxes, func(box *sandbox) bool {
		watching, _ := box.WatchesFiles()
		return watching && onClone(box)
	})
}

func (h cloneHost) OpenFiles(folder string) map[string]bool {
	open := map[string]bool{}
	for _, box := range h.sandboxes {
		if !onClone(box) {
			continue
		}
		// A sandbox that cannot answer has died, and holds nothing.
		files, _ := box.OpenFiles([]string{folder})
		for path, writing := range files {
			open[path] = open[path] || writing
		}
		if len(box.real.mounted) > 0 && (box.starting || h.occupied(box)) {
			for path := range box.real.mounted {
				open[path] = true
			}
		}
	}
	return open
}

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
