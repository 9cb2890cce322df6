package push

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	lengthSize = 4
	maxPacket  = 65520
	// Flush ends a list of packets.
	Flush = "0000"
)

// ErrNoPacket says that a stream holds something else than git's packets.
var ErrNoPacket = errors.New("this is not git's protocol")

// Packet is one pkt-line, with its length.
type Packet []byte

// ReadPacket takes exactly one packet from a stream.
func ReadPacket(stream io.Reader) (Packet, error) {
	packet := make(Packet, lengthSize)
	if _, err := io.ReadFull(stream, packet); err != nil {
		return nil, err
	}
	size, err := strconv.ParseUint(string(packet), 16, 16)
	if err != nil || size > maxPacket {
		return nil, ErrNoPacket
	}
	packet = append(packet, make([]byte, max(size, lengthSize)-lengthSize)...)
	_, err = io.ReadFull(stream, packet[lengthSize:])
	return packet, err
}

// IsFlush reports the packet that ends a list.
func (p Packet) IsFlush() bool { return string(p) == Flush }

// Text is the packet's line, without its end.
func (p Packet) Text() string { return strings.TrimSuffix(string(p[lengthSize:]), "\n") }

func appendPacket(to []byte, text string) []byte {
	return fmt.Appendf(to, "%04x%s", len(text)+lengthSize, text)
}

// Rejection is the answer of a remote that turns every update down, or nil if git would not read one.
// remark is shown first, as the remote's.
func (r Request) Rejection(reason, remark string) (answer []byte) {
	has := func(capability string) bool { return slices.Contains(r.capabilities, capability) }
	if !has("side-band-64k") || !has("report-status") && !has("report-status-v2") {
		return nil
	}
	const data, remarks = "\x01", "\x02"
	for piece := range slices.Chunk([]byte(remark), maxPacket/2) {
		answer = appendPacket(answer, remarks+string(piece))
	}
	report := appendPacket(nil, "unpack ok\n")
	for _, u := range r.Updates {
		report = appendPacket(report, "ng "+u.Ref+" "+reason+"\n")
	}
	for piece := range slices.Chunk(append(report, Flush...), maxPacket/2) {
		answer = appendPacket(answer, data+string(piece))
	}
	return append(answer, Flush...)
}
