package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const reconnectInterval = 250 * time.Millisecond

func (a *app) answerCommand(name, short string, yes bool) *cobra.Command {
	answer := &parcaiv1.Answer{Yes: yes}
	command := a.command(name+" [flags] ID", short, 1, func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return misuse(command, "name a prompt by the id that a refusal gives, or that `parcaictl watch --once` lists")
		}
		if err := (&textFlag{value: &answer.Id, utf8: true}).Set(args[0]); err != nil {
			return misuse(command, "%q is no id: %w", args[0], err)
		}
		api, err := a.connect()
		if err != nil {
			return err
		}
		answered, err := api.AnswerPrompt(a.ctx, &parcaiv1.AnswerPromptRequest{Answer: answer})
		if err != nil {
			return err
		}
		_, columns := console.Size()
		text, object := render.Answered(answered.GetPrompt(), answer, columns), render.AnsweredJSON(answered.GetPrompt(), answer)
		object["late"] = answered.GetLate()
		if answered.GetLate() && yes {
			text += "It was refused already, so this yes is for its next try. `parcaictl deny " + answer.GetId() + "` takes it back.\n"
		}
		return a.result(text, object)
	})
	command.ValidArgsFunction = cobra.NoFileCompletions
	if yes {
		command.Flags().BoolVar(&answer.Remember, "remember", false, "let the yes hold for the rest of the session")
		command.Flags().BoolVar(&answer.Always, "always", false, "add the prompt's host to the allowlist in your own file")
	}
	return command
}

func (a *app) watchCommand() *cobra.Command {
	w := &watcher{app: a}
	command := a.command("watch [flags]", "Show the prompts of every project, and answer them", 0,
		func(*cobra.Command, []string) error { return w.run() })
	command.Long = "Show the prompts of every project. While it runs, commands wait for an answer instead of\n" +
		"being refused. On a terminal it asks; otherwise answer with `approve ID` or `deny ID`."
	command.Flags().BoolVar(&w.once, "once", false, "list the prompts that wait, and end")
	return command
}

// watcher follows the daemon's prompts, from one daemon to the next.
type watcher struct {
	*app
	once bool
	// asker is nil when prompts are only printed.
	asker      *console.Asker
	interrupts chan os.Signal

	caughtUp bool
	// waiting is the prompts that are yet to be asked.
	waiting []*parcaiv1.Prompt
	open    *openQuestion
	listed  int
}

type openQuestion struct {
	prompt *parcaiv1.Prompt
	cancel context.CancelFunc
	// answer yields nil if the terminal could not be used.
	answer chan *parcaiv1.Answer
}

func (w *watcher) run() error {
	if !w.json && !w.once && term.IsTerminal(syscall.Stdout) {
		w.asker = console.NewAsker()
	}
	if _, err := w.connect(); err != nil {
		return err
	}
	for {
		err := w.follow()
		// A daemon that refuses the call would refuse it again.
		if w.once || errors.As(err, new(exitStatus)) || errors.As(err, new(*os.PathError)) || (err != nil && !w.caughtUp && !unavailable(err)) {
			return err
		}
		w.say("parcaid has stopped, which refused every prompt; waiting for the next one", "")
		if err := w.reconnect(); err != nil {
			return err
		}
	}
}

// reconnect starts no daemon: the user may have just stopped it.
func (w *watcher) reconnect() (err error) {
	w.client.Close()
	for err = client.ErrNoDaemon; errors.Is(err, client.ErrNoDaemon); {
		time.Sleep(reconnectInterval)
		w.client, err = client.Connect(w.ctx, client.Options{NoStart: true, OnVersionMismatch: w.warnOfVersion})
	}
	return err
}

// follow serves one daemon.
func (w *watcher) follow() error {
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	w.caughtUp, w.waiting = false, nil
	stream, err := w.client.API().Watch(ctx, &parcaiv1.WatchRequest{Once: w.once})
	if err != nil {
		return err
	}
	events, ended := make(chan *parcaiv1.WatchResponse), make(chan error, 1)
	go func() {
		ended <- rpc.Receive(stream, func(event *parcaiv1.WatchResponse) error {
			select {
			case events <- event:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
	}()
	if w.asker != nil {
		w.interrupts = make(chan os.Signal, 1)
		signal.Notify(w.interrupts, syscall.SIGINT)
		defer signal.Stop(w.interrupts)
	}
	defer w.dropQuestion()
	for err == nil {
		select {
		case err := <-ended:
			return err
		case event := <-events:
			err = w.handle(event)
		case answer := <-w.askNext():
			prompt := w.open.prompt
			w.open.cancel()
			w.open = nil
			if answer == nil {
				err = w.list(prompt)
			} else {
				w.send(answer)
			}
		case <-w.interrupts:
			if prompt := w.dropQuestion(); prompt != nil {
				w.send(&parcaiv1.Answer{Id: prompt.GetId()})
			}
			err = signalStatus(syscall.SIGINT)
		}
	}
	return err
}

func (w *watcher) handle(event *parcaiv1.WatchResponse) error {
	switch prompt, closed := event.GetPrompt(), event.GetPromptClosed(); {
	case prompt != nil && w.asker != nil:
		w.waiting = append(w.waiting, prompt)
	case prompt != nil:
		return w.list(prompt)
	case closed != nil:
		w.waiting = slices.DeleteFunc(w.waiting, func(p *parcaiv1.Prompt) bool { return p.GetId() == closed.GetId() })
		if w.open != nil && w.open.prompt.GetId() != closed.GetId() {
			return nil // it would break into another's question
		}
		w.dropQuestion()
		return w.result(render.PromptClosed(closed)+"\n", render.PromptClosedJSON(closed))
	case event.GetCaughtUp() != nil:
		w.caughtUp = true
		switch {
		case w.once && w.listed == 0 && !w.json:
			w.say("no prompt is waiting", "")
		case !w.once && w.open == nil:
			w.say("watching for prompts in every project", "")
		}
	}
	return nil
}

func (w *watcher) list(prompt *parcaiv1.Prompt) error {
	w.listed++
	_, columns := console.Size()
	return w.result(render.Waiting(prompt, columns), render.PromptJSON(prompt))
}

// askNext returns where the open question's answer will come, or nil without one.
func (w *watcher) askNext() <-chan *parcaiv1.Answer {
	if w.open != nil {
		return w.open.answer
	}
	if len(w.waiting) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(w.ctx)
	q := &openQuestion{prompt: w.waiting[0], cancel: cancel, answer: make(chan *parcaiv1.Answer, 1)}
	w.open, w.waiting = q, w.waiting[1:]
	go func() {
		defer close(q.answer)
		if answer, err := approve(ctx, w.asker, "\n"+render.PromptHeading(q.prompt), q.prompt); err == nil {
			q.answer <- answer
		}
	}()
	return q.answer
}

// dropQuestion ends the open question unanswered, and returns its prompt.
func (w *watcher) dropQuestion() *parcaiv1.Prompt {
	q := w.open
	if q == nil {
		return nil
	}
	w.open = nil
	q.cancel()
	<-q.answer
	return q.prompt
}

// send only reports a failure: someone else may have been quicker.
func (w *watcher) send(answer *parcaiv1.Answer) {
	if _, err := w.client.API().AnswerPrompt(w.ctx, &parcaiv1.AnswerPromptRequest{Answer: answer}); err != nil {
		w.fail(err, int(notAllDone))
	}
}
