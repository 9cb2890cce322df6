package intercept

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
)

// extensionsHeader never reaches a server: an extension such as
// permessage-deflate would hide what the frames hold.
const extensionsHeader = "Sec-Websocket-Extensions"

// The first two bytes of a frame, from RFC 6455, section 5.2.
const (
	finalBit     = 0x80
	reservedBits = 0x70
	controlBit   = 0x08
	maskedBit    = 0x80
	length16     = 126
	length64     = 127
)

var errUnreadableFrame = errors.New("the server sent a WebSocket frame that cannot be searched for secrets")

// upgrade masks what a server sends after it has switched protocols.
func (m *masker) upgrade(res *http.Response) error {
	conn, ok := res.Body.(io.ReadWriteCloser)
	if !ok {
		return errors.New("the server switched protocols without naming one")
	}
	if res.Header.Get(extensionsHeader) != "" {
		return errors.New("the server chose a WebSocket extension that was not offered")
	}
	if strings.EqualFold(res.Header.Get("Upgrade"), "websocket") {
		frames := &frameMasker{source: bufio.NewReader(conn), message: stream{replacer: m.replacer}}
		res.Body = upgraded{&pump{fill: frames.fill}, conn}
	} else {
		res.Body = halfClosable{upgraded{m.reader(conn, nil), conn}}
	}
	res.Status = m.text(res.Status)
	m.header(res.Header)
	return nil
}

type upgraded struct {
	io.Reader
	io.WriteCloser
}

// halfClosable lets an answer follow the end of the client's input.
type halfClosable struct{ upgraded }

func (c halfClosable) CloseWrite() error {
	if conn, ok := c.WriteCloser.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

// frameMasker masks each of a server's WebSocket messages, which keeps its length.
//
// A tail that is held back at the end of a fragment moves into the next one, as
// section 5.4 allows. So no frame is left half sent, and a ping between two
// fragments passes at once.
type frameMasker struct {
	source  *bufio.Reader
	message stream
	first   byte   // the first byte of the data frame being read
	left    uint64 // how much of its payload is unread
	piece   []byte
	masked  []byte
}

func (f *frameMasker) fill(out, scratch []byte) ([]byte, error) {
	if f.left == 0 {
		first, length, err := readFrameHeader(f.source)
		if err != nil {
			return out, err
		}
		if first&controlBit != 0 {
			if err := f.readPiece(length); err != nil {
				return out, err
			}
			control := stream{replacer: f.message.replacer}
			return control.push(appendFrameHeader(out, first, length), f.piece, true), nil
		}
		f.first, f.left = first, length
		if first&finalBit != 0 {
			out = appendFrameHeader(out, first, length+uint64(len(f.message.held)))
			return f.message.push(out, nil, length == 0), nil
		}
	}
	if f.first&finalBit == 0 {
		return f.fragment(out)
	}
	n, err := f.source.Read(scratch[:min(f.left, uint64(len(scratch)))])
	f.left -= uint64(n)
	return f.message.push(out, scratch[:n], f.left == 0), unexpected(err)
}

// fragment passes on a frame that does not end its message, in bounded pieces.
func (f *frameMasker) fragment(out []byte) ([]byte, error) {
	length := min(f.left, chunkSize)
	if err := f.readPiece(length); err != nil {
		return out, err
	}
	f.masked = f.message.push(f.masked[:0], f.piece, false)
	out = appendFrameHeader(out, f.first, uint64(len(f.masked)))
	f.first, f.left = 0, f.left-length // what follows is a continuation
	return append(out, f.masked...), nil
}

func (f *frameMasker) readPiece(length uint64) error {
	f.piece = append(f.piece[:0], make([]byte, length)...)
	_, err := io.ReadFull(f.source, f.piece)
	return unexpected(err)
}

func readFrameHeader(source io.Reader) (first byte, length uint64, err error) {
	var head [2]byte
	if _, err := io.ReadFull(source, head[:]); err != nil {
		return 0, 0, err
	}
	first, length = head[0], uint64(head[1]&^maskedBit)
	if first&reservedBits != 0 || head[1]&maskedBit != 0 || first&controlBit != 0 && length >= length16 {
		return 0, 0, errUnreadableFrame
	}
	var long [8]byte
	switch length {
	case length16:
		_, err = io.ReadFull(source, long[6:])
	case length64:
		_, err = io.ReadFull(source, long[:])
	default:
		return first, length, nil
	}
	length = binary.BigEndian.Uint64(long[:])
	if length > math.MaxInt64 {
		return 0, 0, errUnreadableFrame
	}
	return first, length, unexpected(err)
}

func appendFrameHeader(out []byte, first byte, length uint64) []byte {
	switch {
	case length < length16:
		return append(out, first, byte(length))
	case length <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, first, length16), uint16(length))
	}
	return binary.BigEndian.AppendUint64(append(out, first, length64), length)
}
