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
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/server/internal/broker"
)

const sshCredential = "ssh keys"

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
		err = b.checkDestination(ctx, ssh, wanted)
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
	retry := "git ls-remote " + shellword.QuoteIfNeeded(call.address.String())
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

// userSSH is the program that the user's git would run.
type userSSH struct {
	host *broker.Host
	// argv lacks ssh's own arguments. variant is a value of ssh.variant, and "auto" until it is known.
	argv    []string
	variant string
}

func findSSH(host *broker.Host, r remote) (*userSSH, error) {
	settings := r.settings(host)
	program := cmp.Or(host.Getenv("GIT_SSH"), "ssh")
	ssh := &userSSH{host: host, argv: []string{program}, variant: cmp.Or(host.Getenv("GIT_SSH_VARIANT"), settings.Get("ssh.variant"), "auto")}
	if script := cmp.Or(host.Getenv("GIT_SSH_COMMAND"), settings.Get("core.sshcommand")); strings.TrimSpace(script) != "" {
		if err := host.CheckScript("your ssh command", script); err != nil {
			return nil, err
		}
		program, ssh.argv = strings.Fields(script)[0], []string{"/bin/sh", "-c", script + ` "$@"`, "ssh"}
	}
	if name := filepath.Base(program); ssh.variant == "auto" && (name == "ssh" || name == "plink") {
		ssh.variant = name
	}
	return ssh, nil
}

func (s *userSSH) with(ctx context.Context, call sshCall, options []string, remoteCommand ...string) (*exec.Cmd, error) {
	switch port := strconv.Itoa(int(call.port)); {
	case call.port == 0:
	case s.variant == "simple":
		return nil, problem.New("your ssh command takes no port, which %s needs", call.address).Hint("set ssh.variant on the host")
	case s.variant == "plink", s.variant == "putty":
		options = append(options, "-P", port)
	default:
		options = append(options, "-p", port)
	}
	return s.host.Command(ctx, s.argv[0], slices.Concat(s.argv[1:], options, []string{call.destination()}, remoteCommand)...)
}

// resolve returns the host and port that a name stands for in the user's ssh settings.
func (s *userSSH) resolve(ctx context.Context, call sshCall) (host string, port uint16) {
	host, port = call.host, cmp.Or(call.port, sshPort)
	if s.variant != "ssh" && s.variant != "auto" {
		return host, port
	}
	said := &capped{}
	command, err := s.with(ctx, call, []string{"-G"})
	if err == nil {
		command.Stdout = said
		err = command.Run()
	}
	if s.variant == "auto" { // As git finds out.
		s.variant = map[bool]string{true: "ssh", false: "simple"}[err == nil]
	}
	for line := range strings.Lines(said.String()) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if number, err := strconv.ParseUint(value, 10, 16); key == "port" && err == nil {
			port = uint16(number)
		} else if key == "hostname" {
			host = value
		}
	}
	return host, port
}

func (s *userSSH) command(ctx context.Context, call sshCall) (*exec.Cmd, error) {
	if s.variant == "auto" {
		s.resolve(ctx, call)
	}
	var options []string
	if s.variant == "ssh" {
		// With a terminal or an escape character, the stream could give ssh orders.
		options = []string{
			"-T", "-e", "none", "-a", "-x", "-o", "BatchMode=yes", "-o", "PermitLocalCommand=no", "-o", "ClearAllForwardings=yes", "-o", "SendEnv=GIT_PROTOCOL",
		}
	}
	return s.with(ctx, call, options, call.remoteCommand())
}

// checkDestination applies the sandbox's lists, and keeps ssh from being a way round to a folder on this machine.
func (b *Broker) checkDestination(ctx context.Context, ssh *userSSH, call sshCall) error {
	path := strings.TrimPrefix(call.path, "~/")
	if strings.HasPrefix(path, "~") {
		_, path, _ = strings.Cut(path, "/")
	}
	if !filepath.IsAbs(path) {
		path = ssh.host.Home + "/" + path
	}
	unfit := cmp.Or(checkPlace(ssh.host, path), checkPlace(ssh.host, path+".git"))
	if unfit == nil && b.box.Network() != Filtered {
		return nil
	}
	host, port := ssh.resolve(ctx, call)
	if b.box.Network() == Filtered {
		if err := b.box.Permit(ctx, host, port); err != nil {
			return err
		}
	}
	if unfit != nil && isThisMachine(ctx, host) {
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
