package mcpserver

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// heartbeat is well under the minute after which clients commonly give up on a call.
const heartbeat = 10 * time.Second

// progress tells a client that asked that its call lives, and what it waits for.
type progress struct {
	news chan string
	// stop returns once nothing more will be sent, so nothing follows the result.
	stop func()
}

func reportProgress(ctx context.Context, request *mcp.CallToolRequest) progress {
	token := request.Params.GetProgressToken()
	if token == nil {
		return progress{stop: func() {}}
	}
	news, stopping, stopped := make(chan string, 16), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for count := 1.0; ; count++ {
			update := &mcp.ProgressNotificationParams{ProgressToken: token, Progress: count}
			select {
			case <-stopping:
				return
			case update.Message = <-news:
			case <-time.After(heartbeat):
			}
			if request.Session.NotifyProgress(ctx, update) != nil {
				return
			}
		}
	}()
	return progress{news, func() { close(stopping); <-stopped }}
}

// say never waits: what it drops is in the result too.
func (p progress) say(message string) {
	select {
	case p.news <- message:
	default:
	}
}
