package remote

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/wholefile"
	"github.com/parcai/parcai/server/internal/broker"
)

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
	return ssh, checkSSHConfig(host, filepath.Join(host.Home, ".ssh", "config"), 0)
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
	said, code := &capped{}, -1
	command, err := s.with(ctx, call, []string{"-G"})
	if err == nil {
		command.Stdout = said
		code, err = broker.Run(command, strings.NewReader(""))
	}
	// As git finds out.
	if code == 0 && err == nil {
		s.variant = "ssh"
	} else if s.variant == "auto" {
		s.variant = "simple"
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

// command comes after resolve, which finds the variant.
func (s *userSSH) command(ctx context.Context, call sshCall) (*exec.Cmd, error) {
	var options []string
	if s.variant == "ssh" {
		// With a terminal or an escape character, the stream could give ssh orders.
		options = []string{
			"-T", "-e", "none", "-a", "-x", "-o", "BatchMode=yes", "-o", "PermitLocalCommand=no", "-o", "ClearAllForwardings=yes", "-o", "SendEnv=GIT_PROTOCOL",
		}
	}
	return s.with(ctx, call, options, call.remoteCommand())
}

// checkSSHConfig refuses settings through which a command could have ssh start a program, as in a project of dotfiles.
func checkSSHConfig(host *broker.Host, path string, depth int) error {
	const maxSize, maxDepth = 1 << 20, 4
	content, err := wholefile.Read(path, maxSize)
	if err != nil || depth > maxDepth {
		return nil //nolint:nilerr // ssh does without it too, or says why not.
	}
	if file := hostpath.Real(path); host.Writable(file) && !isClosed(host, file) {
		return problem.New("commands can write %s, which your ssh obeys, so ssh is not run for them", file).Hint("run this command with --escalate")
	}
	for line := range strings.Lines(string(content)) {
		words := strings.Fields(strings.NewReplacer("=", " ", `"`, "").Replace(line))
		if len(words) < 2 {
			continue
		}
		switch strings.ToLower(words[0]) {
		case "proxycommand", "knownhostscommand", "match", "pkcs11provider", "securitykeyprovider":
			err = cmp.Or(err, host.CheckScript("your ssh's "+words[0], line))
		case "include":
			for _, pattern := range words[1:] {
				pattern = host.Expand(pattern)
				if !filepath.IsAbs(pattern) {
					pattern = filepath.Join(host.Home, ".ssh", pattern)
				}
				included, _ := filepath.Glob(pattern)
				for _, path := range included {
					err = cmp.Or(err, checkSSHConfig(host, path, depth+1))
				}
			}
		}
	}
	return err
}
