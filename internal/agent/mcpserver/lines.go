package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/parcai/parcai/internal/problem"
)

// lastCall is how long requests may still take once the input has ended.
const lastCall = 2 * time.Second

// lines stands between the client and the SDK, which would end at the first bad
// line, and drop the replies that are due when the input ends.
type lines struct {
	mu  sync.Mutex // guards out
	out io.Writer
	// due counts the lines that await a reply.
	due     atomic.Int64
	replied chan struct{}
}

func newTransport(in io.Reader, out io.Writer) mcp.Transport {
	l := &lines{out: out, replied: make(chan struct{}, 1)}
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(l.forward(in, writer)) }()
	return &mcp.IOTransport{Reader: reader, Writer: l}
}

func (l *lines) forward(in io.Reader, to io.Writer) error {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, mcp.DefaultMaxLineLength)
	for scanner.Scan() {
		line := bytes.TrimSpace(scanner.Bytes())
		if len(line) == 0 {
			continue
		}
		calls, fault := inspect(line)
		if calls || fault != "" {
			l.due.Add(1)
		}
		var err error
		if fault != "" {
			_, err = fmt.Fprintf(l, `{"jsonrpc":"2.0","id":null,"error":%s}`+"\n", fault)
		} else {
			_, err = fmt.Fprintf(to, "%s\n", line)
		}
		if err != nil {
			return err
		}
	}
	l.awaitReplies()
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return problem.New("the client sent a message of more than %d MiB", mcp.DefaultMaxLineLength>>20).
			Hint("start the server again, and pass long text in a file")
	}
	return scanner.Err()
}

func (l *lines) awaitReplies() {
	for deadline := time.After(lastCall); l.due.Load() > 0; {
		select {
		case <-l.replied:
		case <-deadline:
			return
		}
	}
}

// inspect says whether a line awaits a reply, or gives the error to answer it with.
func inspect(line []byte) (calls bool, fault string) {
	if !json.Valid(line) {
		return false, `{"code":-32700,"message":"the line is not JSON"}`
	}
	var batch []json.RawMessage
	if json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		batch = []json.RawMessage{line}
	}
	for _, raw := range batch {
		message, err := jsonrpc.DecodeMessage(raw)
		if err != nil {
			return false, `{"code":-32600,"message":"the line is not a JSON-RPC 2.0 message"}`
		}
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			calls = true
		}
	}
	return calls, ""
}

// Write takes one whole message.
func (l *lines) Write(line []byte) (int, error) {
	var message struct{ Method string }
	_ = json.Unmarshal(line, &message) // A batch holds replies.
	l.mu.Lock()
	defer l.mu.Unlock()
	n, err := l.out.Write(line)
	if message.Method == "" {
		l.due.Add(-1)
		select {
		case l.replied <- struct{}{}:
		default:
		}
	}
	return n, err
}

func (*lines) Close() error { return nil }
