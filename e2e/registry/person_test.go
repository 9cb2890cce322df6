//go:build linux

package registry

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// list is filled by one goroutine and emptied by the test.
type list struct {
	mu    sync.Mutex
	lines []string
}

func (l *list) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, line)
}

func (l *list) take() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken := l.lines
	l.lines = nil
	return taken
}

// gained wants a line for each text since the last call, with that text in it.
func (c *company) gained(l *list, want ...string) {
	c.t.Helper()
	if got := l.take(); !slices.EqualFunc(got, want, func(line, text string) bool { return strings.Contains(line, c.fill(text)) }) {
		c.t.Fatalf("got %q\nwant %q", got, want)
	}
}

// takes answers a pattern for whoever has the secret, and lists their requests other than reads.
func (c *company) takes(pattern, answer string) *list {
	sent := &list{}
	c.private(pattern, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			sent.add(r.Method + " " + r.URL.Path)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, c.fill(answer))
	})
	return sent
}

// watch lists each prompt and answers it with these arguments. Without any it lists their ends too.
func (c *company) watch(answer ...string) (asked *list, leave func()) {
	command := c.Ctl("watch", "--json")
	out, err := command.StdoutPipe()
	rig.Check(c.t, err)
	said, err := command.StderrPipe()
	rig.Check(c.t, err)
	rig.Check(c.t, command.Start())
	asked = &list{}
	var answering sync.WaitGroup
	answering.Go(func() {
		for events := json.NewDecoder(out); ; {
			var prompt struct{ ID, Event, Kind, Title, Remember string }
			switch {
			case events.Decode(&prompt) != nil:
				return
			case prompt.Event == "prompt":
				asked.add(prompt.Kind + ": " + prompt.Title + "; always: " + prompt.Remember)
				if len(answer) > 0 {
					_ = c.Ctl(append(slices.Clip(answer), prompt.ID)...).Run()
				}
			case len(answer) == 0:
				asked.add(prompt.Event)
			}
		}
	})
	leave = sync.OnceFunc(func() {
		_ = command.Process.Kill()
		answering.Wait()
		_ = command.Wait()
	})
	c.t.Cleanup(leave)
	if !bufio.NewScanner(said).Scan() {
		c.t.Fatal("watch ended before it was ready")
	}
	return asked, leave
}

// unseen hides a script from the gate, as any program would.
func (c *company) unseen(script string) string {
	rig.Need(c.t, "python3")
	c.save("unseen.py", fmt.Sprintf("import subprocess, sys\nsys.exit(subprocess.call(%q, shell=True))\n", script))
	return "python3 unseen.py"
}

// runs wants a confined script to succeed or not, and to print each text.
func (c *company) runs(succeeds bool, script string, want ...string) {
	c.t.Helper()
	c.prints(succeeds, []string{"exec", "-c", c.fill(script)}, want...)
}

func (c *company) prints(succeeds bool, args []string, want ...string) string {
	c.t.Helper()
	out, err := c.Ctl(args...).CombinedOutput()
	missing := slices.IndexFunc(want, func(text string) bool { return !strings.Contains(string(out), c.fill(text)) })
	if (err == nil) != succeeds || missing >= 0 || strings.Contains(string(out), secret) {
		c.t.Fatalf("%q: want %q and no secret, got %v:\n%s", args, want, err, out)
	}
	return string(out)
}
