//go:build linux

// Package remotes tests git's way from a sandbox to real servers on loopback.
package remotes

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m, testkit.Unprivileged)) }

// scene is a user with repositories on a server, whose files lie in Outside.
type scene struct {
	*rig.World
	t *testing.T
	// secrets must show in no output of parcaictl's.
	secrets []string
}

func newScene(t *testing.T) *scene {
	t.Helper()
	rig.Need(t, "git")
	s := &scene{World: rig.New(t), t: t}
	s.Env = append(s.Env, "GIT_TERMINAL_PROMPT=0")
	s.Write(s.Home+"/.gitconfig", "[user]\nname = Tester\nemail = tester@example.test\n[init]\ndefaultBranch = main\n")
	s.host(`for name in app lib other; do
		git init -q --bare $OUTSIDE/$name.git
		git init -q $OUTSIDE/$name && cd $OUTSIDE/$name && echo $name >$name.txt && git add . && git commit -qm first
		git remote add origin ../$name.git && git push -qu origin main
	done`)
	return s
}

// useNewestGit puts the newest git first in PATH, and returns its installation.
func (s *scene) useNewestGit() string {
	program := os.Getenv("PARCAI_TEST_NEW_GIT")
	if program == "" {
		testkit.Missing(s.t, "PARCAI_TEST_NEW_GIT names no git")
	}
	for i, entry := range s.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			s.Env[i] = "PATH=" + filepath.Dir(program) + ":" + path
		}
	}
	return filepath.Dir(filepath.Dir(program))
}

func (s *scene) config(content string) { s.Write(s.State+"/config.json", content) }

// host runs a script as the person would, and returns its output.
func (s *scene) host(script string) string {
	s.t.Helper()
	out, err := s.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		s.t.Fatalf("on the host, %s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// colleague pushes a commit to a repository, and returns its id.
func (s *scene) colleague(name string) string {
	s.t.Helper()
	return s.host("cd $OUTSIDE/" + name + " && git pull -q --ff-only && echo more >>theirs.txt && git add . && git commit -qm theirs && git push -q && git rev-parse HEAD")
}

// tip returns where a ref of the project's remote stands, or "".
func (s *scene) tip(ref string) string {
	s.t.Helper()
	return s.host("git -C $OUTSIDE/app.git rev-parse -q --verify " + ref + " || true")
}

type outcome struct {
	t              *testing.T
	script, output string
	status         int
}

// start runs a script in the sandbox, beside the test.
func (s *scene) start(script string, flags ...string) (wait func() outcome) {
	return s.startCtl(append(append([]string{"exec"}, flags...), "-c", "set -e; "+script)...)
}

func (s *scene) startCtl(args ...string) (wait func() outcome) {
	var output strings.Builder
	command := s.Ctl(args...)
	command.Stdout, command.Stderr = &output, &output
	rig.Check(s.t, command.Start())
	return func() outcome {
		s.t.Helper()
		status := rig.Status(command.Wait())
		return outcome{s.t, strings.Join(args, " "), output.String(), status}.lacks(s.secrets...)
	}
}

func (s *scene) inside(script string, flags ...string) outcome {
	s.t.Helper()
	return s.start(script, flags...)()
}

func (s *scene) ctl(args ...string) outcome {
	s.t.Helper()
	return s.startCtl(args...)().succeeds()
}

func (o outcome) must(holds bool, what string) outcome {
	o.t.Helper()
	if !holds {
		o.t.Fatalf("%s\nshould %s, and ended with %d:\n%s", o.script, what, o.status, o.output)
	}
	return o
}

func (o outcome) succeeds() outcome { o.t.Helper(); return o.must(o.status == 0, "succeed") }

// fails wants the command's own failure, and not parcai's or the gate's.
func (o outcome) fails() outcome {
	o.t.Helper()
	return o.must(o.status != 0 && o.status != 125 && o.status != 126, "fail")
}

func (o outcome) says(texts ...string) outcome {
	o.t.Helper()
	for _, text := range texts {
		o.must(strings.Contains(o.output, text), "say "+text)
	}
	return o
}

func (o outcome) saysOnce(texts ...string) {
	o.t.Helper()
	for _, text := range texts {
		o.must(strings.Count(o.output, text) == 1, "say once "+text)
	}
}

func (o outcome) lacks(texts ...string) outcome {
	o.t.Helper()
	for _, text := range texts {
		o.must(!strings.Contains(o.output, text), "not say "+text)
	}
	return o
}

// searchInside looks through all that a command can read of the user's.
func (s *scene) searchInside(flags ...string) {
	s.t.Helper()
	s.Write("control", "a value that is there to be found\n")
	s.inside(`env; git config --list; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null || true
		find ~ /tmp /var/tmp /dev/shm /run -type f -size -200k -exec cat {} + 2>/dev/null || true`, flags...).succeeds().says("there to be found")
	s.ctl("log", "--json")
}

// person answers prompts in `parcaictl watch`.
type person struct {
	*scene
	watch  *exec.Cmd
	events *bufio.Scanner
}

func (s *scene) watch() *person {
	command := s.Ctl("watch", "--json")
	out, err := command.StdoutPipe()
	rig.Check(s.t, err)
	said, err := command.StderrPipe()
	rig.Check(s.t, err)
	rig.Check(s.t, command.Start())
	p := &person{s, command, bufio.NewScanner(out)}
	s.t.Cleanup(p.leave)
	if !bufio.NewScanner(said).Scan() {
		s.t.Fatal("watch ended before it was ready")
	}
	return p
}

func (p *person) leave() {
	_ = p.watch.Process.Kill()
	_ = p.watch.Wait()
}

func (p *person) answers(kind, title string, with ...string) {
	p.t.Helper()
	p.Run(append(with, p.sees(kind, title))...)
}

// sees wants the next prompt to be of this kind and to have this in its title, and returns its id.
func (p *person) sees(kind, title string) string {
	p.t.Helper()
	var prompt struct{ ID, Event, Kind, Title string }
	for prompt.Event != "prompt" {
		if !p.events.Scan() {
			p.t.Fatal("no prompt came")
		}
		rig.Check(p.t, json.Unmarshal(p.events.Bytes(), &prompt))
	}
	if prompt.Kind != kind || !strings.Contains(prompt.Title, title) {
		p.t.Fatalf("want a %s prompt about %q, got %+v", kind, title, prompt)
	}
	return prompt.ID
}

// unseen hides a command from the gate, as any program in another language would.
func (s *scene) unseen(script string) string {
	s.Write(s.Home+"/bin/indirectly", "#!/usr/bin/env perl\nexec 'sh', '-ec', $ARGV[0] =~ tr/_/ /r;\n")
	rig.Check(s.t, os.Chmod(s.Home+"/bin/indirectly", 0o755))
	return "indirectly ':;" + strings.ReplaceAll(script, " ", "_") + "'"
}

const commit = "echo x >>mine.txt; git add mine.txt; git commit -qm mine; "
