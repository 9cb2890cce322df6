package cli

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// These bound the output that waits for a question to be answered. An agent keeps drawing its spinner.
const (
	maxHeldOutput    = 8 << 20
	maxHeldOverAgent = 64 << 20
)

var errFlooded = errors.New("the command printed too much while the question was open")

func approve(ctx context.Context, asker *console.Asker, heading string, prompt *parcaiv1.Prompt) (*parcaiv1.Answer, error) {
	_, columns := console.Size()
	text := heading + render.Prompt(prompt) + render.Command(prompt.GetCommand(), columns)
	reply, err := asker.Approve(ctx, text, termsafe.Line(prompt.GetQuestion()), termsafe.Line(prompt.GetRemember()), termsafe.Line(prompt.GetAlways()))
	return answerOf(prompt, reply), err
}

func answerOf(prompt *parcaiv1.Prompt, reply console.Reply) *parcaiv1.Answer {
	return &parcaiv1.Answer{Id: prompt.GetId(), Yes: reply != console.No, Remember: reply == console.ForSession, Always: reply == console.Always}
}

// ask takes the terminal from the command for one question.
func (j *job) ask(ctx context.Context, prompt *parcaiv1.Prompt) *parcaiv1.Answer {
	// A script whose stderr is not read goes on without trust.
	if j.asker == nil || prompt.GetKind() == parcaiv1.PromptKind_PROMPT_KIND_TRUST && !j.stdio.stderrTerminal {
		return nil
	}
	if j.overlay != nil && j.started.Load() {
		return j.askOver(ctx, prompt)
	}
	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	// Without trust the command would still run, so there Ctrl-C keeps its meaning.
	if prompt.GetKind() != parcaiv1.PromptKind_PROMPT_KIND_TRUST {
		j.refuse.Store(&refuse)
		defer j.refuse.Store(nil)
	}
	j.outputHold.begin(refuse, maxHeldOutput)
	defer j.outputHold.release()
	if j.keys != nil {
		j.keys.Pause(true)
		defer j.keys.Pause(false)
	}
	if j.raw != nil {
		defer j.raw.Lend()()
	}
	j.write("")
	heading := ""
	if j.started.Load() {
		heading = plainText + "\n"
	}
	answer, err := approve(ctx, j.asker, heading, prompt)
	var closed *client.PromptClosedError
	switch cause := context.Cause(ctx); {
	case errors.As(cause, &closed):
		j.say(render.PromptClosed(closed.Closed), "")
	case err != nil, errors.Is(cause, errFlooded):
		j.say("the answer is no: "+errors.Join(err, cause).Error(), "")
	}
	return answer
}

// plainText undoes the colours, hidden text and character set that a command may have left on.
const plainText = "\x18\x1b[0m\x1b(B\x0f"

// outputHold keeps a command's output off the terminal during a question, which it
// could otherwise overwrite.
type outputHold struct {
	mu sync.Mutex
	// refuse ends the open question. It is nil while there is none.
	refuse context.CancelCauseFunc
	held   []func()
	room   int
}

func (h *outputHold) begin(refuse context.CancelCauseFunc, room int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.refuse, h.room = refuse, room
}

func (h *outputHold) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, show := range h.held {
		show()
	}
	h.refuse, h.held = nil, nil
}

func (h *outputHold) write(to *output, data []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refuse == nil {
		return to.write(data)
	}
	data = bytes.Clone(data)
	h.keep(len(data), func() { _, _ = to.write(data) }) // a terminal that is gone fails the next write too
	return len(data), nil
}

func (h *outputHold) keep(size int, show func()) {
	const overhead = 64
	h.held, h.room = append(h.held, show), h.room-size-overhead
	if h.room < 0 {
		h.refuse(errFlooded)
	}
}

// tell shows a notice, but not over a question: a command has a say in its words.
func (j *job) tell(notice *parcaiv1.Notice) {
	h := &j.outputHold
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refuse == nil {
		j.notice(notice)
		return
	}
	h.keep(len(notice.GetMessage()), func() { j.notice(notice) })
}
