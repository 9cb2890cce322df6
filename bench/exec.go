package main

import (
	"fmt"
	"os"
	"os/exec"
)

func warmExec(name string, files int) setUp {
	return func(l *lab) (side, error) {
		project, err := l.project(name, files)
		if err != nil {
			return side{}, err
		}
		return runTrue(project, func(argv ...string) *exec.Cmd {
			return l.parcai(project, append([]string{"exec", "--"}, argv...)...)
		})
	}
}

func bubblewrap(files int) setUp {
	return func(l *lab) (side, error) {
		project, err := l.project("project", files)
		if err != nil {
			return side{}, err
		}
		bwrap := []string{"bwrap", "--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc", "--dev", "/dev", "--bind", project, project, "--"}
		return runTrue(project, func(argv ...string) *exec.Cmd { return l.command(project, append(bwrap, argv...)...) })
	}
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
	return func(l *lab) (side, error) {
		project, err := l.project("staging", tinyProject)
		if err != nil {
			return side{}, err
		}
		s, err := warmExec("staging", tinyProject)(l)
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
	}
}
