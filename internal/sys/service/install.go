package service

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/sys/wholefile"
)

// Daemon is the state folder's daemon, whoever started it.
type Daemon interface {
	// MayStop fails if stopping would end work that the user has not given up.
	MayStop() error
	// Stop returns when no daemon runs.
	Stop() error
	// Await returns when a daemon answers. It spawns none.
	Await() error
}

// Installed returns the files that are in place. It fails on one that Install did
// not write as it stands, or wrote for another state folder.
func (s Service) Installed() ([]File, error) {
	var files []File
	paths := s.paths()
	for _, path := range paths {
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var text []byte
		if err == nil && info.Mode().IsRegular() {
			text, err = os.ReadFile(path)
		}
		switch {
		case err != nil:
			return nil, problem.New("cannot read the service's files: %w", err).Hint("check the permissions of %s", s.Folder)
		case !s.sealed(string(text)):
			return nil, problem.New("%s was edited, or is not parcaictl's, so nothing was changed", path).Hint("move it away, and try again")
		case path == paths[len(paths)-1] && !strings.Contains(string(text), s.stateSetting()):
			return nil, problem.New("the service is installed for another state folder than %s", s.State).
				Hint("run `parcaictl service uninstall` with the %s that %s names", statedir.Variable, path)
		}
		files = append(files, File{Path: path, Text: string(text)})
	}
	return files, nil
}

// Install writes and enables the files, and hands the daemon over to the manager.
// It reports whether it had to; a failure takes back what was done.
func (s Service) Install(ctx context.Context, files []File, daemon Daemon) (changed bool, err error) {
	before, err := s.Installed()
	if err != nil {
		return false, err
	}
	if err := s.reach(ctx); err != nil {
		return false, err
	}
	wasActive, wasEnabled := s.active(ctx), s.enabled(ctx)
	if wasActive && slices.Equal(before, files) && s.wakeAgent(ctx) == nil && daemon.Await() == nil {
		return false, s.enable(ctx)
	}
	if s.Manager == Systemd && Idle(s.State) && s.tell(ctx, "is-active", serviceUnit) == nil {
		return false, problem.New("%s is running for another state folder than %s", serviceUnit, s.State).
			Hint("end it and its commands with `systemctl --user stop %s`, and try again", serviceUnit)
	}
	if err := daemon.MayStop(); err != nil {
		return false, err
	}

	var undo []func(context.Context) error
	defer func() {
		if err == nil {
			return
		}
		for _, step := range slices.Backward(undo) {
			_ = step(ctx) // The first failure is the one to report.
		}
		if problem.HintOf(err) == "" {
			err = problem.New("cannot install the service: %w", err).Hint("mend that and try again; meanwhile parcaictl starts the daemon itself")
		}
	}()
	missing := missingFolders(s.Folder)
	undo = append(undo, s.reload, func(context.Context) error {
		return errors.Join(remove(s.paths()), write(before), remove(missing))
	})
	if err := write(files); err != nil {
		return false, err
	}
	if err := s.enable(ctx); err != nil {
		return false, err
	}
	if !wasEnabled {
		undo = append(undo, s.disable)
	}
	if err := daemon.Stop(); err != nil {
		return false, err
	}
	if wasActive {
		undo = slices.Insert(undo, 0, s.start)
	}
	undo = append(undo, s.stop)
	if err := s.restart(ctx); err != nil {
		return false, err
	}
	return true, daemon.Await()
}

// wakeAgent does for launchd what a connection does for systemd.
func (s Service) wakeAgent(ctx context.Context) error {
	if s.Manager != Launchd {
		return nil
	}
	return s.start(ctx)
}

func (s Service) restart(ctx context.Context) error {
	if err := s.State.Create(); err != nil {
		return err
	}
	if err := s.stop(ctx); err != nil {
		return err
	}
	return s.start(ctx)
}

// Uninstall stops the service, and returns the files that it removed.
func (s Service) Uninstall(ctx context.Context, daemon Daemon) ([]File, error) {
	files, err := s.Installed()
	if err != nil || len(files) == 0 {
		return nil, err
	}
	if err := s.reach(ctx); err != nil {
		return nil, problem.New("%w", err).Hint("run this where you installed the service, or delete %s", strings.Join(s.paths(), " and "))
	}
	if s.active(ctx) {
		if err := daemon.Stop(); err != nil {
			return nil, err
		}
		if err := s.stop(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.disable(ctx); err != nil {
		return nil, err
	}
	if err := remove(s.paths()); err != nil {
		return nil, err
	}
	return files, s.reload(ctx)
}

// missingFolders lists what MkdirAll would make, the deepest first.
func missingFolders(folder string) []string {
	if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return append([]string{folder}, missingFolders(filepath.Dir(folder))...)
}

// write renames each file into place, since half of one would look edited.
func write(files []File) error {
	finish := func(draft *os.File) error { return errors.Join(draft.Chmod(0o644), draft.Sync()) }
	for _, file := range files {
		if err := os.MkdirAll(filepath.Dir(file.Path), 0o755); err != nil {
			return err
		}
		if err := wholefile.Write(file.Path, []byte(file.Text), finish); err != nil {
			return err
		}
	}
	return nil
}

func remove(paths []string) (failures error) {
	for _, path := range paths {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}
