package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
)

// release is the last commit without a history of every command.
const release, releaseBin = "48b6072", "released"

// hasRelease is false in a shallow clone, and outside a repository.
func hasRelease() bool {
	return exec.Command("git", "cat-file", "-e", release+"^{commit}").Run() == nil
}

func (l *lab) installRelease(checkout string) error {
	source := filepath.Join(l.dir, "source")
	unpack := exec.CommandContext(l.ctx, "sh", "-c", `mkdir "$1" && git archive "$2" | tar -x -C "$1"`, "sh", source, release)
	unpack.Dir = checkout
	_, err := output(unpack)
	if err == nil {
		err = l.install(source, releaseBin)
	}
	return errors.Join(err, os.RemoveAll(source))
}

// asReleased runs a baseline with the release's programs.
func asReleased(baseline setUp) setUp {
	return func(l *lab) (side, error) {
		other := *l
		other.bin = releaseBin
		return withOwnDaemon(baseline)(&other)
	}
}
