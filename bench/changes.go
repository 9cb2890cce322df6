package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// tenChanges is seven edits and three deletions, spread over a project.
type tenChanges struct {
	lab             *lab
	project         string
	edited, deleted []string
	round           int
}

func newTenChanges(l *lab, project string, files int) *tenChanges {
	c := &tenChanges{lab: l, project: project}
	for i := 1; i <= 10; i++ {
		if name := projectFile(i*files/10 - 1); i%3 == 0 {
			c.deleted = append(c.deleted, name)
		} else {
			c.edited = append(c.edited, name)
		}
	}
	return c
}

func (c *tenChanges) content() string { return fmt.Sprintf("round %d\n", c.round) }

// stage writes new content each round, so that no answer can be an earlier one.
func (c *tenChanges) stage() error {
	c.round++
	script := fmt.Sprintf("printf '%s' | tee %s && rm -f %s", c.content(), strings.Join(c.edited, " "), strings.Join(c.deleted, " "))
	return expect(c.lab.parcai(c.project, "exec", "-c", script), c.content())
}

func (c *tenChanges) restoreAndStage() error {
	for _, name := range c.deleted {
		if err := os.WriteFile(filepath.Join(c.project, name), []byte(c.content()), 0o644); err != nil {
			return err
		}
	}
	return c.stage()
}

func (c *tenChanges) checkListed(status string) error {
	words := strings.Join(strings.Fields(status), " ")
	for kind, names := range map[string][]string{"modified": c.edited, "deleted": c.deleted} {
		for _, name := range names {
			if !strings.Contains(words, kind+" "+name) {
				return fmt.Errorf("status does not list %s as %s:\n%s", name, kind, status)
			}
		}
	}
	return nil
}

func (c *tenChanges) checkApplied(string) error {
	for _, name := range c.edited {
		if got, _ := os.ReadFile(filepath.Join(c.project, name)); string(got) != c.content() {
			return fmt.Errorf("after apply, %s holds %q, not %q", name, got, c.content())
		}
	}
	for _, name := range c.deleted {
		if _, err := os.Lstat(filepath.Join(c.project, name)); !os.IsNotExist(err) {
			return fmt.Errorf("apply did not delete %s", name)
		}
	}
	return nil
}

func statusOfTen(files int) setUp {
	return inProject("project", files, func(l *lab, project string) (side, error) {
		c := newTenChanges(l, project, files)
		return side{before: c.stage, command: func() *exec.Cmd { return l.parcai(c.project, "status") }, check: c.checkListed}, nil
	})
}

func applyOfTen(files int) setUp {
	return inProject("project", files, func(l *lab, project string) (side, error) {
		c := newTenChanges(l, project, files)
		return side{before: c.restoreAndStage, command: func() *exec.Cmd { return l.parcai(c.project, "apply") }, check: c.checkApplied}, nil
	})
}

// applyOfTenEdits applies an edit to the first line of ten files. With merging, the host edits their last line just before.
func applyOfTenEdits(files int, merging bool) setUp {
	return inProject("project", files, func(l *lab, project string) (side, error) {
		var names []string
		for i := 1; i <= 10; i++ {
			names = append(names, projectFile(i*files/10-2))
		}
		const middle = "\n2\n3\n4\n"
		round, last := 0, map[bool]string{false: "old\n", true: "host\n"}[merging]
		writeAll := func(content string) (err error) {
			for _, name := range names {
				err = errors.Join(err, os.WriteFile(filepath.Join(project, name), []byte(content), 0o644))
			}
			return err
		}
		stage := func() error {
			round++
			err := writeAll("old" + middle + "old\n")
			if err == nil {
				err = expect(l.parcai(project, "exec", "-c", fmt.Sprintf("sed -i '1s/old/%d/' %s", round, strings.Join(names, " "))), "")
			}
			if err == nil && merging {
				err = writeAll("old" + middle + last)
			}
			return err
		}
		check := func(string) error {
			for _, name := range names {
				if got, _ := os.ReadFile(filepath.Join(project, name)); string(got) != fmt.Sprint(round, middle, last) {
					return fmt.Errorf("after apply, %s holds %q", name, got)
				}
			}
			return nil
		}
		return side{before: stage, command: func() *exec.Cmd { return l.parcai(project, "apply") }, check: check}, nil
	})
}
