package clone

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/testkit"
)

// exec runs a script, with applied as `exec --apply` does, and returns its step.
func (p play) exec(script string, applied bool) uint64 {
	p.t.Helper()
	last := p.history.LastID()
	if applied {
		p.runAnd(script, func() { must(p.Apply(ApplyOptions{Automatic: true, IncludeHeld: true})) })
	} else {
		p.run(script)
	}
	p.is(fmt.Sprint(p.history.LastID()), fmt.Sprint(last+1))
	return last + 1
}

// looks runs a script that must make no step.
func (p play) looks(script string) string {
	p.t.Helper()
	last, output := p.history.LastID(), p.run(script)
	if steps := p.Steps(); len(steps) > 0 && steps[0].ID != last {
		p.t.Fatalf("%s made a step: %+v", script, must(p.history.Read(steps[0].ID)))
	}
	return output
}

const (
	twoCommits = "git init -q --template=; echo 1 >f; echo 1 >g; git add .; git commit -qm first; echo 2 >g; git commit -qam second; echo 2 >f"
	gitState   = "if [ -e .git ]; then git fsck --no-dangling 2>&1; git log --all --format=%s; git status --short --branch; git for-each-ref; git stash list; fi; ls -A; cat f g"
)

func TestUndoOfGit(t *testing.T) {
	testkit.Need(t, "git")
	const worktree = "mkdir ../main; cd ../main; " + twoCommits + "; git worktree add -q ../project; echo 2 >../project/f"
	var scenarios []scenario
	for _, c := range []struct {
		name, setUp string
		commands    []string
	}{
		{"add, then commit twice", twoCommits, []string{"git add f", "git commit -qm third", "echo 3 >g; git commit -qam fourth"}},
		{"init", "echo 1 | tee f g", []string{"git init -q --template=", "git add .; git commit -qm first"}},
		{"stash and branch", twoCommits, []string{"git stash -q", "git checkout -qb side"}},
		{"gc", twoCommits, []string{"git commit -qam third", "git gc -q"}},
		{"removal", twoCommits, []string{"git commit -qam third", "rm -rf .git"}},
		{"linked worktree", worktree, []string{"git commit -qam third", "git checkout -qb side"}},
	} {
		for _, applied := range []bool{false, true} {
			scenarios = append(scenarios, scenario{fmt.Sprint(c.name, " applied ", applied), c.setUp, func(p play) {
				states := []string{p.looks(gitState)}
				isAt := func(i int) {
					p.t.Helper()
					p.is(p.looks(gitState), states[i])
					if !applied {
						i = 0
					}
					p.is(p.host(gitState), states[i])
					if listed := p.listed(); applied && listed != "" || strings.Contains(listed, "!") {
						p.t.Fatalf("left: %s", listed)
					}
				}
				for _, command := range c.commands {
					p.exec(command, applied)
					states = append(states, p.looks(gitState))
				}
				for i := range c.commands {
					p.undo()
					isAt(len(c.commands) - 1 - i)
				}
				p.lists("")
				for i := range c.commands {
					p.redo()
					isAt(i + 1)
				}
			}})
		}
	}
	for _, applied := range []bool{false, true} {
		scenarios = append(scenarios, scenario{fmt.Sprint("a commit from the middle applied ", applied), twoCommits, func(p play) {
			options := undoOf(p.exec("git commit -qam third", applied))
			p.exec("echo 3 >g; git commit -qam fourth", applied)
			want := p.looks(gitState)
			// No flag takes a later commit off the host's branch.
			options.Force = applied
			_, err := p.Undo(options)
			p.refuses(err, map[bool]string{false: "changed .git", true: "git on the host has changed"}[applied])
			p.is(p.looks(gitState), want)
			if applied {
				return
			}
			options.Force = true
			must(p.Undo(options))
			p.is(p.looks("git fsck --no-dangling; git log --format=%s; git status --short"), "second first M f M g")
			p.redo()
			p.is(p.looks(gitState), want)
		}})
	}
	playAll(t, scenarios)
}

