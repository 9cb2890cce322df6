package remote

import (
	"net"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// NameServer says that every name is 127.0.0.1, and echoes any other datagram.
type NameServer struct {
	Address   string
	Datagrams atomic.Int64
}

// ServeNames starts one.
func ServeNames(t testing.TB) *NameServer {
	socket, err := net.ListenPacket("udp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { socket.Close() })
	s := &NameServer{Address: socket.LocalAddr().String()}
	go func() {
		buffer := make([]byte, 1500)
		for {
			n, sender, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			s.Datagrams.Add(1)
			_, _ = socket.WriteTo(answer(buffer[:n]), sender)
		}
	}()
	return s
}

func answer(datagram []byte) []byte {
	var message dnsmessage.Message
	if message.Unpack(datagram) != nil || len(message.Questions) != 1 {
		return datagram
	}
	message.Response, message.Authoritative = true, true
	message.Answers = []dnsmessage.Resource{{
		Header: dnsmessage.ResourceHeader{Name: message.Questions[0].Name, Class: dnsmessage.ClassINET},
		Body:   &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
	}}
	packed, _ := message.Pack()
	return packed
}
