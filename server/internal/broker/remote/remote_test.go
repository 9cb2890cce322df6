package remote

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/push"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

func TestParseURL(t *testing.T) {
	for url, want := range map[string]string{
		"git@h.test:a/b.git":            "git@h.test:a/b.git",
		"h:~me/b":                       "h:~me/b",
		"[me@h:2222]:b":                 "ssh://me@h:2222/b",
		"me@[::1]:b":                    "me@[::1]:b",
		"ssh://me@corp@h:22/~/a%20b":    "ssh://me@corp@h:22/~/a b",
		"https://token:x@H.test:443/a/": "https://h.test/a",
		"file:///srv/a%20b":             "/srv/a b",
		"./a:b":                         "./a:b",
		"-oProxyCommand=x:y":            "",
		"ssh://-x/y":                    "",
		"ssh://-x@h/y":                  "",
		"h:-y":                          "",
		"`x`@h:y":                       "",
		"h$(x):y":                       "",
		"ssh://h/a%0ab":                 "",
		"https://a%0ahost=b@h/a":        "",
		"ext::sh -c x":                  "",
		"http://h/a":                    "",
	} {
		if a, _, ok := parseURL(url); ok != (want != "") || ok && a.String() != want {
			t.Errorf("%s: got %s, %t", url, a, ok)
		}
	}
}

func TestOnlyAServiceAndAnAddressAreKeptOfACallOfSSH(t *testing.T) {
	for args, want := range map[string]string{
		"-o|SendEnv=GIT_PROTOCOL|-p|2222|git@h|git-upload-pack '/a'": "git@h 2222 git-upload-pack '/a'",
		`-4|-oProxyCommand=x|--|h|git-receive-pack 'it'\''s'\!''`:    `h 0 git-receive-pack 'it'\''s'\!''`,
		"h|/opt/bin/git-upload-pack 'a'":                             "h 0 git-upload-pack 'a'",
		"h|git-lfs-authenticate a/b.git upload":                      "h 0 git-lfs-authenticate a/b.git upload",
		"h|git-lfs-transfer a;id download":                           "h 0 git-lfs-transfer 'a;id' download",
		"h":                                                          "",
		"h|id":                                                       "",
		"h|git-upload-pack 'a';id":                                   "",
		"h|git-upload-pack 'a' 'b'":                                  "",
		"h|git-upload-pack '--help'":                                 "",
		"h;id|git-upload-pack 'a'":                                   "",
		"-p|x|h|git-upload-pack 'a'":                                 "",
	} {
		call, err := parseSSHCall(strings.Split(args, "|"))
		if got := fmt.Sprint(call.destination(), " ", call.port, " ", call.remoteCommand()); (err == nil) != (want != "") || err == nil && got != want {
			t.Errorf("%s: got %s, %v", args, got, err)
		}
	}
}

func TestClassify(t *testing.T) {
	id := strings.Repeat("a", 64)
	servers := []address{{transport: overHTTPS, host: "h", port: 443, path: "/store/a"}}
	for line, want := range map[string]action{
		"GET /a/info/refs?service=git-upload-pack":      listsRefs,
		"POST /a/git-receive-pack":                      pushes,
		"POST /a/info/lfs/objects/batch":                lfsBatch,
		"PUT /a/gitlab-lfs/objects/" + id + "/12":       lfsUploads,
		"POST /a/info/lfs/locks/7/unlock":               lfsLocks,
		"GET /a/info/lfs/locks?path=x":                  lfsReads,
		"GET /store/a/objects/" + id:                    lfsReads,
		"GET /b/objects/" + id:                          other,
		"DELETE /a/info/lfs/objects/" + id:              other,
		"POST /a/git-upload-pack?_method=DELETE":        other,
		"POST /api/x%3F/git-upload-pack":                other,
		"GET /api;/a/info/refs?service=git-upload-pack": other,
		"GET /a/%2e%2e/b/info/lfs/locks":                other,
	} {
		method, path, _ := strings.Cut(line, " ")
		got := classify(httptest.NewRequest(method, "https://h:443"+path, nil), servers)
		if got.action != want || want != other && !strings.HasSuffix(got.path, "/a") {
			t.Errorf("%s: got %+v", line, got)
		}
	}
}

