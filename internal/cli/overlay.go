package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// overlay shows prompts over an agent that has the terminal.
type overlay struct {
	// screen is guarded by the job's outputHold, and does not change while that holds.
	screen console.Screen
	// input is the agent's: the keys, and the terminal's replies that came during a prompt.
	input   *io.PipeReader
	feed    *io.PipeWriter
	replies chan []byte
	// closed tells of each prompt's end, and whether the agent has to draw its screen again.
	closed chan bool
}

// newOverlay returns nil unless the job is an agent on a terminal that can be asked.
func newOverlay(j *job) *overlay {
	if !j.start.GetAgent() || j.asker == nil || j.raw == nil || !j.stdio.stdoutTerminal || os.Getenv("TERM") == "dumb" {
		return nil
	}
	const backlog = 64
	o := &overlay{replies: make(chan []byte, backlog), closed: make(chan bool, backlog)}
	o.input, o.feed = io.Pipe()
	j.stdout.screen = &o.screen
	return o
}

// relay begins to feed the agent's input, for the rest of the process's life.
func (o *overlay) relay(keys io.Reader) {
	go func() {
		_, err := io.Copy(o.feed, keys)
		o.feed.CloseWithError(err)
	}()
	go func() {
		for reply := range o.replies {
			_, _ = o.feed.Write(reply) // it fails once the terminal is gone
		}
	}()
}

// askOver covers the agent's screen with one prompt, and gives it back. Nothing is said afterwards, since
// that would land in the agent's drawing.
func (j *job) askOver(ctx context.Context, prompt *parcaiv1.Prompt) *parcaiv1.Answer {
	// In the background the prompt waits, for a watcher or for the terminal.
	for !j.raw.Active() || !console.Foreground(int(j.asker.TTY.Fd())) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(console.BackgroundPoll):
		}
	}
	o := j.overlay
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	j.refuse.Store(&refuse)
	j.outputHold.begin(refuse, maxHeldOverAgent)
	j.keys.Pause(true)
	rows, columns := console.Size()
	_, _ = j.asker.TTY.WriteString(o.screen.Cover()) // a terminal that is gone fails the question too

	reply, err := j.asker.Overlay(ctx, console.Question{
		Text: func(columns int) string {
			return render.PromptHeading(prompt) + "\n" + render.Prompt(prompt) + render.Command(prompt.GetCommand(), columns)
		},
		Ask: termsafe.Line(prompt.GetQuestion()), Scope: termsafe.Line(prompt.GetRemember()), Always: termsafe.Line(prompt.GetAlways()),
	}, func(input []byte) { offer(o.replies, input) })

	newRows, newColumns := console.Size()
	back, whole := o.screen.Uncover(newRows != rows || newColumns != columns)
	if !errors.Is(err, console.ErrBackground) {
		_, _ = j.asker.TTY.WriteString(back)
	}
	j.keys.Pause(false)
	j.outputHold.release()
	j.refuse.Store(nil)
	offer(o.closed, !whole)
	return answerOf(prompt, reply)
}

// covered reports whether a prompt is over the agent.
func (j *job) covered() bool { return j.overlay != nil && j.started.Load() && j.refuse.Load() != nil }

// uncovered never yields without an overlay.
func (j *job) uncovered() <-chan bool {
	if j.overlay == nil {
		return nil
	}
	return j.overlay.closed
}

// uncover answers a prompt over the agent with no, and waits a little for the screen to be given back.
func (j *job) uncover() {
	refuse := j.refuse.Load()
	if j.overlay == nil || refuse == nil {
		return
	}
	(*refuse)(nil)
	for lapsed := time.Now().Add(grace); j.refuse.Load() == refuse && time.Now().Before(lapsed); {
		time.Sleep(10 * time.Millisecond)
	}
}

// resumeSize tells the agent of a size that changed under a prompt. To make it draw its screen again,
// it tells of a narrower one, and returns when to tell the truth.
func (j *job) resumeSize(redraw bool) <-chan time.Time {
	const noticed = 300 * time.Millisecond
	size := terminalSize()
	if !redraw {
		j.sendSize(size)
		return nil
	}
	size.Columns = max(size.GetColumns()-1, 1)
	j.sendSize(size)
	return time.After(noticed)
}
