package intercept

import (
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/testkit"
)

func TestFirstUsesAgreeOnOneCA(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "ca")
	var loads sync.WaitGroup
	var certs [8]string
	for i := range certs {
		loads.Go(func() { certs[i] = string(must(LoadCA(dir)).PEM()) })
	}
	loads.Wait()
	for _, cert := range certs {
		same(t, "certificate", cert, certs[0])
	}
	same(t, "holds the key", strings.Contains(certs[0], "PRIVATE"), false)
	same(t, "files", len(must(os.ReadDir(dir))), 1)
	same(t, "mode", must(os.Stat(filepath.Join(dir, caFile))).Mode(), 0o600)
}

func TestRenewalKeepsOldTrustWorking(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	old := must(loadCA(dir, now.Add(-caLifetime+caRenewal/2)))
	renewed := must(LoadCA(dir))
	same(t, "renewed", renewed.cert.NotAfter.After(now.Add(caRenewal)), true)
	same(t, "stored", must(LoadCA(dir)).cert.Equal(renewed.cert), true)
	for _, name := range []string{host, "192.0.2.1", "2001:db8::1", strings.Repeat("long.", 30) + "test"} {
		_, err := must(renewed.leaf(name, now)).Leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: poolOf(old)})
		same(t, name, err, nil)
	}
}

func TestDamagedCAIsReportedAndKept(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, caFile)
	cert := string(must(LoadCA(dir)).PEM())
	key := string(must(os.ReadFile(path)))[len(cert):]
	for _, content := range []string{"", cert, key, cert + key[:60], string(must(LoadCA(t.TempDir())).PEM()) + key} {
		same(t, "write", os.WriteFile(path, []byte(content), 0o600), nil)
		_, err := LoadCA(dir)
		mentions(t, fmt.Sprint(err, problem.HintOf(err)), "damaged", path, "delete")
		same(t, "file", string(must(os.ReadFile(path))), content)
	}
}

func TestLeafCache(t *testing.T) {
	ca, now := must(LoadCA(t.TempDir())), time.Now()
	first := must(ca.leaf(host, now))
	same(t, "cached", must(ca.leaf(host, now)) == first, true)
	same(t, "cached when old", must(ca.leaf(host, now.Add(leafLifetime-time.Hour))) == first, false)
	for i := range maxLeaves + 1 {
		must(ca.leaf(fmt.Sprintf("h%d.test", i), now))
	}
	same(t, "bounded", len(ca.leaves) <= maxLeaves, true)
}

const (
	// The flag is Python's default from 3.13 on.
	pythonClient = `import http.client, socket, ssl, sys
host, port, ca, key = sys.argv[1:]
context = ssl.create_default_context(cafile=ca)
context.verify_flags |= ssl.VERIFY_X509_STRICT
c = http.client.HTTPSConnection(host)
c.sock = context.wrap_socket(socket.create_connection(("127.0.0.1", int(port))), server_hostname=host)
c.request("GET", "/", headers={"X-Key": key})
print(c.getresponse().read().decode())`
	nodeClient = `const [host, port, key] = process.argv.slice(1)
require("https").get({host: "127.0.0.1", port, servername: host, headers: {host, "x-key": key}}, r => r.pipe(process.stdout))`
)

func TestRealClientsTrustTheCA(t *testing.T) {
	r := newRig(t, true, true, func(w http.ResponseWriter, r *http.Request) {
		if _, secret, _ := r.BasicAuth(); secret != token.Real && r.Header.Get("X-Key") != token.Real {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if !strings.HasSuffix(r.URL.Path, "/HEAD") {
			fmt.Fprintf(w, "%s\trefs/heads/%s\n", strings.Repeat("1", 40), token.Real) // as git's dumb protocol lists a branch
		} else {
			put(w, "ref: refs/heads/main\n")
		}
	})
	home := t.TempDir()
	ca := filepath.Join(home, "ca.pem")
	same(t, "write", os.WriteFile(ca, r.options.CA.PEM(), 0o600), nil)
	_, port, _ := net.SplitHostPort(r.address)
	proxy := connectProxy(t, r)
	for tool, args := range map[string][]string{
		"curl":    {"-sS", "--compressed", "--cacert", ca, "-x", proxy, "-u", "u:" + token.Fake, base},
		"git":     {"-c", "http.proxy=" + proxy, "ls-remote", "https://u:" + token.Fake + "@" + host + "/repo"},
		"python3": {"-c", pythonClient, host, port, ca, token.Fake},
		"node":    {"-e", nodeClient, host, port, token.Fake},
	} {
		t.Run(tool, func(t *testing.T) {
			cmd := exec.Command(testkit.Need(t, tool), args...)
			cmd.Dir = home
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_SSL_CAINFO=" + ca, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "NODE_EXTRA_CA_CERTS=" + ca}
			out, err := cmd.CombinedOutput()
			same(t, "exit", err, nil)
			mentions(t, string(out), "refs/heads/"+token.Fake)
		})
	}
}

// connectProxy hands every CONNECT to the rig, and returns its own URL.
func connectProxy(t *testing.T, r *rig) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
		r.Serve(conn, host, 443)
	}))
	t.Cleanup(server.Close)
	return server.URL
}
