package wire

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
)

type message struct {
	Text    string
	Repeats int
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, handle func(*Call[message, message])) (*Client[message, message], *Conn) {
	near, file, err := Pair()
	check(t, err)
	defer file.Close()
	fd, err := syscall.Dup(int(file.Fd()))
	check(t, err)
	far, err := Adopt(fd)
	check(t, err)
	go Serve(far, handle)
	client := NewClient[message, message](near)
	t.Cleanup(func() {
		client.Close()
		far.Close()
	})
	return client, far
}

func echo(c *Call[message, message]) {
	defer CloseAll(c.FDs)
	for range c.Request.Repeats {
		_ = c.Progress(message{Text: "more"})
	}
	_ = c.Finish(c.Request, c.FDs...)
}

func TestBytesAndDescriptorsArrive(t *testing.T) {
	client, _ := connect(t, echo)
	r, w, err := os.Pipe()
	check(t, err)
	defer r.Close()
	defer w.Close()
	sent := message{Text: strings.Repeat("\xff\x00", 1<<20)}
	_, replies, err := client.Stream(sent, int(w.Fd()))
	check(t, err)
	reply := <-replies
	defer CloseAll(reply.FDs)
	if reply.Body != sent || len(reply.FDs) != 1 {
		t.Fatalf("got %d bytes and %v", len(reply.Body.Text), reply.FDs)
	}
	_, err = syscall.Write(reply.FDs[0], []byte("x"))
	check(t, err)
	_, err = r.Read(make([]byte, 1))
	check(t, err)
}

// The first message also carries gob's description of its type.
func TestOversizeMessageSparesTheConnection(t *testing.T) {
	client, _ := connect(t, echo)
	for range 2 {
		if _, err := client.Call(message{Text: strings.Repeat("x", maxMessage)}); !errors.Is(err, ErrTooLarge) {
			t.Fatalf("got %v", err)
		}
		if reply, err := client.Call(message{Text: "small"}); err != nil || reply.Body.Text != "small" {
			t.Fatalf("got %v, %v", reply, err)
		}
	}
}

func TestSlowReaderHoldsUpNobodyAndGetsTheLastReply(t *testing.T) {
	finished := make(chan bool, 2)
	client, _ := connect(t, func(c *Call[message, message]) {
		echo(c)
		finished <- true
	})
	_, replies, err := client.Stream(message{Text: "last", Repeats: 10 * backlog})
	check(t, err)
	<-finished
	_, err = client.Call(message{})
	check(t, err)
	var last string
	for reply := range replies {
		last = reply.Body.Text
	}
	if last != "last" {
		t.Errorf("got %q", last)
	}
}

func TestCallsEndWithThePeer(t *testing.T) {
	client, far := connect(t, func(c *Call[message, message]) { c.conn.Close() })
	defer far.Close()
	for range 2 {
		if _, err := client.Call(message{}); !errors.Is(err, ErrClosed) {
			t.Errorf("got %v", err)
		}
	}
	<-client.Done()
}
