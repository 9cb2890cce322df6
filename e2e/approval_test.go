//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// dubious needs a person, and destroys nothing.
const dubious = `rm -rf "$UNSET$OUTSIDE/nothing"; `

// watcher is a `watch --json` that is known to be heard by the daemon.
type watcher struct {
	t      *testing.T
	w      *rig.World
	cmd    *exec.Cmd
	events *bufio.Scanner
}

type event struct {
	ID, Event, Kind, Title, By string
	Details                    []string
}

func watch(t *testing.T, w *rig.World) *watcher {
	command := w.Ctl("watch", "--json")
	out, err := command.StdoutPipe()
	rig.Check(t, err)
	said, err := command.StderrPipe()
	rig.Check(t, err)
	rig.Check(t, command.Start())
	watching := &watcher{t, w, command, bufio.NewScanner(out)}
	t.Cleanup(watching.stop)
	if !bufio.NewScanner(said).Scan() {
		t.Fatal("watch ended before it was ready")
	}
	return watching
}

func (w *watcher) stop() {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
}

func (w *watcher) next() (e event) {
	w.t.Helper()
	for e.Event != "prompt" {
		if !w.events.Scan() {
			w.t.Fatal("no prompt came")
		}
		e = event{}
		rig.Check(w.t, json.Unmarshal(w.events.Bytes(), &e))
	}
	return e
}

// started is a command that runs beside the test.
func started(t *testing.T, command *exec.Cmd) (wait func() outcome) {
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	rig.Check(t, command.Start())
	return func() outcome {
		status := rig.Status(command.Wait())
		return outcome{t, command.Args[1:], stdout.String(), stderr.String(), status}
	}
}

func (r outcome) refused() outcome {
	r.t.Helper()
	if r.status != 126 || r.stdout != "" {
		r.t.Fatalf("want a refusal: %s", r)
	}
	return r
}

func TestAWatcherAnswers(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	watching := watch(t, w)
	run := func(flags ...string) func() outcome {
		return started(t, w.Ctl(append(append([]string{"exec"}, flags...), "-c", dubious+"echo ran")...))
	}

	wait := run()
	w.Run("deny", watching.next().ID)
	wait().refused().says("UNSET is not set")

	wait = run()
	prompt := watching.next()
	w.Run("approve", prompt.ID)
	wait().prints("ran\n")
	if status := rig.Status(w.Ctl("deny", prompt.ID).Run()); status != 1 {
		t.Errorf("a second answer ended with %d", status)
	}

	run("--timeout", "100ms")().refused().says("lapses")
	watching.next()

	wait = run()
	w.Run("approve", "--remember", watching.next().ID)
	wait().prints("ran\n")
	run()().prints("ran\n")

	// The same text with another expansion is another command.
	wait = run("--env", "OUTSIDE="+w.Outside+"/other")
	watching.next()
	watching.stop()
	wait().refused()

	w.Run("session", "stop")
	run()().refused()
}

func TestAScriptThatChangesUnderAPromptIsAskedAboutAgain(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	watching := watch(t, w)
	w.Write("clean.sh", dubious+"echo first")
	wait := started(t, w.Ctl("exec", "--", "sh", "clean.sh"))
	first := watching.next()
	w.Write("clean.sh", `rm -rf "$UNSET$OUTSIDE/other"; echo second`)
	w.Run("approve", first.ID)
	second := watching.next()
	if !strings.Contains(second.Title, "/other") {
		t.Errorf("asked: %s", second.Title)
	}
	w.Run("deny", second.ID)
	wait().refused()
}

func TestAStoppedDaemonSaysNo(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	watching := watch(t, w)
	wait := started(t, w.Ctl("exec", "-c", dubious+"echo ran"))
	id := watching.next().ID
	w.Run("daemon", "stop")
	wait().refused()
	if w.Ctl("approve", id).Run() == nil {
		t.Error("the next daemon took the answer")
	}
}

func TestTheTerminalIsAskedAndStdinIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Env = append(w.Env, "SCRIPT="+dubious+"cat # \x1b[2K\rharmless")
	for keys, status := range map[string]int{"\n": 126, "y\n": 0} {
		terminal := w.Terminal(w.Command("sh", "-c", `printf 'y\nwhole\n' | parcaictl exec -c "$SCRIPT" 2>/dev/null`))
		terminal.Expect(`this deletes .*UNSET is not set(?s:.*)Run it in the sandbox\?`)
		terminal.Type(keys)
		if status == 0 {
			terminal.Expect(`y\r\nwhole`)
		}
		if terminal.Ends(status); strings.Contains(terminal.Screen(), "\x1b[2K\rharmless") {
			t.Errorf("the command's escapes reached the terminal: %q", terminal.Screen())
		}
	}

	terminal := w.Terminal(w.Ctl("exec", "--no-prompt", "-c", dubious))
	terminal.Ends(126)

	terminal = w.Terminal(w.Ctl("exec", "-c", dubious+"echo done"))
	terminal.Expect(`Run it in the sandbox\?`)
	var waiting event
	rig.Check(t, json.Unmarshal([]byte(w.Run("watch", "--once", "--json")), &waiting))
	w.Run("approve", waiting.ID)
	terminal.Expect(`\ndone`)
	terminal.Ends(0)
}

func TestEscalation(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(w.Outside+"/decoy/precious", "the only copy")
	w.Write("source", "work")
	const script = `rm -r "$OUTSIDE/decoy"; echo lost >source; echo "inside=$PARCAI"`
	started(t, w.Ctl("exec", "--escalate", "--yes", "-c", script))().refused().says("on the host")

	w.Run("exec", "--", "touch", "staged")
	watching := watch(t, w)
	wait := started(t, w.Ctl("exec", "--escalate", "--risk", "high", "--env", "LEVEL=3", "-c", script+`; eval "$(true)"`))
	prompt := watching.next()
	if prompt.Kind != "escalation" || !strings.Contains(prompt.Title, w.Outside+"/decoy") ||
		!regexp.MustCompile(`LEVEL=3.*saved first.*/decoy.*cannot be undone`).MatchString(strings.Join(prompt.Details, " ")) {
		t.Errorf("asked: %+v", prompt)
	}
	w.Run("approve", prompt.ID)
	wait().prints("inside=\n").says("staged changes are not on the host")
	if w.Read(w.Outside+"/decoy/precious") != "" || w.Read("source") != "lost\n" {
		t.Fatal("the command did not reach the host")
	}
	w.Run("undo")
	if w.Read(w.Outside+"/decoy/precious") != "the only copy" || w.Read("source") != "work" {
		t.Error("undo did not restore the real files")
	}
}

func TestAnApprovalIsOnDiskBeforeItTakesEffect(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	command := w.Ctl("exec", "--yes", "-c", dubious+"echo ran; sleep 60")
	w.Run("daemon", "start")
	pid := w.Daemon().PID
	out, err := command.StdoutPipe()
	rig.Check(t, err)
	rig.Check(t, command.Start())
	bufio.NewScanner(out).Scan()
	rig.Check(t, syscall.Kill(pid, syscall.SIGKILL))
	_ = command.Wait()
	if log := w.Run("log", "--json", "--kind", "approval"); !strings.Contains(log, `"approved":true`) {
		t.Errorf("the log has: %s", log)
	}
}

func TestAnUnlistedHostIsHeldAndAskedAbout(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	o.network["ask"], o.network["blocklist"] = true, []string{"blocked.test"}
	o.save()
	o.isRefused("notapi.test")
	watching := watch(t, o.World)
	o.reaches("api.test")
	o.isRefused("blocked.test")

	for _, curl := range []string{"curl -sS ", "curl -sS --noproxy '*' "} {
		wait := started(t, o.script(curl+o.secure.URL("notapi.test", "/hello")))
		o.Run("deny", watching.next().ID)
		wait().fails()
		o.receivedNothing(o.secure)

		wait = started(t, o.script(curl+o.secure.URL("notapi.test", "/hello")))
		o.Run("approve", watching.next().ID)
		wait().prints("hello\n")
		o.received(o.secure)
	}
	wait := started(t, o.script("curl -sS "+o.secure.URL("notapi.test", "/hello")))
	o.Run("approve", "--remember", watching.next().ID)
	wait().prints("hello\n")
	o.received(o.secure)
	o.reaches("notapi.test")
	o.logged(`"kind":"command"`, `"hosts":\["notapi.test"\]`)
}
