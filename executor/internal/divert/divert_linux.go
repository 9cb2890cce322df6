// Package divert leads some of the TCP connections of a sandbox that has the host's network to the
// daemon's proxy. It confines nothing: a command that gets around it only sends its fakes.
package divert

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/notify"
	"github.com/parcai/parcai/internal/sys/procfs"
)

// patience is for a connection that TCP Fast Open puts off until its first write.
const patience = time.Minute

// Diverter connects commands' sockets to its own, in place of their destinations.
type Diverter struct {
	ports    []uint16
	diverted chan connection
}

type connection struct {
	*net.TCPConn
	destination netip.AddrPort
}

// Assist adds the handler that diverts connections to these ports.
func Assist(handlers notify.Handlers, ports []uint16) (*Diverter, error) {
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); strings.TrimSpace(string(scope)) > "1" {
		return nil, errors.New("kernel.yama.ptrace_scope is above 1")
	}
	// A container's filter may refuse the calls.
	probe, err := borrow(os.Getpid(), unix.Stderr)
	if err != nil {
		return nil, err
	}
	unix.Close(probe)
	d := &Diverter{ports: ports, diverted: make(chan connection)}
	handlers[unix.SYS_CONNECT] = d.handle
	return d, nil
}

// Next waits for a diverted connection, and says where it was headed.
func (d *Diverter) Next() (*net.TCPConn, netip.AddrPort) {
	next := <-d.diverted
	return next.TCPConn, next.destination
}

func (d *Diverter) handle(call notify.Call) {
	var name [unix.SizeofSockaddrInet6]byte
	destination := parseAddress(name[:call.Read(1, name[:min(uint32(call.Args[2]), unix.SizeofSockaddrInet6)])])
	if !slices.Contains(d.ports, destination.Port()) {
		call.Answer(0)
		return
	}
	go func() {
		if !d.divert(call, destination) {
			call.Answer(0)
		}
	}()
}

// parseAddress reads a sockaddr_in or a sockaddr_in6. Anything else has the port 0.
func parseAddress(name []byte) netip.AddrPort {
	if len(name) < unix.SizeofSockaddrInet4 {
		return netip.AddrPort{}
	}
	switch family, port := binary.NativeEndian.Uint16(name), binary.BigEndian.Uint16(name[2:]); {
	case family == unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(name[4:])), port)
	case family == unix.AF_INET6 && len(name) == unix.SizeofSockaddrInet6 && binary.NativeEndian.Uint32(name[24:]) == 0:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(name[8:])), port)
	}
	return netip.AddrPort{}
}

// divert reports false if the call is left to the kernel.
func (d *Diverter) divert(call notify.Call, destination netip.AddrPort) bool {
	socket, err := borrow(procfs.ProcessOf(call.PID), int(int32(call.Args[0])))
	if err != nil {
		return false
	}
	var listener *net.TCPListener
	var source netip.AddrPort
	if call.Waiting() && isFreshTCP(socket) && mayAnswer(destination) {
		listener, source, err = connectAside(socket, destination.Addr())
	}
	unix.Close(socket)
	if listener == nil {
		return false
	}
	defer listener.Close()
	errno, _ := errors.AsType[syscall.Errno](err)
	call.Return(errno)
	_ = listener.SetDeadline(time.Now().Add(patience))
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return true
		}
		// For this moment any local user can reach the listener.
		if unmapped(conn.RemoteAddr().(*net.TCPAddr).AddrPort()) == source {
			d.diverted <- connection{conn, unmapped(destination)}
			return true
		}
		conn.Close()
	}
}
