//go:build unix

package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// defaultPath is searched when a command has no PATH.
const defaultPath = "/usr/bin:/bin"

// program is a command whose file has been found.
type program struct {
	protocol.Command
	Path string
}

// resolve checks a command and finds its file, as execvp would in its folder.
func resolve(c protocol.Command) (program, error) {
	c.Dir = cmp.Or(c.Dir, "/")
	p := program{Command: c}
	if len(c.Argv) == 0 {
		return p, problem.New("the command is empty").Hint("name a program to run")
	}
	hasNUL := func(s string) bool { return strings.Contains(s, "\x00") }
	if slices.ContainsFunc(c.Argv, hasNUL) || slices.ContainsFunc(c.Env, hasNUL) {
		return p, problem.New("an argument or a variable holds a NUL byte").Hint("pass such data in a file or on standard input")
	}
	if err := unix.Access(c.Dir+"/.", unix.X_OK); err != nil {
		return p, fmt.Errorf("%s: %w (%w)", termsafe.Name(c.Dir), protocol.ErrNoDir, err)
	}
	name := c.Argv[0]
	failure := fmt.Errorf("%s: %w", termsafe.Name(name), protocol.ErrNotFound)
	for _, p.Path = range candidates(name, c.Env) {
		// Not path.Join, which would resolve ".." without regard to links.
		full := p.Path
		if !path.IsAbs(full) {
			full = c.Dir + "/" + full
		}
		info, err := os.Stat(full)
		switch {
		case err != nil && (p.Path != name || !errors.Is(err, syscall.EACCES)):
			// Shells pass over a folder on PATH that they may not enter.
			continue
		case err != nil:
			err = syscall.EACCES
		case info.IsDir():
			err = syscall.EISDIR
		default:
			err = unix.Access(full, unix.X_OK)
		}
		if err == nil {
			return p, nil
		}
		if errors.Is(failure, protocol.ErrNotFound) {
			failure = p.explain(err)
		}
	}
	return p, failure
}

func candidates(name string, env []string) (paths []string) {
	if name == "" {
		return nil
	}
	if strings.Contains(name, "/") {
		return []string{name}
	}
	search := defaultPath
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
			break
		}
	}
	for folder := range strings.SplitSeq(search, ":") {
		paths = append(paths, cmp.Or(folder, ".")+"/"+name)
	}
	return paths
}

// start forks the program. Calls must not overlap, because they set the umask.
func (p program) start(streams []int, sys *syscall.SysProcAttr) (int, error) {
	attr := &syscall.ProcAttr{Dir: p.Dir, Env: p.Env, Sys: sys}
	for _, fd := range streams {
		attr.Files = append(attr.Files, uintptr(fd))
	}
	defer syscall.Umask(syscall.Umask(p.Umask))
	pid, err := syscall.ForkExec(p.Path, p.Argv, attr)
	if errors.Is(err, syscall.ENOEXEC) {
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"/bin/sh", "--", p.Path}, p.Argv[1:]...), attr)
	}
	if err != nil {
		return 0, p.explain(err)
	}
	return pid, nil
}

func (p program) explain(err error) error {
	name := termsafe.Name(p.Path)
	switch {
	case errors.Is(err, syscall.E2BIG):
		return protocol.ErrTooLong
	case errors.Is(err, syscall.ENOENT):
		return problem.New("%s: %w: its interpreter is not in the sandbox", name, protocol.ErrNotFound).
			Hint("check the #! line, which must not end in a carriage return, or pass the interpreter's folder to --allow")
	case errors.Is(err, syscall.EAGAIN):
		return problem.New("cannot start %s: there are too many processes (%w); on Linux a session may have %d at most, threads included", name, err, plan.MaxProcesses).
			Hint("end some processes, for example with `parcaictl session stop`")
	case errors.Is(err, syscall.ENOMEM), errors.Is(err, syscall.EMFILE):
		return problem.New("cannot start %s: %w", name, err).Hint("end some processes, for example with `parcaictl session stop`")
	}
	return fmt.Errorf("%s: %w (%w)", name, protocol.ErrNotExecutable, err)
}
