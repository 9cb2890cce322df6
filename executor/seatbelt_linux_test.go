package executor

import (
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/testkit"
)

// A script takes the place of sandbox-exec. It notes its arguments, and confines nothing.
func TestSeatbeltLaunch(t *testing.T) {
	dir := testkit.TempDir(t)
	tool, granted := filepath.Join(dir, "sandbox-exec"), dir+`/a "b") c`
	script := "#!" + testkit.Need(t, "bash") + "\nprintf '%s\\n' \"$@\" >\"$0.args\"\nexec -a parcai-unconfined /proc/$PPID/exe\n"
	if err := os.WriteFile(tool, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	s, err := launchSeatbelt(tool, plan.Plan{OwnPaths: true, Gateway: &plan.Gateway{}, Mounts: []plan.Mount{{Kind: plan.Writable, Target: granted, Source: granted}}})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close(0)
	gateway := s.TakeGateway()
	defer gateway.Close()
	proxy, err := url.Parse(s.ProxyURL())
	if err != nil {
		t.Fatal(err)
	}
	token, _ := proxy.User.Password()
	host, port, _ := net.SplitHostPort(gateway.Proxy.Addr().String())
	if host != "127.0.0.1" || proxy.Host != host+":"+port || token != s.ProxyToken() || len(token) < 26 {
		t.Errorf("%s for %s, with the token %q", proxy, gateway.Proxy.Addr(), s.ProxyToken())
	}
	noted, _ := os.ReadFile(tool + ".args")
	args := string(noted)
	for _, want := range []string{"-p\n(version 1)", ":" + port + `"`, "\n-D\nPATH_", "=" + granted + "\n", "\n--\n/proc/self/exe\nparcai-supervisor\n"} {
		if !strings.Contains(args, want) {
			t.Errorf("no %q in %s", want, args)
		}
	}
	if strings.Contains(args, token) {
		t.Error("the token is in the arguments, which every user can list")
	}
}
