//go:build linux

package e2e

import (
	"fmt"
	"net"
	"slices"
	"testing"

	"github.com/parcai/parcai/e2e/internal/remote"
	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestTheProxyIsTheOnlyWayOut(t *testing.T) {
	t.Parallel()
	o, nameServer := goOnline(t), remote.ServeNames(t)
	o.Install("webprobe")
	byAddress := o.plain.URL("127.0.0.1", "/hello")
	probes := map[string]string{
		"curl -sSf --noproxy '*' " + byAddress:                     "hello\n",
		"curl -sSf --noproxy '' " + byAddress:                      "hello\n",
		"curl -sSf --noproxy '' --proxytunnel " + byAddress:        "hello\n",
		"webprobe datagram " + nameServer.Address + " a":           "a",
		"webprobe lookup " + nameServer.Address + " blocked.test.": "[127.0.0.1]\n",
	}
	for probe := range probes {
		o.inside("%s", probe).fails()
	}
	o.receivedNothing(o.plain)
	if n := nameServer.Datagrams.Load(); n != 0 {
		t.Errorf("%d datagrams left the sandbox", n)
	}
	for probe, answer := range probes {
		o.outside("%s", probe).prints(answer)
	}
	// Nor is there a device that could lead to any other address.
	o.inside(`sed -n 's/^ *\(.*\):.*/\1/p' /proc/net/dev`).says(`^lo$`)
	o.inside(`tail -n +2 /proc/net/route | cut -f1 | grep -vx lo`).fails()
}

func TestNodeFetchesAtTheFirstAttempt(t *testing.T) {
	t.Parallel()
	rig.Need(t, "node")
	o := goOnline(t)
	const fetch = `env -u NODE_USE_ENV_PROXY node -e 'fetch(process.argv[1]).then(r => r.text()).then(t => process.stdout.write(t))' %s`
	o.inside(fetch, o.secure.URL("api.test", "/hello")).prints("hello\n")
	o.received(o.secure)
	o.inside(fetch, o.secure.URL("blocked.test", "/hello")).fails().says(`allowlist`, `"blocked\.test(:\d+)?"`)
	o.receivedNothing(o.secure)
}

// greeter starts a server that speaks first, as databases do, and returns its port.
func greeter(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			fmt.Fprintln(caller, "greetings")
			caller.Close()
		}
	}()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func TestARawSocketConnectsAtTheFirstAttempt(t *testing.T) {
	t.Parallel()
	o, port := goOnline(t), greeter(t)
	o.inside("probe fetch tcp api.test:%s", port).prints("greetings\n")
	o.inside("probe fetch tcp blocked.test:%s", port).omits("greetings").says(`allowlist`, `blocked\.test`)
}

func TestAnAllowedLocalServiceIsReached(t *testing.T) {
	t.Parallel()
	o, allowed, unlisted := goOnline(t), greeter(t), greeter(t)
	o.network["allowlist"] = []string{"localhost:" + allowed, "localhost:" + o.plain.Port}
	o.save()
	o.inside("probe fetch tcp localhost:%s && probe fetch tcp 127.0.0.1:%[1]s", allowed).prints("greetings\ngreetings\n")
	o.inside("curl -sS %s", o.plain.URL("localhost", "/hello")).prints("hello\n")
	o.inside("probe fetch tcp 127.0.0.1:%s", unlisted).fails()
	o.outside("probe fetch tcp 127.0.0.1:%s", unlisted).prints("greetings\n")
}

func TestAListeningPortIsPublished(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	// The port stays taken until the sandbox is warm, so that no other test is likely to get it.
	reserved, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	address := reserved.Addr().(*net.TCPAddr)
	o.inside("true").succeeds()
	reserved.Close()

	terminal := o.Terminal(o.script(fmt.Sprintf("probe serve tcp %s /tmp/ready & read line", address)))
	terminal.Expect(fmt.Sprintf(`(localhost|127\.0\.0\.1):%d`, address.Port))
	o.outside("probe fetch tcp %s", address).prints("hello\n")
	terminal.Expect("served a caller")
	o.inside("probe fetch tcp %s", address).prints("hello\n")

	o.Run("session", "stop")
	rig.Eventually(t, "the port to close", func() bool { return o.outside("probe fetch tcp %s", address).status != 0 })
}

func TestAnUpstreamProxyIsHonoured(t *testing.T) {
	t.Parallel()
	const password, escaped = "p@ss w0rd-9Xk", "p%40ss%20w0rd-9Xk"
	for _, namedIn := range []string{"config", "environment"} {
		t.Run(namedIn, func(t *testing.T) {
			t.Parallel()
			o := goOnline(t)
			company := remote.ServeProxy(t, "me:"+password, o.secure)
			o.Env = append(o.Env, "NO_PROXY=other.test")
			if url := "http://me:" + escaped + "@" + company.Address; namedIn == "config" {
				o.network["upstream_proxy"] = url
				o.save()
			} else {
				o.Env = append(o.Env, "HTTPS_PROXY="+url)
			}
			o.reaches("api.test", "other.test")
			o.isRefused("blocked.test")
			// A hosts line may turn the name into its address.
			targets := company.Targets()
			if len(targets) != 1 || !slices.Contains([]string{"api.test:" + o.secure.Port, "127.0.0.1:" + o.secure.Port}, targets[0]) {
				t.Errorf("want one tunnel, to api.test; the company's proxy made %q", targets)
			}
			o.run(o.script("env", "--verbose")).succeeds().omits("w0rd")
			o.ctl("exec", "--dry-run", "--", "true").succeeds().omits("w0rd")
			o.ctl("log").succeeds().omits("w0rd")
		})
	}
}
