package executor

import (
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Holder is the process that owns a session's user namespace and overlays.
type Holder struct {
	helper
	client *wire.Client[protocol.HolderRequest, protocol.HolderReply]
	giveUp func()

	mu sync.Mutex
	// roots are the folders that Mount gave out. Each keeps its overlay alive.
	roots map[string][]*os.File
	// journals outlast the holder's death, to tell of a rename that it cut short.
	journals  map[string]*os.File
	sandboxes sync.WaitGroup
}

// StartHolder starts a session's holder. scratch is an empty folder, which stays
// empty on the host. It is also the session's lock: while an earlier holder on
// the same folder is still dying, StartHolder waits, so do not make it anew.
func StartHolder(scratch string) (*Holder, error) {
	scratch, err := rootfs.RealScratch(scratch)
	if err != nil {
		return nil, fmt.Errorf("cannot use the session's scratch folder: %w", err)
	}
	var process *os.Process
	link, err := startLinked(func(control, stderr *os.File) (err error) {
		process, err = spawnHolder(control, stderr)
		return err
	})
	if err != nil {
		return nil, diagnose.Explain(err, diagnose.ThisHost)
	}
	h := &Holder{
		helper:   helper{name: "session's holder", done: make(chan struct{})},
		client:   wire.NewClient[protocol.HolderRequest, protocol.HolderReply](link.conn),
		roots:    map[string][]*os.File{},
		journals: map[string]*os.File{},
	}
	h.giveUp = func() {
		// A remount waits for all that anyone has written to the disk. That must not cost the running commands.
		if isStopped(process.Pid) {
			_ = process.Kill()
		}
	}
	h.resume = func() {
		_ = process.Signal(resumeSignal)
		_, _, _ = h.client.Stream(protocol.HolderRequest{Op: protocol.Resume})
	}
	go func() {
		h.readLastWords(link.stderr)
		// The first process of a PID namespace is reaped after all the others.
		_, _ = process.Wait()
		h.closeRoots()
		close(h.done)
	}()
	if _, err := h.call(protocol.HolderRequest{Op: protocol.Init, Scratch: scratch}); err != nil {
		_ = h.Close()
		return nil, diagnose.Explain(err, diagnose.ThisHost)
	}
	return h, nil
}

func (h *Holder) call(request protocol.HolderRequest) ([]int, error) {
	defer h.attend(h.giveUp)()
	reply, err := h.client.Call(request)
	if err != nil {
		return nil, h.explain(err)
	}
	return reply.FDs, reply.Body.Failure.Err()
}

// Mount mounts the overlay, unless it already is, and opens its root folder.
// Upper and Work are made if missing. No link is followed on the way to a Lower.
//
// The caller may close the folder; Unmount and Close do if it has not, but
// whatever was opened through it must be closed before them. To list the folder
// open it again, because a listing is cached for everyone until it is closed.
func (h *Holder) Mount(o plan.Overlay) (*os.File, error) {
	fds, err := h.call(protocol.HolderRequest{Op: protocol.Mount, Overlay: o})
	if err != nil {
		return nil, err
	}
	root, err := onlyFile(fds, o.Name)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.roots[o.Name] = append(slices.DeleteFunc(h.roots[o.Name], isClosed), root)
	if err := h.openJournal(o); err != nil {
		root.Close()
		return nil, err
	}
	return root, nil
}

func isClosed(file *os.File) bool { return wire.Control(file, func(int) error { return nil }) != nil }

// closeRoots closes the named overlays' folders, or with no name, all.
func (h *Holder) closeRoots(names ...string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, roots := range h.roots {
		if len(names) == 0 || slices.Contains(names, name) {
			for _, root := range roots {
				root.Close()
			}
			delete(h.roots, name)
		}
	}
}

// Refresh makes an overlay show the host's edits, in every sandbox. What a
// process holds open stays as it was.
func (h *Holder) Refresh(name string) error {
	_, err := h.call(protocol.HolderRequest{Op: protocol.Refresh, Overlay: plan.Overlay{Name: name}})
	return err
}

// Unmount releases an overlay, if it is mounted. It fails while a sandbox shows it.
func (h *Holder) Unmount(name string) error {
	h.closeRoots(name)
	_, err := h.call(protocol.HolderRequest{Op: protocol.Unmount, Overlay: plan.Overlay{Name: name}})
	if err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.closeJournal(name)
	}
	return err
}

// Launch mounts the plan's overlays and starts a sandbox that carries it out.
func (h *Holder) Launch(p plan.Plan) (*Sandbox, error) {
	notices := h.mountCaches(&p)
	sockets, err := hideSockets(&p)
	if err != nil {
		return nil, err
	}
	defer h.attend(h.giveUp)()
	var id uint64
	var life <-chan wire.Reply[protocol.HolderReply]
	link, err := startLinked(func(control, stderr *os.File) (err error) {
		id, life, err = h.client.Stream(protocol.HolderRequest{Op: protocol.Launch, Plan: p}, int(control.Fd()), int(stderr.Fd()))
		if err != nil {
			return err
		}
		if reply, ok := <-life; ok {
			return reply.Body.Failure.Err()
		}
		return wire.ErrClosed
	})
	if err != nil {
		return nil, diagnose.Explain(h.explain(err), diagnose.ThisHost)
	}
	destroy := func() { _, _ = h.call(protocol.HolderRequest{Op: protocol.Destroy, Sandbox: id}) }
	gone := func() {
		if _, ok := <-life; !ok {
			<-h.done
		}
	}
	s, err := attach(link, handle{destroy: destroy, resume: h.resume, gone: gone})
	if err != nil {
		return nil, diagnose.Explain(err, diagnose.ThisHost)
	}
	s.notices, s.sockets = notices, sockets
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sandboxes.Go(func() { <-s.done })
	return s, nil
}

// mountCaches rewrites p to show read-only each cache that cannot be an overlay.
func (h *Holder) mountCaches(p *plan.Plan) (notices []problem.Notice) {
	p.Mounts = slices.Clone(p.Mounts)
	for _, o := range p.Overlays {
		fds, err := h.call(protocol.HolderRequest{Op: protocol.Mount, Overlay: o})
		wire.CloseAll(fds)
		if err == nil || len(o.Lower) == 0 {
			continue
		}
		for i, m := range p.Mounts {
			if m.Kind == plan.CopyOnWrite && m.Source == o.Name {
				p.Mounts[i] = plan.Mount{Kind: plan.ReadOnly, Target: m.Target, Source: o.Lower[len(o.Lower)-1], Role: m.Role}
				notices = append(notices, problem.Notice{
					Message: fmt.Sprintf("%s is read-only: %v", termsafe.Name(m.Target), err),
					Hint:    "to let commands write the real folder, pass it to --rw",
				})
			}
		}
	}
	return notices
}

// Close kills every sandbox, with no grace. When it returns their processes are
// gone, and the overlays' upper folders may be mounted again.
func (h *Holder) Close() error {
	defer h.attend(h.giveUp)()
	h.closeRoots()
	h.client.Close()
	<-h.done
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sandboxes.Wait()
	for name := range h.journals {
		h.closeJournal(name)
	}
	return nil
}
