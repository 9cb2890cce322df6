package main

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// historyScenarios measure what recording every command costs.
func historyScenarios(n size) []scenario {
	const against = "the same with commit " + release
	unpacking := fmt.Sprintf("Unpacking %d files", n.unpacked)
	versus := func(name, measured string, target float64, p pace, both setUp) scenario {
		return scenario{name: name, measured: measured, against: against, subject: both, baseline: asReleased(both), target: target, pace: p, needsRelease: true}
	}
	return []scenario{
		versus("history-nothing", "A command that changes nothing", 1, pace{warmUps: 100, rounds: 500}, inOwnProject(execTrue)),
		versus("history-one", "A command that changes one file", 1.3, pace{warmUps: 50, rounds: 300}, inOwnProject(editOfOne)),
		versus("history-unpack", unpacking, 1.15, pace{warmUps: 1, rounds: 9}, inOwnProject(unpack(n.unpacked, false))),
		versus("history-unpack-next", unpacking+", and the next command", 0, pace{warmUps: 1, rounds: 9}, inOwnProject(unpack(n.unpacked, true))),
		{
			name: "history-long", measured: fmt.Sprintf("A command that changes one file, after %d steps", n.steps), against: "the same after none",
			subject: inOwnProject(afterSteps(n.steps)), baseline: withOwnDaemon(inOwnProject(editOfOne)), target: 1, pace: pace{warmUps: 50, rounds: 300},
		},
		versus("history-space", fmt.Sprintf("An edit of a small file in a project of %d MiB", n.mebibytes), 0, pace{rounds: 100}, inOwnProject(editAmong(n.mebibytes))),
	}
}

// inOwnProject gives each side a project that no other daemon watches.
func inOwnProject(prepare func(l *lab, project string) (side, error)) setUp {
	return func(l *lab) (side, error) { return inProject(filepath.Base(l.home), tinyProject, prepare)(l) }
}

// editOfOne writes new content each time.
func editOfOne(l *lab, project string) (side, error) {
	edits := 0
	return side{
		command: func() *exec.Cmd {
			edits++
			return l.parcai(project, "exec", "-c", fmt.Sprintf("echo edit %d >>%s", edits, projectFile(0)))
		},
		remark: func() (string, error) { return "", l.expectLastStep(project, edits) },
	}, nil
}

// expectLastStep fails unless the history has reached that step.
func (l *lab) expectLastStep(project string, id int) error {
	_, err := output(l.parcai(project, "show", strconv.Itoa(id)))
	return err
}

func afterSteps(steps int) func(*lab, string) (side, error) {
	return func(l *lab, project string) (side, error) {
		for i := range steps {
			if _, err := output(l.parcai(project, "exec", "-c", fmt.Sprintf("echo %d >%s", i, projectFile(1)))); err != nil {
				return side{}, err
			}
		}
		s, err := editOfOne(l, project)
		return s, errors.Join(err, l.expectLastStep(project, steps))
	}
}

// unpack has each round begin with a new session. With next it also times the command that has to wait for the step.
func unpack(files int, next bool) func(*lab, string) (side, error) {
	return func(l *lab, project string) (side, error) {
		run := func(args ...string) error {
			_, err := output(l.parcai(project, args...))
			return err
		}
		return side{
			before: func() error {
				return errors.Join(run("exec", "--", "true"), run("session", "rm", "--force"), run("exec", "--", "true"))
			},
			call: func() error {
				err := run("exec", "-c", "mkdir unpacked && tar -xf archive.tar -C unpacked")
				if next && err == nil {
					err = run("exec", "--", "true")
				}
				return err
			},
			// It also keeps the work that follows a command out of the other side's time.
			check: func(string) error { return errors.Join(run("exec", "--", "true"), l.expectStaged(project, files)) },
		}, writeArchive(filepath.Join(project, "archive.tar"), files)
	}
}

// writeArchive has files of about 2 KiB, all different.
func writeArchive(name string, files int) error {
	var content bytes.Buffer
	archive := tar.NewWriter(&content)
	for i := range files {
		text := strings.Repeat(fmt.Sprintf("This is file %d.\n", i), 100)
		if err := archive.WriteHeader(&tar.Header{Name: projectFile(i), Mode: 0o644, Size: int64(len(text))}); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, text); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), os.WriteFile(name, content.Bytes(), 0o644))
}

// editAmong is editOfOne beside large files, and remarks on the space that the edits take.
func editAmong(mebibytes int) func(*lab, string) (side, error) {
	return func(l *lab, project string) (side, error) {
		content := make([]byte, 1<<20)
		for i := range mebibytes {
			_, _ = rand.Read(content)
			if err := os.WriteFile(filepath.Join(project, fmt.Sprint("data", i)), content, 0o644); err != nil {
				return side{}, err
			}
		}
		if _, err := execTrue(l, project); err != nil {
			return side{}, err
		}
		before, err := l.sessionsKiB()
		s, _ := editOfOne(l, project)
		checkSteps := s.remark
		s.remark = func() (string, error) {
			_, errSteps := checkSteps()
			after, err := l.sessionsKiB()
			return fmt.Sprintf("the edits added %.2f MiB to the session's folder (target for 100: under 5)", float64(after-before)/1024), errors.Join(errSteps, err)
		}
		return s, err
	}
}

// sessionsKiB leaves out the overlay's work folders, which only the kernel may read.
func (l *lab) sessionsKiB() (kibibytes int, err error) {
	text, err := output(l.command(l.stateDir(), "du", "-sk", "--exclude=work", "sessions"))
	if err == nil {
		_, err = fmt.Sscan(text, &kibibytes)
	}
	return kibibytes, err
}
