package console

import (
	"context"
	"fmt"
)

// Reply is how far a person's yes goes.
type Reply int

// The replies.
const (
	No Reply = iota
	Once
	ForSession
	Always
)

// Approve shows text and asks a question whose default is no. It offers to
// remember a yes if scope says what that would cover, and to keep it for good if always does.
// Keys typed beforehand are dropped, and once ctx has ended it returns no and reads nothing more.
func (a *Asker) Approve(ctx context.Context, text, question, scope, always string) (Reply, error) {
	fd := int(a.TTY.Fd())
	if !Foreground(fd) {
		return No, ErrBackground
	}
	if err := flushInput(fd); err != nil {
		return No, err
	}
	keys, err := NewKeys(fd)
	if err != nil {
		return No, err
	}
	defer keys.Close()
	defer context.AfterFunc(ctx, keys.Close)()

	choices, legend, options := offer(scope, always)
	fmt.Fprint(a.TTY, text, legend)
	choice := choose(keys, a.TTY, question+options, choices)
	if ctx.Err() != nil {
		if Foreground(fd) {
			_ = flushInput(fd) // half an answer is not for the next reader
		}
		return No, nil
	}
	return replyOf(choice, always), nil
}

// offer returns the answers to an approval, the lines that explain them, and what follows the question.
func offer(scope, always string) (choices []string, legend, options string) {
	choices, options = []string{"no", "yes"}, " [y/"
	if scope != "" {
		legend += "y: once; a: " + scope + ", for the rest of the session; n: no\n"
		choices, options = append(choices, "a"), options+"a/"
	}
	if always != "" {
		legend += "always: " + always + "\n"
		options += "always/"
	}
	if scope != "" || always != "" {
		choices = append(choices, "always")
	}
	return choices, legend, options + "N]"
}

func replyOf(choice, always string) Reply {
	if choice == "always" && always != "" {
		return Always
	}
	return map[string]Reply{"yes": Once, "a": ForSession, "always": ForSession}[choice]
}
