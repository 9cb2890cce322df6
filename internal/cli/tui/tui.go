// Package tui is the full screen of `parcaictl review`. parcaid links it, so that no start of parcaictl pays for its libraries.
//
// The model does no I/O. It returns commands, which call the daemon and come back as messages.
package tui

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"

	tea "charm.land/bubbletea/v2"
	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// Run shows the session that parcaictl has encoded in the one argument, until the user leaves.
func Run(ctx context.Context, args []string) error {
	target, err := decodeTarget(args)
	if err != nil {
		return problem.New("this is started by parcaictl: %w", err).Hint("run `parcaictl review`")
	}
	// The user may stop the daemon on purpose while this is open.
	connected, err := client.Connect(ctx, client.Options{NoStart: true})
	if err != nil {
		return err
	}
	defer connected.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	d := &daemon{ctx: ctx, api: connected.API(), target: target}
	m := newModel(d)
	program := tea.NewProgram(m)
	d.send = program.Send
	go d.follow(d.subscribe)
	go d.follow(d.watch)
	_, err = program.Run()
	for _, line := range m.log {
		fmt.Fprintln(os.Stderr, "parcaictl:", line)
	}
	return err
}

func decodeTarget(args []string) (*parcaiv1.Target, error) {
	if len(args) != 1 {
		return nil, errors.New("it takes one argument")
	}
	encoded, err := base64.StdEncoding.DecodeString(args[0])
	if err != nil {
		return nil, err
	}
	target := &parcaiv1.Target{}
	return target, proto.Unmarshal(encoded, target)
}
