//go:build linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/remote"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// open is a world with default masking and the host's network. Its .env has realToken,
// which is bound to its TLS server under the names localhost and api.test.
type open struct{ *online }

func goOpen(t *testing.T) open {
	rig.Need(t, "curl")
	authority := remote.NewAuthority(t)
	o := open{&online{t: t, secure: authority.ServeTLS(t, "localhost", "api.test", "other.test"), plain: remote.Serve(t), World: rig.New(t)}}
	o.Write(o.Outside+"/ca.pem", authority.PEM)
	o.Write(".env", "MY_TOKEN="+realToken+"\n")
	o.network = object{"ca_file": o.Outside + "/ca.pem"}
	o.config = object{"network": o.network, "secret_hosts": object{"MY_TOKEN": []string{"localhost:" + o.secure.Port, "api.test:" + o.secure.Port}}}
	o.save()
	o.Install("webprobe")
	return o
}

// sh runs a script that has loaded .env.
func (o open) sh(format string, args ...any) outcome {
	o.t.Helper()
	return o.ctl("exec", "-c", "set -a; . ./.env; "+fmt.Sprintf(format, args...))
}

// curl looks no name up.
func (o open) curl(host, path, flags string) outcome {
	o.t.Helper()
	return o.sh(`curl -sS --connect-to ::127.0.0.1: -H "Authorization: Bearer $MY_TOKEN" %s %s`, flags, o.secure.URL(host, path))
}

func (o open) sent(token string) {
	o.t.Helper()
	same(o.t, "the header", o.received(o.secure).Header.Get("Authorization"), "Bearer "+token)
}

func (o open) fake() string {
	o.t.Helper()
	return wantMasked(o.t, o.sh("echo $MY_TOKEN").succeeds().stdout, "%s\n", realToken)
}

func TestFakesAreSwappedOnTheOpenNetwork(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	fake := o.fake()
	o.sh("env").succeeds().omits("_PROXY", "_proxy")
	const search = `cat /proc/[0-9]*/environ; grep -rsa -D skip "$0" "$HOME" /tmp /var/tmp /run /dev/shm /etc; true`
	o.run(o.Command("sh", "-c", `grep -rs "$0" "$HOME/project"`, realToken)).says(realToken)
	o.ctl("exec", "--", "sh", "-c", search, realToken[:16]).succeeds().omits(realToken)
	o.curl("api.test", "/hello", "").prints("hello\n")
	o.sent(realToken)
	o.curl("other.test", "/hello", "").prints("hello\n")
	o.sent(fake)
	o.ctl("log").says(`api\.test.*MY_TOKEN`).omits("other.test:" + o.secure.Port + " ")

	o.Write("get.js", `fetch(process.argv[2], {headers: {Authorization: "Bearer " + process.env.MY_TOKEN}}).then(r => r.text()).then(t => process.stdout.write(t))`)
	// It hides its memory, as agents do, and greets long after it has connected, from a thread and over a mapped address.
	o.Write("slow.py", `import ctypes, os, socket, ssl, sys, threading, time
def get():
    plain = socket.socket(socket.AF_INET6 if socket.has_dualstack_ipv6() else socket.AF_INET)
    plain.connect(("::ffff:127.0.0.1" if plain.family == socket.AF_INET6 else "127.0.0.1", int(sys.argv[1])))
    time.sleep(0.3)
    s = ssl.create_default_context().wrap_socket(plain, server_hostname="localhost")
    s.sendall(f"GET /hello HTTP/1.0\r\nHost: localhost:{sys.argv[1]}\r\nAuthorization: Bearer {os.environ['MY_TOKEN']}\r\n\r\n".encode())
    sys.stdout.buffer.write(s.makefile("rb").read().split(b"\r\n\r\n")[1])
ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
threading.Thread(target=get).start()
`)
	url := o.secure.URL("localhost", "/hello")
	for tool, client := range map[string]string{"sh": "webprobe get " + url + " $MY_TOKEN", "node": "node get.js " + url, "python3": "python3 slow.py " + o.secure.Port} {
		t.Run(tool, func(t *testing.T) {
			rig.Need(t, tool)
			inner := *o.online
			inner.t = t
			open{&inner}.sh("%s", client).prints("hello\n")
			open{&inner}.sent(realToken)
		})
	}

	o.sh(`seq 40 | xargs -P 40 -I @ curl -sS --connect-to ::127.0.0.1: -H "Authorization: Bearer $MY_TOKEN" %s`, o.secure.URL("api.test", "/hello")).
		prints(strings.Repeat("hello\n", 40))
	for _, request := range o.secure.Take() {
		same(t, "one of many headers", request.Header.Get("Authorization"), "Bearer "+realToken)
	}
}

