package proxy

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/parallel"
)

const (
	// Stand-in addresses run from 198.18.1.1 to near the end of 198.18.0.0/15.
	firstStandIn = 198<<24 | 18<<16 | 1<<8 | 1
	standIns     = 1<<17 - 512
	// maxNames is far below standIns, so an address rests long before it means another name.
	maxNames  = 1 << 14
	answerTTL = 60 // seconds
	maxQuery  = 4096
)

// nameTable is a DNS server that asks no one, so that a query carries nothing
// out. Every name gets a stand-in address, and is judged when that is dialed.
type nameTable struct {
	mu        sync.Mutex
	addresses map[string]netip.Addr
	names     map[string]string // by the address, as a normalised host
	issued    int
}

func standIn(serial int) netip.Addr {
	var addr [4]byte
	binary.BigEndian.PutUint32(addr[:], firstStandIn+uint32(serial%standIns))
	return netip.AddrFrom4(addr)
}

// addressOf returns a name's stand-in. A full table forgets its oldest name.
func (t *nameTable) addressOf(name string) netip.Addr {
	t.mu.Lock()
	defer t.mu.Unlock()
	if addr, ok := t.addresses[name]; ok {
		return addr
	}
	if t.issued == 0 {
		t.addresses, t.names = map[string]netip.Addr{}, map[string]string{}
	}
	if t.issued >= maxNames {
		oldest := standIn(t.issued - maxNames).String()
		delete(t.addresses, t.names[oldest])
		delete(t.names, oldest)
	}
	addr := standIn(t.issued)
	t.issued++
	t.addresses[name], t.names[addr.String()] = addr, name
	return addr
}

// nameOf returns the name that a normalised host stands in for, or else the host.
func (t *nameTable) nameOf(host string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return cmp.Or(t.names[host], host)
}

// answer returns the reply to a query, or nil if it deserves none.
func (t *nameTable) answer(query []byte) []byte {
	defer parallel.Contain(nil) // One goroutine answers every packet.
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: header.ID, OpCode: header.OpCode, RecursionDesired: header.RecursionDesired,
		Response: true, Authoritative: true, RecursionAvailable: true,
	}}
	question, err := parser.Question()
	switch {
	case header.OpCode != 0:
		reply.RCode = dnsmessage.RCodeNotImplemented
	case err != nil:
		reply.RCode = dnsmessage.RCodeFormatError
	default:
		reply.Questions = []dnsmessage.Question{question}
		reply.Answers, reply.RCode = t.records(question)
	}
	packed, err := reply.Pack()
	if err != nil {
		return nil
	}
	return packed
}

func (t *nameTable) records(question dnsmessage.Question) ([]dnsmessage.Resource, dnsmessage.RCode) {
	name, err := hostrule.Normalize(question.Name.String())
	if _, notLiteral := netip.ParseAddr(name); err != nil || notLiteral == nil {
		return nil, dnsmessage.RCodeNameError
	}
	if question.Type != dnsmessage.TypeA || question.Class != dnsmessage.ClassINET {
		return nil, dnsmessage.RCodeSuccess
	}
	addr := loopbacks[0] // the sandbox's own
	if !hostrule.IsLocalName(name) {
		addr = t.addressOf(name)
	}
	return []dnsmessage.Resource{{
		Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: answerTTL},
		Body:   &dnsmessage.AResource{A: addr.As4()},
	}}, dnsmessage.RCodeSuccess
}

func (t *nameTable) servePackets(ctx context.Context, conn net.PacketConn) {
	query := make([]byte, maxQuery)
	for {
		n, from, err := conn.ReadFrom(query)
		if err != nil {
			if !retry(ctx, err) {
				return
			}
		} else if reply := t.answer(query[:n]); reply != nil {
			_, _ = conn.WriteTo(reply, from)
		}
	}
}

func (t *nameTable) serveStream(c *client) {
	query := make([]byte, maxQuery)
	for {
		_ = c.SetDeadline(time.Now().Add(headTimeout))
		var size uint16
		if binary.Read(c, binary.BigEndian, &size) != nil || size > maxQuery {
			return
		}
		if _, err := io.ReadFull(c, query[:size]); err != nil {
			return
		}
		reply := t.answer(query[:size])
		if reply == nil {
			return
		}
		if _, err := c.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}
