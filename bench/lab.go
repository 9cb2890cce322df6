package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/parcai/parcai/internal/testkit"
)

// lab is a throw-away folder with the binaries, the projects and a home.
type lab struct {
	ctx    context.Context
	dir    string
	goRoot string
	// bin is the folder in dir with the programs under test.
	bin string
	// home is new for each scenario, and so is the daemon whose state it holds.
	home string
	// server is the scenario's, if it needs one.
	server *origin
}

func openLab(ctx context.Context, withPeers, withRelease bool) (*lab, error) {
	if err := findTools(withPeers); err != nil {
		return nil, err
	}
	settings, err := exec.CommandContext(ctx, "go", "env", "GOROOT", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	goRoot, goMod, _ := strings.Cut(strings.TrimSpace(string(settings)), "\n")
	dir, err := os.MkdirTemp("", "parcai-bench-")
	if err != nil {
		return nil, err
	}
	l := &lab{ctx: ctx, dir: dir, goRoot: goRoot, home: dir, bin: "bin"}
	syscall.Umask(0o022)
	if err = l.install(filepath.Dir(goMod), l.bin); err == nil && withRelease {
		err = l.installRelease(filepath.Dir(goMod))
	}
	if err == nil && withPeers {
		err = l.installPeers()
	}
	if err == nil {
		err = l.dropRoot()
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// install builds the programs as a release does, and copies them into place as its archive's user does.
func (l *lab) install(checkout, bin string) error {
	built := filepath.Join(l.dir, "built")
	build := exec.CommandContext(l.ctx, "go", "build", "-trimpath", "-tags=grpcnotrace", "-ldflags=-s -w", "-o", built+"/", "./cmd/...")
	build.Dir, build.Env = checkout, append(os.Environ(), "CGO_ENABLED=0")
	_, err := output(build)
	if err == nil {
		_, err = output(l.command(l.dir, "cp", "-R", built, bin))
	}
	return errors.Join(err, os.RemoveAll(built))
}

// dropRoot makes the scenarios, which delete files, run as an ordinary user.
func (l *lab) dropRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	const id = testkit.UID
	return errors.Join(
		os.Chown(l.dir, id, id), os.Chown(filepath.Join(l.dir, "bin"), id, id),
		syscall.Setgroups(nil), syscall.Setgid(id), syscall.Setuid(id),
	)
}

func (l *lab) close() { testkit.RemoveAll(l.dir) }

func (l *lab) stateDir() string { return filepath.Join(l.home, ".parcai") }

// moveIn makes a new home. The targets are the overlay's, so a fallback to a copy is an error.
func (l *lab) moveIn() (err error) {
	if l.home, err = os.MkdirTemp(l.dir, "home-"); err != nil {
		return err
	}
	if err := os.Mkdir(l.stateDir(), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(l.stateDir(), "config.json"), []byte(`{"clone": "overlay"}`), 0o600)
}

// moveOut stops the daemon and the server, also after an interrupt.
func (l *lab) moveOut() error {
	patient := *l
	patient.ctx = context.WithoutCancel(l.ctx)
	_, err := output(patient.parcai(l.dir, "daemon", "stop"))
	if l.server != nil {
		l.server.close()
		l.server = nil
	}
	return err
}

func (l *lab) command(dir string, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(l.ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	cmd.Env = []string{
		"HOME=" + l.home, "PARCAI_HOME=" + l.stateDir(), "PWD=" + dir, "PATH=/usr/bin:/bin:/usr/local/bin",
		"GIT_CONFIG_NOSYSTEM=1", "GOTOOLCHAIN=local", "GOPROXY=off", "CGO_ENABLED=0",
	}
	return cmd
}

func (l *lab) parcai(dir string, args ...string) *exec.Cmd {
	return l.command(dir, append([]string{filepath.Join(l.dir, l.bin, "parcaictl")}, args...)...)
}

// query runs parcaictl with --json, and decodes its answer.
func (l *lab) query(answer any, dir string, args ...string) error {
	text, err := output(l.parcai(dir, append(args, "--json")...))
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), answer)
}

// expectStaged fails unless the project has exactly that many staged files.
func (l *lab) expectStaged(project string, want int) error {
	var status struct{ Changes []struct{ Type string } }
	if err := l.query(&status, project, "status"); err != nil {
		return err
	}
	files := 0
	for _, change := range status.Changes {
		if change.Type == "file" {
			files++
		}
	}
	if files != want {
		return fmt.Errorf("%d files are staged, not %d", files, want)
	}
	return nil
}

// output runs a command and returns its stdout. A failure quotes its stderr.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(cmd.Args, " "), err, &stderr)
	}
	return stdout.String(), nil
}

// expect runs a command that must print exactly want.
func expect(cmd *exec.Cmd, want string) error {
	got, err := output(cmd)
	if err == nil && got != want {
		return fmt.Errorf("%s printed %q, not %q", strings.Join(cmd.Args, " "), got, want)
	}
	return err
}
