package doctor

import (
	"bufio"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/textproto"
	"strconv"
	"sync/atomic"
	"time"
)

const loopback = "127.0.0.1"

// service is an HTTP server on the host's loopback. Only by reaching it can a probe learn its token.
type service struct {
	net.Listener
	port, token string
	// authorization is that of the last request.
	authorization atomic.Pointer[string]
}

// serve speaks TLS if secure is set.
func serve(secure *tls.Config) (*service, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	s := &service{Listener: listener, port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), token: rand.Text()}
	go func() {
		for {
			conn, err := s.Accept()
			if err != nil {
				return
			}
			go s.reply(conn)
		}
	}()
	return s, nil
}

func (s *service) reply(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(probePatience))
	// Closing with the request unread would reset the connection.
	request := textproto.NewReader(bufio.NewReader(io.LimitReader(conn, maxReply)))
	_, _ = request.ReadLine()
	header, _ := request.ReadMIMEHeader()
	s.authorization.Store(new(header.Get("Authorization")))
	fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(s.token), s.token)
}
