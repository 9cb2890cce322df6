package remote

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/server/internal/broker"
)

const sshCredential = "ssh login"

// serveSSH stands in for ssh.
func (b *Broker) serveSSH(ctx context.Context, call broker.Call) (int, error) {
	t, args := newTransfer(call)
	wanted, err := parseSSHCall(args)
	if err != nil {
		return 0, err
	}
	host := call.Host()
	t.remote, t.service, t.credential = identify(named(host, allSubmodules), wanted.address), wanted.service, sshCredential
	wanted.address = t.remote.address
	if b.box.Network() == Off {
		return 0, problem.New("git cannot reach %s: the network is off", t.remote).Hint("run it without --no-network")
	}
	ssh, err := findSSH(host, t.remote)
	if err == nil {
		err = b.admit(ctx, t.remote, sshCredential)
	}
	if err == nil {
		t.remote.reached.host, t.remote.reached.port = ssh.resolve(ctx, wanted)
		err = b.checkDestination(ctx, ssh, wanted, t.remote.reached)
	}
	if err != nil {
		return 0, err
	}
	command, err := ssh.command(ctx, wanted)
	if err != nil {
		return 0, err
	}
	said := &capped{}
	t.Stderr = io.MultiWriter(said, t.Stderr)
	run := b.run
	if wanted.service == lfsAuthenticate {
		run = func(ctx context.Context, t transfer, command *exec.Cmd) (int, error) {
			return b.keepTicket(ctx, t, command, wanted.operation)
		}
	}
	code, err := run(ctx, t, command)
	if err == nil && code != 0 {
		err = explainSSH(said.String(), wanted)
	}
	return code, err
}

// capped keeps the start of what a program says.
type capped struct{ kept bytes.Buffer }

func (c *capped) Write(data []byte) (int, error) {
	const most = 64 << 10
	c.kept.Write(data[:min(len(data), most-c.kept.Len())])
	return len(data), nil
}

func (c *capped) String() string { return c.kept.String() }

// explainSSH gives the next step where ssh would have asked at a terminal. It returns nil for any other failure.
func explainSSH(said string, call sshCall) error {
	retry := "git ls-remote " + shellword.QuoteIfNeeded(call.String())
	switch {
	case strings.Contains(said, "REMOTE HOST IDENTIFICATION HAS CHANGED"):
		return problem.New("the key of %s is not the one that your ssh knows", call.host).Hint("find out why before you change known_hosts on the host")
	case strings.Contains(said, "Host key verification failed"):
		return problem.New("your ssh does not know the key of %s, and has no terminal to ask at", call.host).Hint("run `%s` once on the host, and check the key that it shows", retry)
	case strings.Contains(said, "Permission denied ("):
		return problem.New("%s took none of your ssh keys, and ssh has no terminal to ask for a passphrase at", call.host).
			Hint("unlock the key with `ssh-add` on the host; `%s` there shows whether it works", retry)
	}
	return nil
}

// checkDestination applies the sandbox's lists, and keeps ssh from being a way round to a folder on this machine.
func (b *Broker) checkDestination(ctx context.Context, ssh *userSSH, call sshCall, server address) error {
	path := strings.TrimPrefix(call.path, "~/")
	if strings.HasPrefix(path, "~") {
		_, path, _ = strings.Cut(path, "/")
	}
	if !filepath.IsAbs(path) {
		path = ssh.host.Home + "/" + path
	}
	unfit := cmp.Or(checkPlace(ssh.host, path), checkPlace(ssh.host, path+".git"))
	if b.box.Network() == Filtered {
		if err := b.box.Permit(ctx, server.host, server.port); err != nil {
			return err
		}
	}
	if unfit != nil && isThisMachine(ctx, server.host) {
		return unfit
	}
	return nil
}

func isThisMachine(ctx context.Context, host string) bool {
	addresses, _ := net.DefaultResolver.LookupIP(ctx, "ip", host)
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(addresses, func(ip net.IP) bool {
		return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, func(addr net.Addr) bool {
			network, ok := addr.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		})
	})
}
