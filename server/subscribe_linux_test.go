package server

import (
	"testing"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/testkit"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func TestASubscriberHearsWhenStagedChangesMove(t *testing.T) {
	_, connection := serveWithTrap(t, &trap{})
	target := &parcaiv1.Target{Cwd: []byte(testkit.TempDir(t))}
	stream, err := connection.API().Subscribe(t.Context(), &parcaiv1.SubscribeRequest{Target: target})
	must(t, err)
	await := func(count uint64) {
		t.Helper()
		for {
			event, err := stream.Recv()
			must(t, err)
			if staged := event.GetStaged(); staged != nil && staged.GetCount() == count {
				return
			}
		}
	}
	await(0)
	_, err = connection.Exec(t.Context(), &parcaiv1.ExecStart{Target: target, Script: []byte(": >a; : >b"), Shell: []byte("/bin/sh")}, client.Streams{})
	must(t, err)
	await(2)
	_, err = connection.API().Discard(t.Context(), &parcaiv1.DiscardRequest{Target: target, Paths: [][]byte{[]byte("a")}})
	must(t, err)
	await(1)
}
