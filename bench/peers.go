package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// peerPackages are pinned, so that figures can be compared.
var peerPackages = []string{"@openai/codex@0.177.3", "@anthropic-ai/sandbox-runtime@0.0.78"}

// installPeers comes before root is dropped, while npm has the caller's settings.
func (l *lab) installPeers() error {
	args := append([]string{"install", "--prefix", l.peers(), "--ignore-scripts", "--no-audit", "--no-fund"}, peerPackages...)
	_, err := output(exec.CommandContext(l.ctx, "npm", args...))
	return err
}

func (l *lab) peers() string { return filepath.Join(l.dir, "peers") }

// codex is its native binary, without the launcher in Node.
func codex(files int) setUp {
	return inProject("project", files, func(l *lab, project string) (side, error) {
		found, _ := filepath.Glob(l.peers() + "/node_modules/@openai/codex-*/vendor/*/bin/codex")
		if len(found) != 1 {
			return side{}, fmt.Errorf("want one native binary of Codex, found %q", found)
		}
		return l.peer(project, found[0], "sandbox", "-P", ":workspace", "--")
	})
}

// sandboxRuntime needs socat and ripgrep.
func sandboxRuntime(l *lab, project string) (side, error) {
	const settings = `{"network":{"allowedDomains":[],"deniedDomains":[]},"filesystem":{"denyRead":[],"allowWrite":["."],"denyWrite":[]}}`
	file := filepath.Join(l.home, "srt.json")
	if err := os.WriteFile(file, []byte(settings), 0o600); err != nil {
		return side{}, err
	}
	return l.peer(project, l.peers()+"/node_modules/.bin/srt", "-s", file, "-c")
}

// peer times `true`, once a script has shown that the same wrapper confines it.
func (l *lab) peer(project string, wrapper ...string) (side, error) {
	ours, err := os.Readlink("/proc/self/ns/pid")
	if err != nil {
		return side{}, err
	}
	probe := filepath.Join(l.home, "probe")
	if err := os.WriteFile(probe, fmt.Appendf(nil, "#!/bin/sh\ntest \"$(readlink /proc/self/ns/pid)\" != '%s' && pwd\n", ours), 0o755); err != nil {
		return side{}, err
	}
	wrap := func(program string) *exec.Cmd { return l.command(project, append(slices.Clone(wrapper), program)...) }
	return side{command: func() *exec.Cmd { return wrap("true") }}, expect(wrap(probe), project+"\n")
}

// findTools names what the host lacks before anything is built.
func findTools(withPeers bool) error {
	needed := []string{"bwrap", "curl", "git"}
	if withPeers {
		needed = append(needed, "node", "npm", "rg", "socat")
	}
	missing := slices.DeleteFunc(needed, func(name string) bool {
		_, err := exec.LookPath(name)
		return err == nil
	})
	if len(missing) > 0 {
		return fmt.Errorf("these programs are missing: %s; on Debian, `.ci/run tools` installs them", strings.Join(missing, ", "))
	}
	return nil
}
