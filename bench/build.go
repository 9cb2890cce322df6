package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// Even this makes a cold build compile the runtime and the packages below it.
const builtProgram = `package main

func main() { println("built") }
`

func confinedBuild(l *lab, project string) (side, error) {
	// A cache that exists on the host is shown copy-on-write, which is the usual case.
	if err := os.MkdirAll(filepath.Join(l.home, ".cache", "go-build"), 0o755); err != nil {
		return side{}, err
	}
	return coldBuild(l, project, func(argv ...string) *exec.Cmd {
		return l.parcai(project, append([]string{"exec", "--allow", l.goRoot, "--"}, argv...)...)
	})
}

func bareBuild(l *lab, project string) (side, error) {
	return coldBuild(l, project, func(argv ...string) *exec.Cmd {
		cmd := l.command(project, argv...)
		cmd.Env = append(cmd.Env, "GOCACHE="+filepath.Join(l.home, "bare-cache"))
		return cmd
	})
}

func coldBuild(l *lab, project string, wrap func(argv ...string) *exec.Cmd) (side, error) {
	err := errors.Join(
		os.WriteFile(filepath.Join(project, "go.mod"), []byte("module program\n\ngo 1.26\n"), 0o644),
		os.WriteFile(filepath.Join(project, "main.go"), []byte(builtProgram), 0o644),
	)
	goTool := filepath.Join(l.goRoot, "bin", "go")
	const chill = `rm -f program && "$1" clean -cache && "$1" list -f {{.Stale}} runtime`
	return side{
		before:  func() error { return expect(wrap("sh", "-c", chill, "sh", goTool), "true\n") },
		command: func() *exec.Cmd { return wrap(goTool, "build", "-o", "program") },
		check:   func(string) error { return expect(wrap("sh", "-c", "./program 2>&1"), "built\n") },
	}, err
}
