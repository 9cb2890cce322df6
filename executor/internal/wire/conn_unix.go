//go:build unix

// Package wire carries messages and descriptors between the daemon and its
// helper processes. It uses gob, which leaves every byte of a string alone.
package wire

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

const (
	// maxMessage is above the largest command line that the kernel accepts.
	maxMessage     = 16 << 20
	maxDescriptors = 4
	// keptBuffer is the most memory that a past message may keep in use.
	keptBuffer = 256 << 10
	// A header is the body's length, then 1 if the body begins a gob stream.
	headerSize = 5
)

// ErrTooLarge refuses one message. The connection stays usable.
var ErrTooLarge = fmt.Errorf("the message is larger than %d MiB", maxMessage>>20)

// Conn is one end of a socket pair. Any goroutine may Send; one may Receive.
type Conn struct {
	socket *net.UnixConn

	sending sync.Mutex
	encoder *gob.Encoder
	out     bytes.Buffer

	decoder *gob.Decoder
	in      bytes.Buffer
}

// Pair returns a connection, and its other end for a child process.
func Pair() (*Conn, *os.File, error) {
	// Not every system can make the pair close-on-exec in one step.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	conn, err := Adopt(fds[0])
	if err != nil {
		CloseAll(fds[1:])
		return nil, nil, err
	}
	return conn, os.NewFile(uintptr(fds[1]), "control"), nil
}

// Adopt takes over a socket. No child will inherit it.
func Adopt(fd int) (*Conn, error) {
	file := os.NewFile(uintptr(fd), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, errors.New("the control descriptor is not a unix socket")
	}
	return &Conn{socket: socket}, nil
}

// Close ends the connection, and any Send or Receive.
func (c *Conn) Close() error { return c.socket.Close() }

// Send writes one message with copies of the descriptors.
func (c *Conn) Send(message any, fds ...int) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	defer empty(&c.out)
	var header [headerSize]byte
	if c.encoder == nil {
		c.encoder, header[4] = gob.NewEncoder(&c.out), 1
	}
	c.out.Write(header[:])
	err := c.encoder.Encode(message)
	if err == nil && c.out.Len()-headerSize > maxMessage {
		err = ErrTooLarge
	}
	if err != nil {
		// The encoder now takes types for known that the peer never saw.
		c.encoder = nil
		return err
	}
	frame := c.out.Bytes()
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-headerSize))
	var rights []byte
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	sent, _, err := c.socket.WriteMsgUnix(frame, rights, nil)
	// macOS refuses descriptors instead of waiting while its small buffer is full.
	for errors.Is(err, syscall.EMSGSIZE) {
		time.Sleep(time.Millisecond)
		sent, _, err = c.socket.WriteMsgUnix(frame[:headerSize], rights, nil)
	}
	if err == nil && sent < len(frame) {
		_, err = c.socket.Write(frame[sent:])
	}
	if err != nil || len(frame) > keptBuffer {
		c.encoder = nil
	}
	return err
}

// Receive reads one message. The caller owns the descriptors, and must count
// them: the kernel drops those that the process has no room for.
func (c *Conn) Receive(message any) ([]int, error) {
	var header [headerSize]byte
	control := make([]byte, syscall.CmsgSpace(4*maxDescriptors))
	n, controlSize, _, _, err := c.socket.ReadMsgUnix(header[:], control)
	if err != nil {
		return nil, err
	}
	fds := descriptors(control[:controlSize])
	if _, err = io.ReadFull(c.socket, header[n:]); err == nil {
		err = c.decode(header, message)
	}
	if err != nil {
		CloseAll(fds)
		return nil, err
	}
	return fds, nil
}

func (c *Conn) decode(header [headerSize]byte, message any) error {
	size := binary.BigEndian.Uint32(header[:])
	if size > maxMessage {
		return ErrTooLarge
	}
	defer empty(&c.in)
	if _, err := io.CopyN(&c.in, c.socket, int64(size)); err != nil {
		return err
	}
	if header[4] == 1 || c.decoder == nil {
		c.decoder = gob.NewDecoder(&c.in)
	}
	return c.decoder.Decode(message)
}

func empty(buffer *bytes.Buffer) {
	if buffer.Cap() > keptBuffer {
		*buffer = bytes.Buffer{}
	}
	buffer.Reset()
}

func descriptors(control []byte) (fds []int) {
	messages, _ := syscall.ParseSocketControlMessage(control)
	for i := range messages {
		rights, _ := syscall.ParseUnixRights(&messages[i])
		fds = append(fds, rights...)
	}
	return fds
}

// CloseAll closes descriptors.
func CloseAll(fds []int) {
	for _, fd := range fds {
		_ = syscall.Close(fd)
	}
}

// Control lends the descriptor of a file or socket without making it blocking, as Fd would.
func Control(conn syscall.Conn, use func(fd int) error) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = use(int(fd)) }); closed != nil {
		return os.ErrClosed
	}
	return err
}
