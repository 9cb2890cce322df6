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

	choices, options := []string{"no", "yes"}, " [y/"
	replies := map[string]Reply{"yes": Once, "a": ForSession, "always": ForSession}
	if scope != "" {
		text += "y: once; a: " + scope + ", for the rest of the session; n: no\n"
		choices, options = append(choices, "a"), options+"a/"
	}
	if always != "" {
		text += "always: " + always + "\n"
		options, replies["always"] = options+"always/", Always
	}
	if scope != "" || always != "" {
		choices = append(choices, "always")
	}
	fmt.Fprint(a.TTY, text)
	choice := choose(keys, a.TTY, question+options+"N]", choices)
	if ctx.Err() != nil {
		if Foreground(fd) {
			_ = flushInput(fd) // half an answer is not for the next reader
		}
		return No, nil
	}
	return replies[choice], nil
}