func TestDefaultMaskingKeepsTheHostsNetwork(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	ours, err := os.Readlink("/proc/self/ns/net")
	rig.Check(t, err)
	o.sh("readlink /proc/self/ns/net").prints(ours + "\n")
	o.sh("curl -sS %s", o.plain.URL("localhost", "/hello")).prints("hello\n")
	o.ctl("exec", "--dry-run", "--", "true").says(`^network +open$`, `^swap .*port `+o.secure.Port)

	echo, err := net.ListenPacket("udp", "127.0.0.1:0")
	rig.Check(t, err)
	defer echo.Close()
	go func() {
		buffer := make([]byte, 64)
		if n, from, err := echo.ReadFrom(buffer); err == nil {
			_, _ = echo.WriteTo(buffer[:n], from)
		}
	}()
	// On ports that are diverted: UDP, a server that speaks first, cleartext, and no server at all.
	greeter, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	go func() {
		if conn, err := greeter.Accept(); err == nil {
			_, _ = io.WriteString(conn, "220 ready\n")
			conn.Close()
		}
	}()
	o.config["secret_hosts"] = object{"MY_TOKEN": []string{echo.LocalAddr().String(), greeter.Addr().String(), "localhost:" + o.plain.Port}}
	o.save()
	o.sh("webprobe datagram %s ping", echo.LocalAddr()).prints("ping")
	o.sh("curl -sS telnet://%s", greeter.Addr()).prints("220 ready\n")
	o.sh("curl -sS %s", o.plain.URL("localhost", "/hello")).prints("hello\n")
	greeter.Close()
	o.sh("curl -sS telnet://%s", greeter.Addr()).fails().says(`curl: \(7\)`)

	o.config["secret_hosts"] = nil
	o.save()
	rig.Check(t, os.Remove(o.Project+"/.env"))
	o.ctl("exec", "--dry-run", "--", "true").says(`^network +open$`).omits("swap", "parcai-ca")
	o.ctl("exec", "--", "env").succeeds().omits("SSL_CERT_FILE")
}