func TestUndoOfSpecialFiles(t *testing.T) {
	const lines = "printf '%s\\n' 1 2 3 4 5 >f"
	playAll(t, []scenario{
		{"an applied command leaves the work staged on top of it", lines, func(p play) {
			step := p.exec("sed -i s/1/one/ f; mkdir d", true)
			p.exec("sed -i s/5/five/ f; echo 1 >d/new", false)
			must(p.Undo(undoOf(step)))
			p.is(p.host("ls; cat f")+", "+p.looks("cat f d/new"), "f 1 2 3 4 5, 1 2 3 4 five 1")
			p.lists("+d/new ~f")
		}},
		{"a merge on the host hides no conflict", lines, func(p play) {
			step := p.exec("sed -i s/1/one/ f", true)
			p.exec("sed -i s/5/five/ f", false)
			p.host("sed -i s/5/mine/ f")
			p.lists("~f!")
			must(p.Undo(undoOf(step)))
			p.is(p.host("cat f"), "1 2 3 4 mine")
			p.lists("~f!")
		}},
		{"folders that come back to the host show all they hold", "mkdir -p c/d; echo 1 >c/d/old", func(p play) {
			p.exec("echo 2 >c/d/new", false)
			p.exec("rm -r c; echo 3 >c", true)
			p.undo()
			p.is(p.looks("cat c/d/old c/d/new"), "1 2")
			p.lists("+c/d/new")
		}},
		{"a refusal names nothing that is denied", "mkdir private", func(p play) {
			options := undoOf(p.exec("echo 1 >private/name", false))
			p.exec("echo 2 >private/name", false)
			options.Denied = p.abs("private")
			_, err := p.Undo(options)
			p.refuses(err, "changed a path that is denied")
		}},
		{"a discard does not rely on a copy that was cut short", "echo 1 >f", func(p play) {
			p.exec("echo 2 >new", false)
			p.host("truncate -s 0 ../state/timeline/blobs/*")
			p.discard()
			p.undo()
			p.is(p.looks("cat new"), "2")
		}},
		{"a command whose caller has left", "echo 1 >f", func(p play) {
			p.inCopy("true")
			running := p.begin(func(view string) { p.shell(view, "echo 2 >new") })
			check(p.Refresh())
			progress, destroyer := p.config.Progress, &history.Activity{Label: "rm new"}
			p.config.Progress = func(string, int, int) error { return context.Canceled }
			p.history.Progress = p.config.Progress
			p.Enter(destroyer)
			p.config.Progress, p.history.Progress = progress, progress
			p.shell(p.viewOf(p.areas[0]), "rm new")
			p.finish(destroyer, nil)
			p.finish(running, nil)
			p.undo()
			p.is(p.looks("cat new"), "2")
		}},
		{"a write through a hard link", "echo 1 >f", func(p play) {
			p.exec("echo 2 >a; mkdir d; ln a d/b", false)
			p.exec("echo 3 >a", false)
			p.lists("+a +d/b")
			p.undo()
			p.is(p.looks("cat a d/b"), "2 2")
		}},
		{"a masked file", "printf '%s\\n' A=1 B=2 A_TOKEN=aaaa1111" + realMark + "bbbb C=3 D=4 >.env", func(p play) {
			check(p.mask())
			fakes, values := p.masked("cat .env"), p.host("cat .env")
			for _, applied := range []bool{false, true} {
				step := p.exec("sed -i s/A=1/A=9/ .env", applied)
				p.exec("sed -i s/D=4/D=9/ .env", false)
				must(p.Undo(undoOf(step)))
				p.is(p.masked("cat .env"), strings.Replace(fakes, "D=4", "D=9", 1))
				p.is(p.host("cat .env"), values)
				p.lists("~.env")
				p.discard()
				p.is(p.masked("cat .env"), fakes)
				if !applied {
					p.is(p.host("grep -rl "+realMark+" ../state/timeline || true"), "")
				}
			}
		}},
		{"a few modules are kept", "echo 1 >f", func(p play) {
			p.exec("mkdir -p node_modules/m; echo 1 >node_modules/m/index.js", false)
			p.exec("rm -r node_modules", false)
			p.undo()
			p.is(p.looks("cat node_modules/m/index.js"), "1")
		}},
		{"modules past the allowance are recorded by name", "echo 1 >f", func(p play) {
			const install = "echo 2 >f; mkdir -p node_modules/m; echo 1 >node_modules/m/index.js; truncate -s 70M node_modules/m/addon"
			p.exec(install, false)
			p.undo()
			p.is(p.looks("ls; cat f"), "f 1")
			p.redo()
			p.is(p.looks("cat f; ls node_modules/m"), "2 addon index.js")
			p.undo()
			p.exec(install, false)
			p.exec("rm -r f node_modules", false)
			p.undo()
			p.is(p.looks("ls; cat f"), "f 2")
			p.is(fmt.Sprint(slices.ContainsFunc(p.TakeNotices(), func(notice problem.Notice) bool {
				return strings.HasPrefix(notice.Message, "node_modules can be rebuilt")
			})), "true")
		}},
	})
}

func TestUndoOfDatabase(t *testing.T) {
	testkit.Need(t, "python3")
	// It ends without closing, so the rows stay in the log.
	sql := func(text string) string {
		return `python3 -c 'import os, sqlite3; c = sqlite3.connect("db", isolation_level=None); [print(*r, flush=True) for s in "` + text + `".split(";") for r in c.execute(s)]; os._exit(0)'`
	}
	const rows = "pragma integrity_check; select * from t"
	var scenarios []scenario
	for _, mode := range []string{"wal", "delete"} {
		for _, applied := range []bool{false, true} {
			scenarios = append(scenarios, scenario{fmt.Sprint(mode, " applied ", applied), sql("pragma journal_mode=" + mode + "; create table t(n); insert into t values (1)"), func(p play) {
				first := p.exec(sql("insert into t values (2)"), applied)
				p.exec(sql("insert into t values (3); pragma wal_checkpoint(truncate)"), applied)
				_, err := p.Undo(undoOf(first))
				p.refuses(err, "beyond merging")
				for i, want := range []string{"ok 1 2", "ok 1", "ok 1 2", "ok 1 2 3"} {
					[]func(){p.undo, p.redo}[i/2]()
					if p.is(p.looks(sql(rows)), want); applied {
						p.is(p.host(sql(rows)), want)
					}
				}
			}})
		}
	}
	playAll(t, scenarios)
}

func (p play) redo() { must(p.Undo(UndoOptions{Choice: timeline.Choice{Redo: true}})) }
