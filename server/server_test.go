package server

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"go.uber.org/zap"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func TestOnlyTheOwnerGetsIn(t *testing.T) {
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := net.Dial("unix", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for uid, admitted := range map[int]bool{os.Geteuid(): true, os.Geteuid() + 1: false} {
		if _, _, err := (ownerOnly{uid: uid, log: zap.NewNop()}).ServerHandshake(conn); (err == nil) != admitted {
			t.Errorf("a daemon of uid %d: %v", uid, err)
		}
	}
}

func TestUnknownRequestsAreRefused(t *testing.T) {
	withFlags := func(flags *parcaiv1.Flags) any {
		return &parcaiv1.ExecRequest{Message: &parcaiv1.ExecRequest_Start{Start: &parcaiv1.ExecStart{Flags: flags}}}
	}
	newer := &parcaiv1.Flags{}
	newer.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 1))
	if refuseUnknown(withFlags(newer)) == nil || refuseUnknown(withFlags(&parcaiv1.Flags{Mode: 99})) == nil {
		t.Error("an unknown field or value was let through")
	}
	if err := refuseUnknown(withFlags(&parcaiv1.Flags{Mode: parcaiv1.Mode_MODE_APPLY, Deny: [][]byte{{1}}})); err != nil {
		t.Error(err)
	}
}

func TestErrorsBecomeOneSafeLine(t *testing.T) {
	err := problem.New("cannot: %w", errors.Join(errors.New("a\nb\xff"), errors.New("c"))).Hint("do \x1b[2J")
	words := statusOf(err).Details()[0].(*parcaiv1.Problem)
	if words.GetMessage() != `cannot: a\nb\xff; c` || words.GetHint() != `do \x1b[2J` {
		t.Errorf("got %q, %q", words.GetMessage(), words.GetHint())
	}
}

type input struct {
	bytes.Buffer
	closed bool
}

func (i *input) Close() error { i.closed = true; return nil }

func TestInputArrivesWholeAndIsAcknowledged(t *testing.T) {
	queue, want := newInputQueue(), bytes.Repeat([]byte("0123456789"), stdinWindow)
	go func() {
		_, _ = chunkWriter(func(chunk []byte) error { queue.push(chunk); return nil }).Write(want)
		queue.end()
	}()
	var got input
	acknowledged := 0
	queue.feed(&got, func(consumed int) { acknowledged += consumed })
	if !bytes.Equal(got.Bytes(), want) || acknowledged != len(want) || !got.closed {
		t.Errorf("%d of %d bytes, %d acknowledged, closed: %v", got.Len(), len(want), acknowledged, got.closed)
	}
}

func TestAbandonedInputDoesNotEnd(t *testing.T) {
	queue := newInputQueue()
	queue.push([]byte("half"))
	queue.abandon()
	var got input
	if queue.feed(&got, func(int) {}); got.closed {
		t.Error("the command was told that its input is complete")
	}
}

func TestTailKeepsTheEnd(t *testing.T) {
	var kept tail
	var all bytes.Buffer
	for i := range 5000 {
		fmt.Fprintln(&kept, i)
		fmt.Fprintln(&all, i)
	}
	if !bytes.Equal(kept.kept, all.Bytes()[all.Len()-tailSize:]) {
		t.Errorf("kept %q", kept.kept)
	}
}
