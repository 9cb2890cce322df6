//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/remote"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// names are all the hosts that tests use. Each has a hosts line to loopback, so
// that even a broken filter looks nothing up and reaches nothing else.
var names = []string{"api.test", "sub.api.test", "notapi.test", "other.test", "blocked.test"}

type object = map[string]any

// online is a world with two servers that answer to all the names.
type online struct {
	*rig.World
	t             *testing.T
	secure, plain *remote.Server
	// config is the user's, and network is its key of that name. See save.
	config, network object
}

// goOnline allows api.test and other.test.
func goOnline(t *testing.T) *online {
	rig.Need(t, "curl")
	authority := remote.NewAuthority(t)
	o := &online{t: t, secure: authority.ServeTLS(t, names...), plain: remote.Serve(t), World: rig.New(t)}
	o.Write(o.Outside+"/ca.pem", authority.PEM)
	hosts := object{}
	for _, name := range names {
		hosts[name] = "127.0.0.1"
	}
	o.network = object{"hosts": hosts, "ca_file": o.Outside + "/ca.pem", "allowlist": []string{"api.test", "other.test"}}
	o.config = object{"network": o.network}
	o.save()
	return o
}

func (o *online) save() {
	text, err := json.MarshalIndent(o.config, "", "  ")
	rig.Check(o.t, err)
	o.Write(o.State+"/config.json", string(text))
}

// script prepares a confined script. It does not start on the host's network,
// where a client would ask the real name server.
func (o *online) script(script string, flags ...string) *exec.Cmd {
	ours, err := os.Readlink("/proc/self/ns/net")
	rig.Check(o.t, err)
	guard := fmt.Sprintf(`test "$(readlink /proc/self/ns/net)" != '%s' || { echo the network is open >&2; exit 125; }`, ours)
	return o.Ctl(append(append([]string{"exec"}, flags...), "-c", guard+"\n"+script)...)
}

func (o *online) inside(format string, args ...any) outcome {
	o.t.Helper()
	return o.run(o.script(fmt.Sprintf(format, args...)))
}

func (o *online) outside(format string, args ...any) outcome {
	o.t.Helper()
	return o.run(o.Command("sh", "-c", fmt.Sprintf(format, args...)))
}

func (o *online) ctl(args ...string) outcome {
	o.t.Helper()
	return o.run(o.Ctl(args...))
}

// curlOutside is curl without parcai, with every name led to loopback.
func (o *online) curlOutside(format string, args ...any) outcome {
	o.t.Helper()
	return o.outside(`curl -sS --noproxy '*' --connect-to ::127.0.0.1: --cacert "$OUTSIDE/ca.pem" `+format, args...)
}

// received returns the one request that a server has had since it was last asked.
func (o *online) received(server *remote.Server) remote.Request {
	o.t.Helper()
	requests := server.Take()
	if len(requests) != 1 {
		o.t.Fatalf("want one request, got %+v", requests)
	}
	return requests[0]
}

func (o *online) receivedNothing(server *remote.Server) {
	o.t.Helper()
	if requests := server.Take(); len(requests) != 0 {
		o.t.Errorf("want no request, got %+v", requests)
	}
}

// outcome is how a command ended. Its methods are assertions.
type outcome struct {
	t              *testing.T
	command        []string
	stdout, stderr string
	status         int
}

func (o *online) run(command *exec.Cmd) outcome {
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	status := rig.Status(command.Run())
	return outcome{o.t, command.Args[1:], stdout.String(), stderr.String(), status}
}

func (r outcome) String() string {
	return fmt.Sprintf("%q ended with %d\nstdout: %.2000s\nstderr: %s", r.command, r.status, r.stdout, r.stderr)
}

func (r outcome) succeeds() outcome {
	r.t.Helper()
	if r.status != 0 {
		r.t.Fatalf("want success: %v", r)
	}
	return r
}

// fails wants the command's own failure, so that one that never ran does not pass.
func (r outcome) fails() outcome {
	r.t.Helper()
	if r.status <= 0 || r.status >= 124 {
		r.t.Fatalf("want the command to fail: %v", r)
	}
	return r
}

func (r outcome) prints(want string) outcome {
	r.t.Helper()
	if r.succeeds().stdout != want {
		r.t.Errorf("want the output %q: %v", want, r)
	}
	return r
}

// says matches stdout and stderr together.
func (r outcome) says(patterns ...string) outcome {
	r.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(r.stdout + r.stderr) {
			r.t.Errorf("want %#q: %v", pattern, r)
		}
	}
	return r
}

func (r outcome) omits(texts ...string) outcome {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.stdout+r.stderr, text) {
			r.t.Errorf("do not want %q: %v", text, r)
		}
	}
	return r
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %q, want %q", what, got, want)
	}
}

func onBothClones(t *testing.T, test func(t *testing.T, kind string)) {
	t.Parallel()
	for _, kind := range []string{"overlay", "copy"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			if !refused(t, kind) {
				test(t, kind)
			}
		})
	}
}