func TestNetrc(t *testing.T) {
	const netrc = "# machine h login no password no\nmachine other login a password b\nmachine H\n login me\n password one\nmachine h login you password two\ndefault login any password all\n"
	for asked, want := range map[[2]string]string{{"h", ""}: "one", {"h", "you"}: "two", {"h", "they"}: "", {"unlisted", ""}: ""} {
		if _, got := netrcLogin(netrc, asked[0], asked[1]); got != want {
			t.Errorf("%q: got %q", asked, got)
		}
	}
}

func TestAnExtraHeaderGoesOnlyToItsURL(t *testing.T) {
	a, _, _ := parseURL("https://git.h.test/org/app.git")
	for url, want := range map[string]bool{
		"": true, "https://git.h.test/": true, "https://*.h.test:443/org": true,
		"https://*.test": false, "https://git.h.test/or": false, "https://git.h.test:8443": false, "http://git.h.test": false, "https://me@git.h.test": false,
	} {
		if got := extraHeaders(gitfile.Settings{{Section: "http", Subsection: url, Key: "extraheader", Value: "A: b"}}, a); (got.Get("A") == "b") != want {
			t.Errorf("%q: got %v", url, got)
		}
	}
}

// answering is a sandbox whose person gives one answer to everything.
type answering struct {
	Sandbox
	yes     bool
	asked   int
	effects []store.EffectRecord
}

func (*answering) Host() *broker.Host { return &broker.Host{StateDir: os.TempDir()} }

func (*answering) Record(broker.Use) {}

func (*answering) Redact(text string) string { return text }

func (a *answering) RecordEffect(effect store.EffectRecord) error {
	a.effects = append(a.effects, effect)
	return nil
}

func (a *answering) Ask(context.Context, broker.Question) (inbox.Answer, error) {
	a.asked++
	return inbox.Answer{Yes: a.yes, By: inbox.ByWatcher}, nil
}

func TestLFSOverSSHUploadsOnlyAfterAYes(t *testing.T) {
	const reading, uploading = "000eversion 1\n0000000abatch\n0001000fput-object 0000", "0011put-object a\n00010008data0000"
	for _, yes := range []bool{false, true} {
		box, want := &answering{yes: yes}, reading
		if yes {
			want += uploading + uploading
		}
		var passed strings.Builder
		call := broker.Call{Stdin: strings.NewReader(reading + uploading + uploading)}
		err := New(box, &Session{}, &Consents{}).holdUploads(t.Context(), transfer{Call: call, remote: remote{address: sshAddress("h", 0, "a")}}, &passed)
		if passed.String() != want || (err == nil) != yes || box.asked != 1 {
			t.Errorf("after %d answers of %t, %q passed: %v", box.asked, yes, &passed, err)
		}
		if want := (store.EffectRecord{Kind: store.Push, What: "uploads LFS files to h:a", Host: "h", Sent: yes, By: inbox.ByWatcher}); len(box.effects) != 1 || box.effects[0] != want {
			t.Errorf("the trail has %+v", box.effects)
		}
	}
}

func TestASubmoduleIsNamedOnlyOnAServerOfTheProjects(t *testing.T) {
	project := t.TempDir()
	for name, content := range map[string]string{
		".git/config":              "[remote.origin]url=git@forge.test:app\n[submodule.b]url=https://else.test/b",
		".gitmodules":              "[submodule.a]path=a\nurl=https://forge.test/a\n[submodule.c]url=https://forge.test:8443/c",
		".git/modules/a/config":    "[remote.origin]url=else.test:a",
		".git/modules/a/HEAD":      "",
		".git/modules/a/objects/x": "",
	} {
		path := filepath.Join(project, name)
		if os.MkdirAll(filepath.Dir(path), 0o755) != nil || os.WriteFile(path, []byte(content), 0o644) != nil {
			t.Fatal("cannot write", name)
		}
	}
	host := &broker.Host{Project: project, Home: project, Git: gitfile.Layout{GitDir: project + "/.git", CommonDir: project + "/.git"}}
	host.Load(&broker.Files{})
	if got := fmt.Sprint(named(host, allSubmodules)); got != "[origin origin https://forge.test/a]" {
		t.Errorf("got %s", got)
	}
}

// remembering is a sandbox whose person has given a lasting yes to each question about LFS.
type remembering struct {
	answering
	keys []string
}

