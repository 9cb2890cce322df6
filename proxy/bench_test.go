package proxy

import (
	"io"
	"net"
	"testing"
)

// eachWay runs a benchmark without the proxy, through a CONNECT, and redirected.
func eachWay(b *testing.B, server net.Listener, run func(*testing.B, func() *net.TCPConn)) {
	r := newRig(b, Config{Allow: lists("f", "a.test"), Record: func(Decision) {}})
	b.Run("direct", func(b *testing.B) { run(b, func() *net.TCPConn { return dialTo(b, server) }) })
	b.Run("redirected", func(b *testing.B) {
		run(b, func() *net.TCPConn { return r.redirected("a.test", portNumber(server)) })
	})
	b.Run("connect", func(b *testing.B) {
		run(b, func() *net.TCPConn {
			conn := dialTo(b, r.listeners.Proxy)
			send(conn, "CONNECT "+at("a.test", server)+" HTTP/1.1\r\n\r\n")
			next(conn, len(established))
			return conn
		})
	})
}

func BenchmarkDownload(b *testing.B) {
	block := make([]byte, 1<<20)
	server := serveTCP(b, func(conn net.Conn) {
		for err := error(nil); err == nil; {
			_, err = conn.Write(block)
		}
	})
	eachWay(b, server, func(b *testing.B, open func() *net.TCPConn) {
		conn, into := open(), make([]byte, len(block))
		b.SetBytes(int64(len(into)))
		for b.Loop() {
			must(io.ReadFull(conn, into))
		}
	})
}

func BenchmarkNewConnection(b *testing.B) {
	hello := greeting("a.test", 1<<14)
	server := serveTCP(b, func(conn net.Conn) { send(conn, next(conn, len(hello))) })
	eachWay(b, server, func(b *testing.B, open func() *net.TCPConn) {
		b.ReportAllocs()
		for b.Loop() {
			conn := open()
			send(conn, hello)
			if next(conn, len(hello)) != hello {
				b.Fatal("the greeting did not come back")
			}
			conn.Close()
		}
	})
}
