//go:build linux

package remotes

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/remote"
	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestALoginGoesOnlyToGitsOwnRequests(t *testing.T) {
	t.Parallel()
	rig.Need(t, "curl")
	s := newScene(t)
	h := s.serveHTTPS()
	s.giveHelper(h)
	s.clone(h.url("app"))
	s.host("git remote add echo " + h.url("echo") + "; git remote add moved " + h.url("moved") + "; : >$OUTSIDE/helper.log")
	elsewhere := remote.Serve(t)
	withLogin := func(answer http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if _, _, ok := r.BasicAuth(); ok {
				answer(w, r)
			} else {
				w.WriteHeader(http.StatusUnauthorized)
			}
		}
	}
	h.HandleFunc("/echo.git/", withLogin(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Echo", r.Header.Get("Authorization"))
		w.Header().Set("Set-Cookie", "session="+h.ticket)
		fmt.Fprintln(w, "you sent", r.Header.Get("Authorization"), h.password, "override="+r.Header.Get("X-Http-Method-Override")+".")
	}))
	h.HandleFunc("/moved.git/", withLogin(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL("127.0.0.1", "/hello"), http.StatusFound)
	}))

	s.inside(`test -z "$https_proxy$HTTPS_PROXY"; git fetch; git fetch`).succeeds()
	if log := s.Read(s.Outside + "/helper.log"); log != "get in /\nstore in /\n" {
		t.Errorf("the helper's calls were %q", log)
	}
	curl := `curl -sSiL --path-as-is --noproxy '' --cacert $GIT_SSL_CAINFO -x "$(git config --get-urlmatch http.proxy ` + h.url("app") + `)" `
	const refs = "/info/refs?service=git-upload-pack"
	s.inside(curl+"-H 'X-Http-Method-Override: DELETE' '"+h.url("echo")+refs+"'").succeeds().says("you sent Basic withheld", "override=.")
	s.inside(curl + "'" + h.url("moved") + refs + "'").succeeds().says("hello")
	if requests := elsewhere.Take(); len(requests) != 1 || requests[0].Header.Get("Authorization") != "" {
		t.Errorf("the redirect's target got %+v", requests)
	}

	h.Take()
	paths := []string{
		"/api/user", "/app.git/config", "/app.git/info/refs", "/app.git" + refs + "&a=b", "/app.git/../other.git" + refs,
		"/app.git/info/lfs/../../../api/user", "/app.git/info/lfs/objects/%2e%2e/x", "/other.git" + refs,
	}
	s.inside(curl + "'" + h.URL("localhost", strings.Join(paths, "' '"+h.URL("localhost", ""))) + "'; " + curl + "-X DELETE '" + h.url("app") + refs + "'").succeeds()
	requests := h.Take()
	if len(requests) <= len(paths) {
		t.Errorf("only %d requests arrived", len(requests))
	}
	for _, request := range requests {
		if request.Header.Get("Authorization") != "" {
			t.Errorf("this got a login: %+v", request)
		}
	}
	s.inside(curl+"-d 0032nonsense-nonsense-nonsense-nonsense-nonsense-nonsense "+h.url("app")+"/git-receive-pack", "--yes").says("a push that cannot be read")
	if len(h.Take()) > 0 {
		t.Error("an unreadable push was sent")
	}

	s.ctl("session", "stop")
	s.Write(s.Outside+"/password", "wrong")
	s.inside("git fetch").fails().says("did not take your git login")
	if log := s.Read(s.Outside + "/helper.log"); !strings.HasSuffix(log, "get in /\nerase in /\n") {
		t.Errorf("the helper's calls were %q", log)
	}
}

func TestEachSourceOfLoginsInEachKindOfSandbox(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct{ setUp, config string }{
		"netrc, no masking":     {`echo "machine localhost login me password $PASSWORD" >~/.netrc`, `{"secrets": false}`},
		"extraheader, strict":   {`git config --global http.$URL.extraHeader "Authorization: Basic $(printf me:$PASSWORD | base64)"`, `{"secrets": true, "network": {"hosts": {"forge.test": "127.0.0.1"}}}`},
		"store, with sslCAInfo": {`echo https://me:$PASSWORD@localhost:$PORT >~/.git-credentials; git config --global credential.helper store; git config --global http.sslCAInfo $OUTSIDE/ca.pem`, `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t)
			h := s.serveHTTPS()
			if strings.Contains(name, "sslCAInfo") {
				s.Env = s.Env[:len(s.Env)-1]
			}
			s.config(row.config)
			s.host("PASSWORD=" + h.password + " PORT=" + h.Port + " URL=" + h.url("app") + "; " + row.setUp)
			s.clone(h.url("app"))
			if strings.Contains(row.config, "forge.test") {
				s.host("sed -i s/localhost/forge.test/ .git/config ~/.gitconfig")
			}
			s.colleague("app")
			s.inside("git pull -q; "+commit+"GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git push -q; git rev-parse HEAD", "--yes").succeeds().says(s.tip("main"))
			s.inside(commit + s.unseen("git push")).fails().says("nobody could be asked")
			s.searchInside()
		})
	}
}

func TestAServerThatTheRepositoryDoesNotNameWorksAtTheSecondTry(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	h := s.serveHTTPS()
	s.giveHelper(h)
	list := "git ls-remote " + h.url("other")
	s.inside(`test -z "$(git config --get-regexp proxy)"; `+list, "--allow", s.Outside+"/ca.pem").fails().says("run the command again")
	person := s.watch()
	wait := s.start(list)
	person.answers("remote", h.url("other"), "approve")
	wait().succeeds().says("refs/heads/main")
}
