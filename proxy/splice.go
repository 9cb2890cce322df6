package proxy

import (
	"errors"
	"io"
	"net"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/proxy/internal/httpkit"
)

const spliceSize = 16 << 20

// pump copies src to dst until src ends. Only bulk is spliced: a splice holds a
// large pipe while it waits, and the kernel rations those per user.
func pump(dst, src net.Conn) (err error) {
	defer parallel.Contain(&err)
	chunk := httpkit.Chunks{}.Get()
	defer httpkit.Chunks{}.Put(chunk)
	for {
		n, err := src.Read(chunk)
		if n > 0 {
			if _, err := dst.Write(chunk[:n]); err != nil {
				return err
			}
		}
		if n == len(chunk) && err == nil {
			_, err = io.CopyN(dst, src, spliceSize)
		}
		if err != nil {
			return err
		}
	}
}

// passEnd tells dst how src's stream ended: an end as an end, a break as a
// break. If it was dst that broke, what it had sent is left to arrive.
func passEnd(dst, src net.Conn, err error) {
	_, ofSocket := errors.AsType[*net.OpError](err)
	if errors.Is(err, io.EOF) {
		_ = closeWrite(dst)
	} else if _, gone := socketOf(src).Write(nil); gone != nil || !ofSocket {
		reset(dst)
	}
}

// socketOf returns the connection beneath any TLS.
func socketOf(conn net.Conn) net.Conn {
	if wrapped, ok := conn.(interface{ NetConn() net.Conn }); ok {
		return wrapped.NetConn()
	}
	return conn
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// reset closes a connection so that its peer sees an error, not a complete stream.
func reset(conn net.Conn) {
	conn = socketOf(conn)
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	conn.Close()
}
