package proxy

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"net/textproto"
	"net/url"
)

// screenRequest checks the Host of one HTTP request inside a tunnel, and passes
// the request on byte for byte.
func (p *Proxy) screenRequest(c *client, server net.Conn, t target) error {
	start := len(c.unread) - len(bytes.TrimLeft(c.unread, "\r\n"))
	peek := &peeker{client: c, seen: start}
	reader := bufio.NewReader(peek)
	lift := c.within(headTimeout)
	request, err := http.ReadRequest(reader)
	lift()
	if err != nil {
		if peek.seen >= maxHead {
			err = errLongHead // The parser may have stumbled over the cut line first.
		}
		return t.refuseRequest(err)
	}
	head := peek.seen - reader.Buffered()
	for _, claimed := range hostsOf(request, c.unread[start:head]) {
		if refused := p.judgeClaim(c, t, "Host header", withoutPort(claimed)); refused != nil {
			return refused
		}
	}
	if request.ContentLength < 0 {
		peek.spill = server
		if _, err := io.Copy(io.Discard, request.Body); err != nil {
			return err
		}
		return c.pass(server, peek.seen-reader.Buffered())
	}
	arrived := min(request.ContentLength, int64(len(c.unread)-head))
	if err := c.pass(server, head+int(arrived)); err != nil || arrived == request.ContentLength {
		return err
	}
	_, err = io.CopyN(server, c.Conn, request.ContentLength-arrived)
	return err
}

func (t target) refuseRequest(cause error) *refusal {
	return t.refuse(unreadable("HTTP request", cause), "send a well-formed header of at most 64 KiB")
}

// hostsOf returns every host that a request names. Beside a whole URL, net/http
// drops the Host header, but a server may go by it.
func hostsOf(request *http.Request, head []byte) []string {
	if request.URL.Host == "" {
		return []string{request.Host}
	}
	_, fields, _ := bytes.Cut(head, []byte("\n"))
	header, _ := textproto.NewReader(bufio.NewReader(bytes.NewReader(fields))).ReadMIMEHeader()
	return append(header["Host"], request.Host)
}

func withoutPort(authority string) string { return (&url.URL{Host: authority}).Hostname() }
