package proxy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/proxy/internal/httpkit"
)

// badRequest is a request that names no target.
type badRequest struct{ error }

var errCrowded = fmt.Errorf("the sandbox has %d connections open", maxClients)

// explain returns the HTTP status and text for a failure.
func explain(err error) (int, string) {
	status := http.StatusBadGateway
	if refused, ok := errors.AsType[*refusal](err); ok {
		status, err = http.StatusForbidden, problem.New("%w", refused).Hint("%s", refused.Hint)
	} else if _, ok := errors.AsType[badRequest](err); ok {
		status = http.StatusBadRequest
	} else if errors.Is(err, errCrowded) {
		status = http.StatusServiceUnavailable
	}
	return status, httpkit.Explain(err)
}

func respond(w http.ResponseWriter, err error) {
	status, text := explain(err)
	// A request's body may be left half read.
	w.Header().Set("Connection", "close")
	http.Error(w, text, status)
}

// answer gives an HTTP client the failure as its last response.
func (c *client) answer(err error) {
	status, text := explain(err)
	_ = c.SetDeadline(time.Now().Add(patience))
	fmt.Fprintf(c, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, http.StatusText(status), len(text)+1, text)
	// Closing with input unread would reset the connection, and the answer could be lost.
	_ = c.CloseWrite()
	_, _ = io.Copy(io.Discard, c.Conn)
}

// turnAway ends a client's connection, with the reason if it speaks HTTP.
func (c *client) turnAway(err error) {
	if c.speaksHTTP(patience) {
		c.answer(err)
	} else {
		c.Close()
	}
}

func (c *client) speaksHTTP(limit time.Duration) bool {
	if !c.speaksWithin(limit) {
		return false
	}
	var line requestLine
	return c.scanLine(&line, limit) == nil && line.state == isRequest
}