func (r *remembering) Ask(_ context.Context, question broker.Question) (inbox.Answer, error) {
	r.keys = append(r.keys, question.Key)
	return inbox.Answer{Yes: strings.Contains(question.Key, " lfs"), By: inbox.ByEarlierAnswer}, nil
}

func TestALastingYesToLFSGrantsNoPush(t *testing.T) {
	box, r := &remembering{}, remote{address: sshAddress("h", 0, "a")}
	b := New(box, &Session{}, &Consents{})
	for _, locks := range []bool{true, false, false} {
		if err := b.approveUpload(t.Context(), r, locks); err != nil {
			t.Fatal(err)
		}
	}
	if len(box.keys) != 2 || box.keys[0] == box.keys[1] {
		t.Errorf("the keys are %q", box.keys)
	}
	request := push.Request{Updates: []push.Update{{Ref: "refs/heads/new", Effect: push.Creates}}}
	if err := b.approvePush(t.Context(), r, request); err == nil {
		t.Error("the push went through")
	}
}

func TestLFSLeavesTheUsersOwnProxy(t *testing.T) {
	for proxy, want := range map[string]bool{"": true, "http://corp.test:3128": false} {
		host := &broker.Host{Settings: gitfile.Settings{gitfile.SettingNamed("http.proxy", proxy)}, Environ: []string{"NO_PROXY=localhost,.corp.test"}}
		if got := (&Session{lfs: true}).Wire(host, host.Writable).Settings("parcaid", "http://ours"); (len(got) > 0) != want {
			t.Errorf("with %q: got %v", proxy, got)
		}
	}
}

func TestAConsentIsForOneRepositorysPushURL(t *testing.T) {
	project, lib := &repository{}, &repository{}
	all := []remote{
		{address: sshAddress("h", 0, "mirror"), name: "origin", of: project, fetches: true},
		{address: sshAddress("h", 0, "app"), name: "origin", of: project, pushes: true},
		{address: sshAddress("h", 0, "lib"), name: "origin", of: lib, pushes: true},
	}
	for urls, want := range map[string]string{"h:app": "app", "h:lib": "lib", "h:mirror": "", "": ""} {
		c, got := &consent{Agreed: Agreed{Consent: push.Consent{Remote: "origin", URLs: strings.Fields(urls)}}}, ""
		for _, r := range all {
			if c.isFor(r, all) {
				got += r.path
			}
		}
		if got != want {
			t.Errorf("a yes for %q covers %q", urls, got)
		}
	}
}

// pack is endless.
type pack struct{}

func (pack) Read(into []byte) (int, error) { return len(into), nil }

// counting stands for the remote, over ssh or https.
type counting struct{ got int64 }

func (c *counting) Write(data []byte) (int, error) {
	c.got += int64(len(data))
	return len(data), nil
}

func (c *counting) RoundTrip(request *http.Request) (*http.Response, error) {
	_, err := io.Copy(c, request.Body)
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, err
}

func TestALargePushStreams(t *testing.T) {
	const size = 128 << 20
	line := strings.Repeat("0", 40) + " " + strings.Repeat("a", 40) + " refs/tags/v1"
	head := fmt.Sprintf("%04x%s0000", len(line)+4, line)
	for name, send := range map[string]func(*Broker, io.Reader, *counting) error{
		"ssh": func(b *Broker, body io.Reader, to *counting) error {
			return b.holdPush(t.Context(), transfer{Call: broker.Call{Stdin: body}, reply: &push.Reply{}}, to)
		},
		"https": func(b *Broker, body io.Reader, to *counting) error {
			response, err := b.Carry(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "https://h:443/a/git-receive-pack", body), to)
			if err != nil {
				return err
			}
			return response.Body.Close()
		},
	} {
		var before, after runtime.MemStats
		box, server := &answering{yes: true}, &counting{}
		runtime.ReadMemStats(&before)
		err := send(New(box, &Session{}, &Consents{}), io.MultiReader(strings.NewReader(head), io.LimitReader(pack{}, size)), server)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err != nil || box.asked != 1 || server.got != size+int64(len(head)) || used > size/8 {
			t.Errorf("%s: %d questions, %d bytes sent and %d allocated: %v", name, box.asked, server.got, used, err)
		}
	}
}