func TestAFakeThatFailsIsNamedWithItsRemedy(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	o.Write(o.State+"/config.json", "// Mine.\r\n{\r\n  \"Network\": {\"ca_file\": \""+o.Outside+"/ca.pem\"}, // ours\r\n}\r\n")
	o.Env = append(o.Env, "CURL_CA_BUNDLE="+o.Outside+"/ca.pem")
	o.secure.HandleFunc("/private", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+realToken {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	host := "api.test:" + o.secure.Port
	o.Write("call.sh", `curl -fsS --connect-to ::127.0.0.1: -H "Authorization: Bearer $MY_TOKEN" `+o.secure.URL("api.test", "/private"))
	call := func() outcome { return o.ctl("exec", "--allow", o.Outside, "-c", "set -a; . ./.env; sh call.sh") }
	call().fails().says("MY_TOKEN is a fake", "secrets bind MY_TOKEN HOST", "secrets unmask MY_TOKEN")
	// curl takes a 401 for a success.
	o.curl("api.test", "/private", "-k").succeeds().says("secrets bind MY_TOKEN " + host)

	o.ctl("secrets", "bind", "MY_TOKEN", host).succeeds().says("all your projects")
	call().succeeds().omits("fake")
	o.fake()

	o.ctl("secrets", "unmask", "MY_TOKEN").succeeds()
	o.sh("echo $MY_TOKEN").prints(realToken + "\n")
	o.ctl("secrets").says(`MY_TOKEN +\.env +stays real`)
	o.Write(o.Home+"/other/.env", o.Read(".env"))
	o.ctl("--project", o.Home+"/other", "exec", "--", "cat", o.Home+"/other/.env").says("MY_TOKEN=").omits(realToken)
	o.ctl("secrets", "mask", "MY_TOKEN").succeeds()
	o.fake()
	o.nothingIsStaged()

	before := o.Read(o.State + "/config.json")
	if !strings.HasPrefix(before, "// Mine.\r\n") || !strings.Contains(before, "// ours\r\n") || strings.Contains(before, "unmask") {
		t.Errorf("the user's file is now %q", before)
	}
	o.ctl("secrets", "unmask", "MY_TOKN").says("no secret here is named MY_TOKN")
	o.sh("%s secrets unmask MY_TOKEN", rig.Program("parcaictl")).omits("now get")
	same(t, "the user's file", o.Read(o.State+"/config.json"), before)
}

func TestAClientWithItsOwnRootsIsNamedAndThenLetBy(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	o.Write("roots.pem", o.Read(o.Outside+"/ca.pem"))
	const own = "--cacert roots.pem --capath /nonexistent"
	o.curl("api.test", "/hello", own).fails().says(`api\.test did not accept parcai's certificate.*MY_TOKEN`, "secrets unmask MY_TOKEN")
	o.curl("api.test", "/hello", own).prints("hello\n")
	o.sent(o.fake())
	o.ctl("secrets", "unmask", "MY_TOKEN").succeeds()
	o.curl("api.test", "/hello", own).prints("hello\n")
	o.sent(realToken)
}

func TestTheWaysToARealValue(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	o.Env = append(o.Env, "GITHUB_TOKEN="+realGitHub, "DATABASE_URL=postgres://app:"+realSecond+"@localhost/app")
	const show = "echo $MY_TOKEN $GITHUB_TOKEN $DATABASE_URL"
	o.sh(show).says(realSecond, "ghp_").omits(realToken, realGitHub)
	o.ctl("exec", "--env", "GITHUB_TOKEN", "-c", show).says(realGitHub)

	for _, key := range []string{`"secrets": false`, `"unmask": ["MY_TOKEN"]`} {
		o.Write(".parcai.json", "{"+key+"}")
		o.sh(show).says("not trusted").omits(realToken)
		o.ctl("trust").succeeds()
		o.sh(show).says(realToken).omits(realGitHub)
	}
	rig.Check(t, os.Remove(o.Project+"/.parcai.json"))
	o.fake()
	o.ctl("exec", "--secrets", "-c", show).succeeds().omits(realSecond)
}

func TestACompanysProxyStaysInTheWay(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	company := remote.ServeProxy(t, "me:"+realSecond, o.secure)
	o.Env = append(o.Env, "https_proxy=http://me:"+realSecond+"@"+company.Address)
	o.sh("env").says("^https_proxy=").omits(realSecond)
	for host, token := range map[string]string{"api.test": realToken, "other.test": o.fake()} {
		o.sh(`curl -sS -H "Authorization: Bearer $MY_TOKEN" %s`, o.secure.URL(host, "/hello")).prints("hello\n")
		o.sent(token)
	}
}

func TestSecretFilesAreMaskedInPlace(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	o.Write("config/.env", "OTHER_TOKEN="+realSecond+"\n")
	inPlace := func(script string) outcome { return o.ctl("exec", "--in-place", "-c", script) }
	inPlace("cat .env config/.env; echo made >made").says("MY_TOKEN=", "OTHER_TOKEN=").omits(realToken, realSecond)
	same(t, "the new file", o.Read("made"), "made\n")
	inPlace(`. ./.env; curl -sS -H "Authorization: Bearer $MY_TOKEN" ` + o.secure.URL("localhost", "/hello")).prints("hello\n")
	o.sent(realToken)
	inPlace("echo A=1 >>.env").fails().says(`\.env is .*masked`, "--apply")
	inPlace("sed -i s/a/b/ .env").fails().says(`\.env is .*masked`, "--apply")
	inPlace("mv config moved; rm .env; cat moved/.env").fails().omits(realSecond)

	// As an editor saves.
	o.Write("saved", "PORT=1\nGITHUB_TOKEN="+realGitHub+"\n")
	rig.Check(t, os.Rename(o.Project+"/saved", o.Project+"/.env"))
	o.Write("new/.env.local", "MY_TOKEN="+realToken+"\n")
	inPlace("cat .env new/.env.local").says("^PORT=1$", "MY_TOKEN=").omits(realGitHub, realToken)

	o.ctl("exec", "--rw", "config", "-c", "cat config/.env; echo real >config/file").says("OTHER_TOKEN=").omits(realSecond)
	same(t, "the granted file", o.Read("config/file"), "real\n")
	o.ctl("exec", "--rw", "config/.env", "--", "cat", "config/.env").says(realSecond)
}

func TestADatabasePasswordIsLedToUnmask(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	o.Write(".env", "DATABASE_URL=postgres://app:"+realSecond+"@db.acme.test/app\n")
	o.ctl("secrets", "bind", "DATABASE_URL", "db.acme.test:5432").fails().says("cannot be swapped", "secrets unmask DATABASE_URL")
	o.ctl("exec", "--apply", "-c", "sed -i s/db.acme.test/localhost/ .env").says("edit on the host", "secrets unmask DATABASE_URL")
	o.ctl("secrets", "unmask", "DATABASE_URL").succeeds()
	o.ctl("exec", "--apply", "-c", "sed -i s/db.acme.test/localhost/ .env").succeeds()
	same(t, "the file", o.Read(".env"), "DATABASE_URL=postgres://app:"+realSecond+"@localhost/app\n")
}

func TestARunningProcessKeepsARotatedKey(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	old, url := o.fake(), o.secure.URL("localhost", "/hello")
	terminal := o.Terminal(o.Ctl("exec", "-c", `. ./.env; echo ready; read go; curl -sS -H "Authorization: Bearer $MY_TOKEN" `+url))
	terminal.Expect("ready")
	o.Write(".env", "MY_TOKEN="+realSecond+"\n")
	o.curl("localhost", "/hello", "").prints("hello\n")
	o.sent(realSecond)
	terminal.Type("\n")
	terminal.Expect("hello")
	o.sent(realToken)
	terminal.Ends(0)

	o.sh(`curl -sS -H "Authorization: Bearer %s" %s`, old, url).succeeds()
	o.sent(old)
}

func TestASaveUnderACommandInPlaceIsTold(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	saveTwice := func() {
		for range 2 { // The second may get the first inode again.
			o.Write(o.Outside+"/saved", o.Read(".env"))
			rig.Check(t, os.Rename(o.Outside+"/saved", o.Project+"/.env"))
		}
	}
	o.ctl("exec", "--in-place", "--", "cat", ".env").omits(realToken, "saved")
	saveTwice()
	o.ctl("exec", "--in-place", "--", "cat", ".env").omits(realToken, "saved")

	terminal := o.Terminal(o.Ctl("exec", "--in-place", "-c", "echo ready; read go"))
	terminal.Expect("ready")
	saveTwice()
	terminal.Type("\n")
	terminal.Expect(`the host saved \.env while the command ran`)
}
