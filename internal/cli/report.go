package cli

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"

	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const eraseLine = "\r\x1b[K"

// reporter prints results on stdout and parcai's own words on stderr.
type reporter struct {
	json bool
	// reword, if set, suits a hint to a reader who is no person.
	reword func(hint string) string
	// raw is the terminal that a command may hold in raw mode.
	raw *console.Raw
	// midLine says that the command left stderr's last line unfinished.
	midLine atomic.Bool

	mu            sync.Mutex
	progressShown bool
}

func stderrIsTerminal() bool { return term.IsTerminal(syscall.Stderr) }

// result prints what the user asked for.
func (r *reporter) result(text string, object render.Object) error {
	r.clearProgress()
	if r.json {
		text = object.Line()
	}
	if text == "" {
		return nil
	}
	_, err := os.Stdout.WriteString(text)
	return err
}

// summary prints the result of work that was done for its effect: with --json
// the object on stdout, else the words on stderr.
func (r *reporter) summary(message string, object render.Object) error {
	if !r.json {
		r.say(message, "")
	}
	return r.result("", object)
}

func (r *reporter) say(message, hint string) {
	r.event(render.Object{"type": "notice"}, render.Lines(message), hint)
}

func (r *reporter) notice(notice *parcaiv1.Notice) { r.say(notice.GetMessage(), notice.GetHint()) }

func (r *reporter) notices(notices []*parcaiv1.Notice) {
	for _, notice := range notices {
		r.notice(notice)
	}
}

func (r *reporter) fail(err error, status int) {
	r.event(render.Object{"type": "error", "code": status}, termsafe.Line(err.Error()), problem.HintOf(err))
}

func (r *reporter) event(event render.Object, message, hint string) {
	if r.reword != nil {
		hint = r.reword(hint)
	}
	if r.json {
		event["message"], event["hint"] = message, hint
		r.write(event.Line())
		return
	}
	text := "parcaictl: " + message + "\n"
	if hint != "" {
		text += "hint: " + termsafe.Line(hint) + "\n"
	}
	r.write(text)
}

// write puts whole lines on stderr.
func (r *reporter) write(lines string) {
	r.clearProgress()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writeLocked(lines)
}

func (r *reporter) writeLocked(text string) {
	if r.midLine.Swap(false) {
		text = "\n" + text
	}
	if r.raw.Active() && stderrIsTerminal() {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	_, _ = os.Stderr.WriteString(text)
}

func (r *reporter) progress(progress *parcaiv1.Progress) {
	if r.json || !stderrIsTerminal() || !console.Foreground(syscall.Stderr) || os.Getenv("TERM") == "dumb" {
		return
	}
	_, columns := console.Size()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writeLocked(eraseLine + render.Progress(progress, columns))
	r.progressShown = true
}

func (r *reporter) clearProgress() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.progressShown {
		_, _ = os.Stderr.WriteString(eraseLine)
		r.progressShown = false
	}
}
