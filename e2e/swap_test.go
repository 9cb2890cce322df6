//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"testing"

	"github.com/parcai/parcai/e2e/internal/remote"
	"github.com/parcai/parcai/e2e/internal/rig"
)

// goSwapping has realToken in $MY_TOKEN, and returns the fake that commands get.
func goSwapping(t *testing.T) (o *online, fake string) {
	o = goMasked(t, "auto")
	o.Env = append(o.Env, "MY_TOKEN="+realToken)
	return o, wantMasked(t, o.inside("echo $MY_TOKEN").succeeds().stdout, "%s\n", realToken)
}

// curlEverywhere sends $MY_TOKEN in a header, as a password, in the query and in the body.
const curlEverywhere = `curl -sS -H "X-Api-Key: $MY_TOKEN" -u "me:$MY_TOKEN" -d "token=$MY_TOKEN" "%s?a=1&key=$MY_TOKEN" %s`

func wantEverywhere(t *testing.T, request remote.Request, token, inBody string) {
	t.Helper()
	same(t, "the header", request.Header.Get("X-Api-Key"), token)
	same(t, "the password", request.Password, token)
	same(t, "the query", request.Query, "a=1&key="+token)
	same(t, "the body", request.Body, "token="+inBody)
}

func TestOnlyABoundHostGetsTheRealValue(t *testing.T) {
	t.Parallel()
	o, fake := goSwapping(t)
	bound := o.secure.URL("api.test", "/hello")
	for flag, protocol := range map[string]string{"--http1.1": "1.1", "--http2": "2", "--http2 --noproxy '*'": "2"} {
		o.inside(curlEverywhere, bound, flag+" -w %{http_version}").prints("hello\n" + protocol)
		wantEverywhere(t, o.received(o.secure), realToken, fake)
	}

	o.inside(curlEverywhere, o.secure.URL("other.test", "/hello"), "").prints("hello\n")
	wantEverywhere(t, o.received(o.secure), fake, fake)
	o.inside(curlEverywhere, o.plain.URL("api.test", "/hello"), "").prints("hello\n")
	wantEverywhere(t, o.received(o.plain), fake, fake)

	// A server that answers to several names goes by the Host header.
	o.inside(curlEverywhere, bound, "--fail -H 'Host: other.test'").fails()
	o.receivedNothing(o.secure)

	o.config["secret_hosts"] = object{"MY_TOKEN": object{"hosts": []string{"api.test"}, "bodies": true}}
	o.save()
	o.inside(curlEverywhere, bound, "").prints("hello\n")
	wantEverywhere(t, o.received(o.secure), realToken, realToken)
}

func TestAnUntrustedServerGetsNothing(t *testing.T) {
	t.Parallel()
	o, fake := goSwapping(t)
	stranger := remote.NewAuthority(t).ServeTLS(t, "api.test")
	// Even if the client does not care.
	const careless = "--insecure --fail-with-body"
	o.inside(curlEverywhere, stranger.URL("api.test", "/hello"), careless).fails().says("certificate")
	o.receivedNothing(stranger)

	o.inside(curlEverywhere, o.secure.URL("api.test", "/hello"), careless).prints("hello\n")
	wantEverywhere(t, o.received(o.secure), realToken, fake)
	o.curlOutside("%s %s", careless, stranger.URL("api.test", "/hello")).prints("hello\n")
}

func TestRealClientsTrustTheProxy(t *testing.T) {
	t.Parallel()
	o, fake := goSwapping(t)
	o.Install("webprobe")
	o.Write("get.js", `fetch(process.argv[2], {headers: {Authorization: "Bearer " + process.argv[3]}})
		.then(response => response.text()).then(text => process.stdout.write(text))`)
	o.Write("get.py", `import sys, urllib.request as web
request = web.Request(sys.argv[1], headers={"Authorization": "Bearer " + sys.argv[2]})
sys.stdout.buffer.write(web.urlopen(request).read())
`)
	for tool, client := range map[string]string{"go": "webprobe get", "node": "node get.js", "python3": "python3 get.py"} {
		t.Run(tool, func(t *testing.T) {
			if tool != "go" {
				rig.Need(t, tool)
			}
			o := *o
			o.t = t
			for host, token := range map[string]string{"api.test": realToken, "other.test": fake} {
				o.inside(`%s %s "$MY_TOKEN"`, client, o.secure.URL(host, "/hello")).prints("hello\n")
				same(t, "the header at "+host, o.received(o.secure).Header.Get("Authorization"), "Bearer "+token)
			}
		})
	}
}

func TestGitClonesAndPushesWithASecretFromAFile(t *testing.T) {
	t.Parallel()
	git := rig.Need(t, "git")
	o := goMasked(t, "auto")
	o.Write(".env", "MY_TOKEN="+realToken+"\n")
	o.Write(o.Home+"/.gitconfig", "[user]\nname = Tester\nemail = tester@example.test\n")
	o.outside(`cd "$OUTSIDE" && git init -q --bare -b main origin.git`).succeeds()
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Root: "/git", Env: []string{
		"GIT_PROJECT_ROOT=" + o.Outside, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1", "REMOTE_USER=me",
	}}
	o.secure.HandleFunc("/git/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != realToken {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})

	const clone = `. ./.env && cd /tmp && GIT_TERMINAL_PROMPT=0 git clone -q %s `
	bound := o.secure.URL("me:$MY_TOKEN@api.test", "/git/origin.git")
	o.run(o.script(fmt.Sprintf(clone, bound)+"one && cd one && echo pushed >file && git add file && git commit -qm first && git push -q origin HEAD:main", "--yes")).succeeds()
	o.outside(`git -C "$OUTSIDE/origin.git" show main:file`).prints("pushed\n")
	o.inside(clone+"two && cat two/file two/.git/config", bound).succeeds().says("^pushed$").omits(realToken)
	o.run(o.script(". ./.env; git ls-remote " + o.secure.URL("me:$MY_TOKEN@other.test", "/git/origin.git") + " || exit 1")).fails().says("Authentication failed")
}
