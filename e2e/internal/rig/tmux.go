package rig

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Pane is a real terminal, that of a private tmux, with one program in it.
type Pane struct {
	w    *World
	tmux string
}

// Pane starts a program in the project. Its last screen stays when it ends.
func (w *World) Pane(rows, columns int, argv ...string) *Pane {
	w.t.Helper()
	p := &Pane{w: w, tmux: Need(w.t, "tmux")}
	w.Write(w.Outside+"/tmux.conf", "set -g remain-on-exit on\nset -g status off\n")
	p.Do(append([]string{"-f", w.Outside + "/tmux.conf", "new-session", "-d", "-y", strconv.Itoa(rows), "-x", strconv.Itoa(columns), "env"}, argv...)...)
	w.t.Cleanup(func() { _ = exec.Command(p.tmux, "-S", w.Outside+"/tmux", "kill-server").Run() })
	return p
}

// Do runs one of tmux's commands, and returns its output.
func (p *Pane) Do(args ...string) string {
	p.w.t.Helper()
	command := p.w.Command(p.tmux, append([]string{"-u", "-S", p.w.Outside + "/tmux"}, args...)...)
	out, err := command.CombinedOutput()
	if err != nil {
		p.w.t.Fatalf("tmux %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// Screen returns the text that a person sees.
func (p *Pane) Screen() string { return p.Do("capture-pane", "-p") }

// Await waits for a screen that matches, and returns it.
func (p *Pane) Await(pattern string) (screen string) {
	p.w.t.Helper()
	expression := regexp.MustCompile(pattern)
	shows := func() bool { screen = p.Screen(); return expression.MatchString(screen) }
	// On a busy machine, an agent can take longer to start than one wait lasts.
	for waits := 1; !poll(shows); waits++ {
		if waits < 3 && !strings.Contains(screen, "Pane is dead") {
			continue
		}
		p.w.t.Fatalf("want %#q on the screen, which shows:\n%s", pattern, strings.TrimRight(screen, "\n"))
	}
	return screen
}

// Press presses keys, by tmux's names for them.
func (p *Pane) Press(keys ...string) { p.Do(append([]string{"send-keys"}, keys...)...) }

// EnterUntil presses Enter until something has happened. A program may miss one that comes as it
// starts to listen, or take one that follows other keys closely for part of a paste.
func (p *Pane) EnterUntil(what string, done func() bool) {
	p.w.t.Helper()
	var pressed time.Time
	Eventually(p.w.t, what, func() bool {
		if done() {
			return true
		}
		if time.Since(pressed) > 2*time.Second {
			p.Press("Enter")
			pressed = time.Now()
		}
		return false
	})
}
