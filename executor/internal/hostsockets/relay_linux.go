package hostsockets

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/peer"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// maxConnections bounds the descriptors that one granted socket takes of the daemon's.
const maxConnections = 512

// Relays stand in for the sockets that one sandbox was granted. A mount of the socket itself
// would be dead once its server restarts, and a sandbox may live for days.
type Relays struct {
	folder string
	over   chan struct{}
	work   sync.WaitGroup
}

// Relay points each of the plan's sockets at a relay, whose file lies in a new folder in parent.
func Relay(p *plan.Plan, parent string) (_ *Relays, err error) {
	r := &Relays{over: make(chan struct{})}
	if parent, err = rootfs.RealScratch(parent); err != nil {
		return nil, err
	}
	if r.folder, err = os.MkdirTemp(parent, "sockets-"); err != nil {
		return nil, err
	}
	p.Mounts = slices.Clone(p.Mounts)
	for i, m := range p.Mounts {
		if m.Kind != plan.Socket {
			continue
		}
		if p.Mounts[i].Source, err = r.listen(strconv.Itoa(i), m.Source); err != nil {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

// Unlink removes the relays' files, which a sandbox that has mounted them needs no more.
func (r *Relays) Unlink() { _ = os.RemoveAll(r.folder) }

// Close ends every connection.
func (r *Relays) Close() {
	r.Unlink()
	close(r.over)
	r.work.Wait()
}

func (r *Relays) listen(name, socket string) (file string, err error) {
	if err := unix.Access(socket, unix.W_OK); errors.Is(err, unix.EACCES) {
		return "", problem.New("you may not connect to %s, in a sandbox or outside", termsafe.Name(socket)).
			Hint("join the group that owns it, and then run `parcaictl daemon stop`, since a running daemon keeps its groups")
	}
	folder, err := os.Open(r.folder)
	if err != nil {
		return "", err
	}
	defer folder.Close()
	// By descriptor, since an address has room for only 107 bytes.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: rootfs.DescriptorPath(int(folder.Fd())) + "/" + name})
	if err != nil {
		return "", fmt.Errorf("cannot relay %s: %w", termsafe.Name(socket), err)
	}
	listener.SetUnlinkOnClose(false)
	r.start(func() { <-r.over; listener.Close() })
	r.start(func() { r.accept(listener, socket) })
	return filepath.Join(r.folder, name), nil
}

func (r *Relays) start(job func()) {
	r.work.Go(func() {
		defer parallel.Contain(nil)
		job()
	})
}

func (r *Relays) accept(listener *net.UnixListener, socket string) {
	slots := make(chan struct{}, maxConnections)
	for {
		slots <- struct{}{}
		client, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			<-slots
			time.Sleep(50 * time.Millisecond) // Descriptors have run out.
			continue
		}
		r.start(func() {
			defer func() { client.Close(); <-slots }()
			if server, err := r.dial(socket); err == nil {
				r.join(client, server)
			}
		})
	}
}

// dial waits while the server's queue is full, as the client's own connect would.
func (r *Relays) dial(socket string) (*net.UnixConn, error) {
	for {
		server, err := dialOnce(socket)
		if !errors.Is(err, unix.EAGAIN) {
			return server, err
		}
		select {
		case <-r.over:
			return nil, err
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// dialOnce follows no link, since a command may be able to put one in the socket's place.
func dialOnce(socket string) (*net.UnixConn, error) {
	fd, err := rootfs.OpenWithoutLinks(unix.AT_FDCWD, socket, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	server, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: rootfs.DescriptorPath(fd)})
	if err != nil {
		return nil, err
	}
	if _, pid, err := peer.Identity(server); err != nil || holdsKeys(pid) {
		server.Close()
		return nil, errors.New("no grant reaches that server")
	}
	return server, nil
}

// holdsKeys knows a daemon of parcai's and a key agent by their processes, whatever their sockets are called.
func holdsKeys(pid int) bool {
	name, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm")
	return slices.Contains([]string{"parcaid", "ssh-agent", "gpg-agent"}, strings.TrimSpace(string(name)))
}

// join passes each side's end of input on, as `docker run -i` needs.
func (r *Relays) join(client, server *net.UnixConn) {
	defer server.Close()
	done := make(chan struct{}, 2)
	pass := func(to, from *net.UnixConn) {
		defer func() { done <- struct{}{} }()
		_, _ = io.Copy(to, from)
		_, _ = to.CloseWrite(), from.CloseRead()
	}
	r.start(func() { pass(server, client) })
	r.start(func() { pass(client, server) })
	for range 2 {
		select {
		case <-done:
		case <-r.over:
			return
		}
	}
}
