package holder

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/plan"
)

type sandbox struct {
	process  *os.Process
	overlays []string
}

// runSandbox returns when the sandbox's last process is gone.
func (h *holder) runSandbox(c *call) error {
	process, err := h.launch(c)
	if err != nil {
		return err
	}
	_ = c.Progress(protocol.HolderReply{})
	_, _ = process.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.sandboxes, c.ID)
	return nil
}

func (h *holder) launch(c *call) (*os.Process, error) {
	if len(c.FDs) != 2 {
		wire.CloseAll(c.FDs)
		return nil, protocol.ErrDescriptors
	}
	control, stderr := os.NewFile(uintptr(c.FDs[0]), "control"), os.NewFile(uintptr(c.FDs[1]), "stderr")
	defer control.Close()
	defer stderr.Close()

	h.mu.Lock()
	defer h.mu.Unlock()
	var s sandbox
	spec := rootfs.Spec{Plan: c.Request.Plan, Scratch: h.scratch, Overlays: map[string]string{}}
	// The set-up gets every overlay that it shows, and the plan names only the caches.
	spec.Plan.Overlays = nil
	for _, m := range spec.Plan.Mounts {
		if m.Kind != plan.CopyOnWrite {
			continue
		}
		if _, mounted := h.overlays[m.Source]; !mounted {
			return nil, fmt.Errorf("the plan shows the overlay %q, which is not mounted", m.Source)
		}
		spec.Overlays[m.Source], s.overlays = h.overlayPath(m.Source), append(s.overlays, m.Source)
		spec.Plan.Overlays = append(spec.Plan.Overlays, h.overlays[m.Source])
	}
	input, err := pack(spec)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	namespaces := uintptr(unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC)
	if !sharesNetwork(spec.Plan) {
		namespaces |= unix.CLONE_NEWNET
	}
	s.process, err = os.StartProcess(h.program, []string{protocol.RoleSetup}, &os.ProcAttr{
		Env:   []string{},
		Files: []*os.File{input, stderr, stderr, control},
		Sys:   &syscall.SysProcAttr{Setsid: true, Cloneflags: namespaces},
	})
	if err != nil {
		return nil, namespaceError(err)
	}
	h.sandboxes[c.ID] = s
	return s.process, nil
}

// pack puts a value in a file in memory, to be the next stage's standard input.
func pack(value any) (*os.File, error) {
	fd, err := unix.MemfdCreate("parcai", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "handoff")
	if err = gob.NewEncoder(file).Encode(value); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
