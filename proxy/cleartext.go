package proxy

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"net/url"
)

// screenRequest checks the Host of one HTTP request inside a tunnel, and passes
// the request on byte for byte.
func (p *Proxy) screenRequest(c *client, server net.Conn, t target) error {
	peek := &peeker{client: c, seen: len(c.unread) - len(bytes.TrimLeft(c.unread, "\r\n"))}
	reader := bufio.NewReader(peek)
	lift := c.within(headTimeout)
	request, err := http.ReadRequest(reader)
	lift()
	if err != nil {
		return t.refuse("its HTTP request cannot be read", "send a well-formed header of at most 64 KiB")
	}
	if refused := p.rules.judgeClaim(t, "Host header", hostOf(request)); refused != nil {
		return refused
	}
	if request.ContentLength < 0 {
		peek.spill = server
		if _, err := io.Copy(io.Discard, request.Body); err != nil {
			return err
		}
		return c.pass(server, peek.seen-reader.Buffered())
	}
	head := peek.seen - reader.Buffered()
	arrived := min(request.ContentLength, int64(len(c.unread)-head))
	if err := c.pass(server, head+int(arrived)); err != nil || arrived == request.ContentLength {
		return err
	}
	_, err = io.CopyN(server, c.Conn, request.ContentLength-arrived)
	return err
}

func hostOf(request *http.Request) string {
	return (&url.URL{Host: request.Host}).Hostname()
}
