package executor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"
)

func portOf(listener net.Listener) uint16 { return uint16(listener.Addr().(*net.TCPAddr).Port) }

func freePort() uint16 {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return portOf(listener)
}

func local(port uint16) string { return fmt.Sprint("127.0.0.1:", port) }

// listenedOn binds without SO_REUSEPORT, which fails beside a listener.
func listenedOn(port uint16) bool {
	listener, err := net.Listen("tcp", local(port))
	return err != nil || listener.Close() != nil
}

// publish returns a line for each port that it is told of.
func (b box) publish() running {
	told := running{t: b.t, out: &transcript{}}
	b.Publish(func(port uint16, err error) { fmt.Fprintln(told.out, port, err) })
	return told
}

func (b box) serve(network, host string, port uint16) running {
	server := b.start(probe("serve", network, fmt.Sprint(host, ":", port)))
	server.await("listening")
	return server
}

// echoes needs the half-close to arrive, and the answer to come back after it.
func echoes(address string, size int) bool {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	sent := bytes.Repeat([]byte("0123456789"), size/10)
	_, err = conn.Write(sent)
	err = errors.Join(err, conn.(*net.TCPConn).CloseWrite())
	got, failure := io.ReadAll(conn)
	return err == nil && failure == nil && bytes.Equal(got, sent)
}

func TestServersArePublished(t *testing.T) {
	s := newSession(t)
	s.file("project/old/file", "")
	b := s.filtered([]uint16{5432}, s.project())
	told, want := b.publish(), ""
	servers := [][2]string{{"tcp4", "127.0.0.1"}, {"tcp4", "0.0.0.0"}, {"tcp4", "127.0.0.2"}, {"tcp4", "192.0.0.8"}, {"tcp", ""}}
	if hasIPv6() {
		servers = append(servers, [2]string{"tcp6", "[::1]"}, [2]string{"tcp6", "[::]"})
	}
	for _, server := range servers {
		port := freePort()
		b.serve(server[0], server[1], port)
		want += fmt.Sprintln(port, nil)
		told.await(want)
		if !echoes(local(port), 4<<20) || hasIPv6() && !echoes(fmt.Sprint("[::1]:", port), 10) {
			t.Errorf("no echo from %s", server)
		}
	}
	if told.out.String() != want {
		t.Errorf("told %q, want %q", told.out, want)
	}
	// Renames and listens share one seccomp listener.
	b.probes("ok", "rename", "/project/old", "/project/new")
}

func TestPortIsWithdrawnAndPublishedAgain(t *testing.T) {
	b, port := newSession(t).filtered(nil), freePort()
	server := b.serve("tcp", "127.0.0.1", port)
	told := b.publish()
	told.await(fmt.Sprintln(port, nil))
	check(server.Stdin().Close())
	server.ends(Exit{})
	if !eventually(func() bool { return !listenedOn(port) }) {
		t.Fatal("published after the server's exit")
	}
	server = b.serve("tcp", "127.0.0.1", port)
	if !eventually(func() bool { return echoes(local(port), 10) }) {
		t.Fatal("not published again")
	}
	server.send("\n")
	if !eventually(func() bool { return !listenedOn(port) }) {
		t.Fatal("published after the server closed it")
	}
	if got := told.out.String(); got != fmt.Sprintln(port, nil) {
		t.Errorf("told %q", got)
	}
}

func TestTakenPortStaysTheHosts(t *testing.T) {
	b := newSession(t).filtered(nil)
	told := b.publish()
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		if address[0] == '[' && !hasIPv6() {
			continue
		}
		host := must(net.Listen("tcp", address))
		b.serve("tcp", "", portOf(host))
		told.await(fmt.Sprintf("%d the host's port %[1]d is taken", portOf(host)))
		host.Close()
		if listenedOn(portOf(host)) {
			t.Errorf("published beside %s", address)
		}
	}
}

func TestNothingOfTheNetworkOutlivesASandbox(t *testing.T) {
	// A finalizer would close what was forgotten.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	s := newSession(t)
	count := func() (n [2]int) {
		for _, fd := range must(os.ReadDir("/proc/self/fd")) {
			// Go keeps the pipes that it splices through in a pool.
			if info, err := os.Stat("/proc/self/fd/" + fd.Name()); err == nil && info.Mode()&os.ModeSocket != 0 {
				n[0]++
			}
		}
		n[1] = runtime.NumGoroutine()
		return n
	}
	before := count()
	b, port := s.filtered([]uint16{5432}), freePort()
	b.serve("tcp", "", port)
	b.publish().await(fmt.Sprintln(port, nil))
	idle := must(net.Dial("tcp", local(port)))
	for range 100 {
		if !echoes(local(port), 10) {
			t.Fatal("no echo")
		}
	}
	check(b.Close(0))
	if listenedOn(port) {
		t.Error("published after Close")
	}
	if _, err := idle.Read(make([]byte, 1)); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("an open connection got %v", err)
	}
	idle.Close()
	if !eventually(func() bool { now := count(); return now[0] <= before[0] && now[1] <= before[1] }) {
		t.Errorf("sockets and goroutines went from %v to %v", before, count())
	}
}
