package executor

import (
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/seatbelt"
	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// sandboxExec is the backend on macOS. A filtered sandbox's gateway has only its
// Proxy, which listens on the host's loopback and must demand [Sandbox.ProxyToken].
//
// Its processes end with Close or the caller's death. If the supervisor itself
// gets SIGKILL they live on, still confined.
type sandboxExec struct{}

func (sandboxExec) Info() Info {
	return Info{Name: backendname.SandboxExec, System: "darwin", Capabilities: plan.Capabilities{OwnPaths: true}}
}

func (sandboxExec) Describe(p plan.Plan, words string) string {
	// The real port is chosen at launch.
	const examplePort = 3128
	program, _ := os.Executable()
	profile, err := seatbelt.Profile(p, seatbelt.Options{Program: program, ProxyPort: examplePort})
	if err != nil {
		return "no profile can be made: " + termsafe.Line(err.Error()) + "\n"
	}
	return profile.String() + "\n; The plan behind it\n; " + strings.ReplaceAll(strings.TrimSuffix(words, "\n"), "\n", "\n; ") + "\n"
}

func (sandboxExec) Launch(p plan.Plan, _ string, _ *Holder) (*Sandbox, error) {
	// It is never looked up in PATH, which a project may have added to.
	return launchSeatbelt("/usr/bin/sandbox-exec", p)
}

func launchSeatbelt(tool string, p plan.Plan) (_ *Sandbox, err error) {
	var options seatbelt.Options
	if options.Program, err = ownProgram(); err != nil {
		return nil, err
	}
	var gateway Gateway
	defer func() { gateway.Close() }()
	var proxy hostProxy
	if p.Gateway != nil {
		if gateway.Proxy, proxy, err = listenForProxy(); err != nil {
			return nil, err
		}
		options.ProxyPort = gateway.Proxy.Addr().(*net.TCPAddr).AddrPort().Port()
	}
	profile, err := seatbelt.Profile(p, options)
	if err != nil {
		return nil, err
	}
	argv := []string{tool, "-p", profile.Text}
	for _, parameter := range profile.Parameters {
		argv = append(argv, "-D", parameter)
	}
	s, err := launchOnHost(tool, append(argv, "--", options.Program, protocol.RoleSupervisor))
	if err != nil {
		return nil, problem.New("cannot start a sandbox with %s: %w", tool, err).Hint("start parcaid outside any other sandbox, since profiles do not nest")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-s.client.Done():
		// It has ended already, and may be past closing its gateway.
	default:
		s.gateway, gateway = gateway, Gateway{}
	}
	s.hostProxy = proxy
	return s, nil
}

// Probe also has a command try to write outside its sandbox.
func (b sandboxExec) Probe(scratch string) error {
	p := plan.Plan{OwnPaths: true, NoNetwork: true}
	for _, folder := range []string{"/System", "/bin", "/usr"} {
		p.Mounts = append(p.Mounts, plan.Mount{Kind: plan.ReadOnly, Target: folder, Source: folder})
	}
	s, err := b.Launch(p, scratch, nil)
	if err != nil {
		return err
	}
	defer s.Close(0)
	outside, err := os.MkdirTemp("", "parcai-probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(outside)
	canary := filepath.Join(outside, "canary")
	process, err := s.Start(Command{Argv: []string{"/bin/mkdir", canary}})
	if err != nil {
		return err
	}
	exit, err := process.Wait()
	if err != nil {
		return err
	}
	const hint = "report this, with the version of macOS"
	if _, err := os.Lstat(canary); err == nil {
		return problem.New("sandbox-exec let a command write outside its sandbox").Hint(hint)
	}
	if exit.Signal != 0 {
		return problem.New("programs cannot start under sandbox-exec: %v", exit.Signal).Hint(hint)
	}
	return nil
}
