// Package hostsockets hides the host's unix sockets that lie in a sandbox's read-only
// folders, for kernels whose Landlock cannot close them. A read-only mount does not
// stop a connection. It also relays the sockets that are granted.
package hostsockets

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Guard knows which sockets one sandbox has been checked for.
type Guard struct {
	plan plan.Plan

	mu      sync.Mutex
	checked map[socket]bool
}

// socket is one that can be sent or connected to, with the name that it was bound to.
type socket struct{ inode, name string }

// Hide adds a mount to the plan for each socket that it would show.
func Hide(p *plan.Plan) (*Guard, error) {
	g := &Guard{plan: plan.Plan{Mounts: slices.Clone(p.Mounts)}}
	sockets, err := list()
	if err != nil {
		return nil, err
	}
	for s := range sockets {
		for _, target := range g.exposed(s) {
			g.plan.Mounts = append(g.plan.Mounts, plan.Mount{Kind: plan.Hidden, Target: target, Why: "a socket of the host's"})
		}
	}
	p.Mounts, g.checked = g.plan.Mounts, sockets
	return g, nil
}

// Check returns ErrStale once the sandbox shows a socket that was made after it.
func (g *Guard) Check() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	sockets, err := list()
	if err != nil {
		return err
	}
	for s := range sockets {
		if g.checked[s] {
			continue
		}
		if targets := g.exposed(s); len(targets) > 0 {
			return fmt.Errorf("%s %w", termsafe.Name(targets[0]), protocol.ErrStale)
		}
	}
	g.checked = sockets
	return nil
}

// exposed lists where read-only mounts show a socket. In a writable one it may
// be the sandbox's own, and an overlay passes no connection on.
func (g *Guard) exposed(s socket) (targets []string) {
	for _, file := range s.files() {
		for _, m := range g.plan.Mounts {
			if m.Kind != plan.ReadOnly || !relpath.Holds(m.Source, file) {
				continue
			}
			if target := filepath.Join(m.Target, strings.TrimPrefix(file, m.Source)); g.plan.MountAt(target) == m {
				targets = append(targets, target)
			}
		}
	}
	return targets
}

// files finds the socket's real path. A relative name is tried in the folder of
// every process, since the kernel does not say whose it was.
func (s socket) files() (found []string) {
	folders := []string{""}
	if !filepath.IsAbs(s.name) {
		folders, _ = filepath.Glob("/proc/[0-9]*/cwd")
	}
	for _, folder := range folders {
		name := folder + "/" + s.name
		if info, err := os.Lstat(name); err != nil || info.Mode().Type() != fs.ModeSocket {
			continue
		}
		if file, err := filepath.EvalSymlinks(name); err == nil && !slices.Contains(found, file) {
			found = append(found, file)
		}
	}
	return found
}

func list() (map[socket]bool, error) {
	table, err := os.ReadFile("/proc/self/net/unix")
	if err != nil {
		return nil, fmt.Errorf("cannot list the host's unix sockets, to hide them: %w", err)
	}
	// Each line is "Num: RefCount Protocol Flags Type St Inode Path".
	const datagram, connected = "0002", "03"
	sockets := map[socket]bool{}
	_, rows, _ := strings.Cut(string(table), "\n")
	for line := range strings.SplitSeq(rows, "\n") {
		var fields [7]string
		for i := range fields {
			fields[i], line, _ = strings.Cut(strings.TrimLeft(line, " "), " ")
		}
		if kind, state := fields[4], fields[5]; line != "" && line[0] != '@' && (kind == datagram || state != connected) {
			sockets[socket{inode: fields[6], name: line}] = true
		}
	}
	return sockets, nil
}
