package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/rpc"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func warmExec(files int) setUp { return inProject("project", files, execTrue) }

func execTrue(l *lab, project string) (side, error) {
	return runTrue(project, func(argv ...string) *exec.Cmd {
		return l.parcai(project, append([]string{"exec", "--"}, argv...)...)
	})
}

// afterEviction is warmExec with a parcaictl that its own runs brought into memory, as after a
// reboot. Linux may cache a file that was written or read in larger pieces, which map faster.
func afterEviction(l *lab, project string) (side, error) {
	const evict = `cp bin/parcaictl bin/evicted && sync bin/evicted && dd if=bin/evicted iflag=nocache count=0`
	if _, err := output(l.command(l.dir, "sh", "-c", evict)); err != nil {
		return side{}, err
	}
	return runTrue(project, func(argv ...string) *exec.Cmd {
		return l.command(project, append([]string{filepath.Join(l.dir, "bin", "evicted"), "exec", "--"}, argv...)...)
	})
}

// startOnly is the part of every command that comes before parcaictl does anything.
func startOnly(l *lab) (side, error) {
	return side{command: func() *exec.Cmd { return l.parcai(l.dir, "exec", "--version") }}, nil
}

func bubblewrap(files int) setUp {
	return inProject("project", files, func(l *lab, project string) (side, error) {
		bwrap := []string{"bwrap", "--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc", "--dev", "/dev", "--bind", project, project, "--"}
		return runTrue(project, func(argv ...string) *exec.Cmd { return l.command(project, append(bwrap, argv...)...) })
	})
}

// runTrue times `true`. That leaves no trace, so a probe first shows that the
// same wrapper runs programs in the project, and apart from the host's processes.
func runTrue(project string, wrap func(argv ...string) *exec.Cmd) (side, error) {
	ours, err := os.Readlink("/proc/self/ns/pid")
	if err != nil {
		return side{}, err
	}
	const probe = `test -w .git && test "$(readlink /proc/self/ns/pid)" != "$1" && pwd`
	err = expect(wrap("sh", "-c", probe, "sh", ours), project+"\n")
	return side{command: func() *exec.Cmd { return wrap("true") }}, err
}

func execOverStaged(files int) setUp {
	return inProject("staging", tinyProject, func(l *lab, project string) (side, error) {
		s, err := execTrue(l, project)
		if err != nil {
			return side{}, err
		}
		const perFolder = 20
		script := fmt.Sprintf(`mkdir node_modules && cd node_modules && seq %d | xargs mkdir &&
			for folder in *; do for file in $(seq %d); do echo $file >$folder/$file.js; done; done`, files/perFolder, perFolder)
		if _, err := output(l.parcai(project, "exec", "-c", script)); err != nil {
			return side{}, err
		}
		return s, l.expectStaged(project, files)
	})
}

// overOpenConnection is a client that stays, as an editor does.
func overOpenConnection(l *lab, project string) (side, error) {
	if _, err := execTrue(l, project); err != nil {
		return side{}, err
	}
	connection, err := client.Connect(l.ctx, client.Options{StateDir: l.stateDir(), NoStart: true})
	if err != nil {
		return side{}, err
	}
	start := &parcaiv1.ExecStart{Target: &parcaiv1.Target{Cwd: []byte(project), Home: []byte(l.home)}, Argv: [][]byte{[]byte("true")}}
	start.Environ = rpc.Bytes(l.command(project, "true").Env...)
	return side{close: connection.Close, call: func() error {
		exit, err := connection.Exec(l.ctx, start, client.Streams{})
		if err == nil && exit.GetCode() != 0 {
			err = fmt.Errorf("true exited with %d", exit.GetCode())
		}
		return err
	}}, nil
}

func firstOfASession(files int) setUp {
	return inProject("project", files, func(l *lab, project string) (side, error) {
		first := func() *exec.Cmd { return l.parcai(project, "exec", "--session", "new", "--", "true") }
		// At once, or the new session's walk of the project would slow the other side.
		return side{command: first, check: func(string) error {
			_, err := output(l.parcai(project, "session", "rm", "new"))
			return err
		}}, nil
	})
}

func applyOfOne(l *lab, project string) (side, error) {
	round := 0
	return side{
		command: func() *exec.Cmd {
			round++
			return l.parcai(project, "exec", "--apply", "-c", fmt.Sprintf("echo %d >%s", round, projectFile(0)))
		},
		check: func(string) error { return expect(l.command(project, "cat", projectFile(0)), fmt.Sprintln(round)) },
	}, nil
}
