package console

import (
	"context"
	"fmt"
)

// Approve shows text and asks a question whose default is no. It offers to
// remember a yes if scope says what that would cover. Keys typed beforehand are
// dropped, and once ctx has ended it returns no and reads nothing more.
func (a *Asker) Approve(ctx context.Context, text, question, scope string) (yes, remember bool, err error) {
	fd := int(a.TTY.Fd())
	if !Foreground(fd) {
		return false, false, ErrBackground
	}
	if err := flushInput(fd); err != nil {
		return false, false, err
	}
	keys, err := NewKeys(fd)
	if err != nil {
		return false, false, err
	}
	defer keys.Close()
	defer context.AfterFunc(ctx, keys.Close)()

	choices, options := []string{"no", "yes"}, " [y/N]"
	if scope != "" {
		text += "y: once; a: " + scope + ", for the rest of the session; n: no\n"
		choices, options = append(choices, "always"), " [y/a/N]"
	}
	fmt.Fprint(a.TTY, text)
	choice := choose(keys, a.TTY, question+options, choices)
	if ctx.Err() != nil {
		if Foreground(fd) {
			_ = flushInput(fd) // half an answer is not for the next reader
		}
		return false, false, nil
	}
	return choice != "no", choice == "always", nil
}
