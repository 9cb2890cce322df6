package bwrap

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/parcai/parcai/executor/internal/protocol"
)

// Process is a running bwrap.
type Process struct {
	// first is the sandbox's first process, or bwrap itself if it made none.
	first  *os.Process
	bwrap  *os.Process
	exited chan struct{}
}

// Kill ends every process of the sandbox.
func (p *Process) Kill() { _ = p.first.Kill() }

// Resume continues bwrap and the sandbox's first process, if they were stopped.
func (p *Process) Resume() { _, _ = p.bwrap.Signal(syscall.SIGCONT), p.first.Signal(syscall.SIGCONT) }

// Wait returns when bwrap has exited, which it does after the sandbox's last process.
func (p *Process) Wait() { <-p.exited }

// Start runs bwrap. With capabilities, it asks for those that the gateway can use.
// If bwrap fails, it says why on stderr.
func (l *Launcher) Start(control, stderr *os.File, capabilities bool) (*Process, error) {
	input, err := l.stage.Pack()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	var readers, writers [3]*os.File
	for i := range readers {
		if readers[i], writers[i], err = os.Pipe(); err != nil {
			return nil, err
		}
		defer readers[i].Close()
		defer writers[i].Close()
	}
	options, info, block := writers[0], readers[1], writers[2]
	far := []*os.File{readers[0], writers[1], readers[2]}
	p, err := l.spawn(append(append([]*os.File{input, stderr, stderr, control}, far...), l.recipe.Files...))
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", l.program, err)
	}
	for _, file := range far {
		file.Close()
	}
	_, _ = io.WriteString(options, strings.Join(l.options(capabilities), "\x00")+"\x00")
	options.Close()

	var child struct {
		PID int `json:"child-pid"`
	}
	if json.NewDecoder(info).Decode(&child) != nil || child.PID <= 1 {
		return p, nil
	}
	if first, err := os.FindProcess(child.PID); err == nil {
		p.first = first
	}
	if capabilities && mapIDs(child.PID) != nil {
		p.Kill()
	}
	// bwrap waits for that. It writes in pieces, and must not meet a closed pipe.
	block.Close()
	_, _ = io.Copy(io.Discard, info)
	return p, nil
}

func (l *Launcher) spawn(files []*os.File) (*Process, error) {
	p := &Process{exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.exited)
		// The parent that bwrap dies with is this thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		argv := []string{"bwrap", "--args", strconv.Itoa(optionsFD), "--", l.recipe.Program, protocol.RoleWrapped}
		process, err := os.StartProcess(l.program, argv, &os.ProcAttr{Dir: "/", Env: []string{}, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
		p.first, p.bwrap = process, process
		started <- err
		if err == nil {
			_, _ = process.Wait()
		}
	}()
	return p, <-started
}

// mapIDs maps the user's own ids, and no others, in a process's user namespace.
func mapIDs(pid int) error {
	own := func(id int) string { return fmt.Sprintf("%d %d 1", id, id) }
	for _, file := range [][2]string{{"uid_map", own(os.Geteuid())}, {"setgroups", "deny"}, {"gid_map", own(os.Getegid())}} {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, file[0]), []byte(file[1]), 0); err != nil {
			return err
		}
	}
	return nil
}
