//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

type loggedCommand struct {
	Refused, Started, Escalated bool
	ExitCode                    int `json:"exit_code"`
	Lines                       []string
}

type reportFigures struct {
	Commands, Run, Review, Ask, Unjudged, Succeeded, Failed, Refused, Escalated int
	NotStarted                                                                  int `json:"not_started"`
	Notable                                                                     []loggedCommand
	Cut                                                                         map[string]struct{ Entries int }
}

func reportOf(t *testing.T, w *rig.World) (figures reportFigures) {
	t.Helper()
	rig.Check(t, json.Unmarshal([]byte(w.Run("report", "--json")), &figures))
	if f := figures; f.Run+f.Review+f.Ask+f.Unjudged != f.Commands || f.Succeeded+f.Failed+f.Refused+f.NotStarted != f.Commands {
		t.Errorf("the totals do not add up: %+v", f)
	}
	return figures
}

func TestACommandThatNeverStartedIsNotRecordedAsRun(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	watching, count := watch(t, w), 0
	wantLogged := func(what string, refused bool) {
		t.Helper()
		count++
		var lines []string
		rig.Eventually(t, "the record of "+what, func() bool {
			lines = strings.SplitAfter(w.Run("log", "--json", "--kind", "command"), "\n")
			return len(lines) > count
		})
		var got loggedCommand
		rig.Check(t, json.Unmarshal([]byte(lines[count-1]), &got))
		if got.Started || got.Escalated || got.Refused != refused || got.ExitCode == 0 {
			t.Errorf("%s is logged as %s", what, lines[count-1])
		}
	}
	for _, where := range []string{"--no-prompt", "--escalate"} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
			command := w.Ctl("exec", where, "-c", dubious+"touch ran")
			wait := started(t, command)
			watching.next()
			rig.Check(t, command.Process.Signal(signal))
			wait()
			wantLogged(fmt.Sprint(where, " given up by ", signal), true)
		}
		started(t, w.Ctl("exec", where, "--timeout", "50ms", "-c", dubious+"touch ran"))().refused()
		watching.next()
		wantLogged("a prompt that lapsed", true)
	}
	wait := started(t, w.Ctl("exec", "--escalate", "--", "no-such-program"))
	w.Run("approve", watching.next().ID)
	wait()
	wantLogged("a program that the host lacks", false)
	for _, args := range [][]string{{"--", "no-such-program"}, {"--", "/etc/passwd"}, {"--cwd", "missing", "--", "true"}} {
		started(t, w.Ctl(append([]string{"exec"}, args...)...))()
		wantLogged(fmt.Sprint(args), false)
	}
	wait = started(t, w.Ctl("exec", "--escalate", "--", "touch", "ran"))
	watching.next()
	w.Run("daemon", "stop")
	wait().refused()
	wantLogged("a prompt at the daemon's end", true)

	if got := reportOf(t, w); got.Refused != 7 || got.NotStarted != 4 || got.Commands != 11 || got.Escalated != 0 {
		t.Errorf("the report has %+v", got)
	}
	if log := w.Run("log", "--kind", "command"); strings.Contains(log, "exit ") || strings.Contains(log, "escalated") {
		t.Errorf("the log has:\n%s", log)
	}
	if page := w.Run("report", "--html"); strings.Contains(page, "Ran ") {
		t.Errorf("the page has:\n%s", page)
	}

	watching = watch(t, w)
	wait = started(t, w.Ctl("exec", "--escalate", "--", "true"))
	w.Run("approve", watching.next().ID)
	wait().succeeds()
	if got := reportOf(t, w); got.Escalated != 1 || !strings.Contains(w.Run("report", "--html"), "Ran on the host") {
		t.Errorf("after a real escalation, the report has %+v", got)
	}
}

func TestApprovalsDoNotCrowdRefusalsOutOfTheReport(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for i := range 3 {
		started(t, w.Ctl("exec", "-c", fmt.Sprintf("%s\n  echo refused-%d\n", dubious, i)))().refused()
	}
	for range 105 {
		w.Run("exec", "--yes", "-c", dubious)
	}
	got := reportOf(t, w)
	if got.Commands != 108 || len(got.Notable) != 103 || got.Cut["notable"].Entries != 5 || len(got.Cut) != 1 {
		t.Fatalf("%d commands, %d listed, and cut: %+v", got.Commands, len(got.Notable), got.Cut)
	}
	if first := got.Notable[0]; !first.Refused || len(first.Lines) != 2 || first.Lines[1] != "  echo refused-0" {
		t.Errorf("the first is %+v", first)
	}
	started(t, w.Ctl("report"))().says(`(?s)Refused commands:.*\n    \|   echo refused-0\n.*refused-2.*Other commands.*5 older ones left out`)
	started(t, w.Ctl("report", "--html"))().says(`(?s)Refused commands.*\n  echo refused-0</pre>.*refused-2.*Other commands.*Older ones left out: 5\.`)
}

func TestTheReportAccountsForEveryHost(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	o.inside("for i in $(seq 25); do curl -s http://h$i.test/; done").succeeds()
	for _, format := range []string{"text", "json", "html"} {
		if report := o.Run("report", "--format", format); strings.Count(report, ".test") != 25 {
			t.Errorf("want 25 hosts in %s", report)
		}
	}
	o.inside("curl -s 'http://h[26-107].test/'").succeeds()
	o.ctl("report").says(`\n +7  and 7 more\n`)
	o.ctl("report", "--json").says(`"cut":\{"refused_hosts":\{"count":7,"entries":7\}\}`)
}

func TestNoCallSwallowsAWarning(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("file", "old")
	w.Run("exec", "--apply", "-c", "echo new >file")
	w.Run("exec", "--", "touch", "staged")
	w.Run("session", "stop")
	steps, err := filepath.Glob(filepath.Join(w.State, "sessions/*/timeline/1/step"))
	rig.Check(t, err)
	rig.Check(t, os.Truncate(steps[0], 0))
	// Each opening of the clone finds the damage anew.
	const warning = "step 1 cannot be undone"
	told := func(args ...string) int {
		return strings.Count(started(t, w.Ctl(args...))().stderr, warning)
	}
	for _, args := range [][]string{
		{"undo", "--list"}, {"undo", "--list", "--json"}, {"diff"}, {"diff", "--json"}, {"diff", "/no/such/place"}, {"status", "--json"},
		{"undo", "99"}, {"check", "--", "true"}, {"exec", "--", "no-such-program"},
	} {
		if first, second := told(args...), told("status"); first != 1 || second != 0 {
			t.Errorf("%q warned %d times, and the next call %d times", args, first, second)
		}
		w.Run("session", "stop")
	}
	for _, args := range [][]string{{"status", "/no/such/place"}, {"session", "rm"}} {
		if first, second := told(args...), told("status"); first+second != 1 {
			t.Errorf("%q warned %d times, and the next call %d times", args, first, second)
		}
		w.Run("session", "stop")
	}

	c := serveMCP(t, w)
	for _, tool := range []string{"diff", "status"} {
		r := c.call(tool, nil)
		c.want(strings.Count(r.Notices, warning) == 1, r)
		w.Run("session", "stop")
	}

	// A warning that nobody has seen outlasts its cause, the session's processes and the daemon.
	told("session", "rm")
	w.Run("session", "stop")
	w.Run("daemon", "stop")
	rig.Check(t, os.RemoveAll(filepath.Dir(steps[0])))
	if first, second := told("status"), told("status"); first != 1 || second != 0 {
		t.Errorf("the next daemon warned %d times, then %d times", first, second)
	}
}
