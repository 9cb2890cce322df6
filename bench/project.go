package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// projectFile names a project's file: twenty to a folder, two folders deep.
func projectFile(i int) string { return fmt.Sprintf("part%d/package%d/file%d.txt", i/1000, i/20, i) }

// project returns a git project with that many committed files and no changes.
// A large one takes long to make, so scenarios that give the same name share it.
func (l *lab) project(name string, files int) (string, error) {
	dir := filepath.Join(l.dir, fmt.Sprintf("%s-%d", name, files))
	var steps []*exec.Cmd
	if err := os.Mkdir(dir, 0o755); err == nil {
		commit := l.command(dir, "git", "fast-import", "--quiet")
		commit.Stdin = firstCommit(files)
		steps = append(steps, l.command(dir, "git", "init", "--initial-branch=main"), commit)
	} else if !os.IsExist(err) {
		return "", err
	}
	for _, step := range append(steps, l.command(dir, "git", "read-tree", "--reset", "-u", "main")) {
		if _, err := output(step); err != nil {
			return "", err
		}
	}
	return dir, expect(l.command(dir, "git", "status", "--porcelain"), "")
}

// inProject is the set-up of a side that works in a project.
func inProject(name string, files int, prepare func(l *lab, project string) (side, error)) setUp {
	return func(l *lab) (side, error) {
		project, err := l.project(name, files)
		if err != nil {
			return side{}, err
		}
		return prepare(l, project)
	}
}

func firstCommit(files int) *bytes.Buffer {
	stream := bytes.NewBufferString("commit refs/heads/main\ncommitter Bench <bench@example.com> 1700000000 +0000\ndata 0\n")
	for i := range files {
		content := fmt.Sprintf("This is file %d.\n", i)
		fmt.Fprintf(stream, "M 644 inline %s\ndata %d\n%s", projectFile(i), len(content), content)
	}
	return stream
}
