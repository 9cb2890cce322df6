//go:build linux

package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// privateRegistry notes what it is asked, and wants a login for all of it.
type privateRegistry struct {
	mu    sync.Mutex
	asked []string
}

func (r *privateRegistry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := request.URL.Path
	if request.Header.Get("Authorization") != "" {
		line += " with a login"
	}
	r.asked = append(r.asked, line)
	w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
	w.WriteHeader(http.StatusUnauthorized)
}

func (r *privateRegistry) take() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	asked := strings.Join(r.asked, "\n")
	r.asked = nil
	return asked
}

// In these files and commands HOST is the registry, and each credential is "made-up".
// Where a tool has a public registry to fall back on, a proxy that refuses stands in its way.
var toolSettings = []struct {
	tool, command string
	// variable moves the folder of the file, or the file itself where folder is "".
	variable, folder, file, content string
	project                         map[string]string
}{
	{
		tool: "npm", command: "npm view @corp/a --fetch-retries=0 --no-update-notifier",
		variable: "NPM_CONFIG_USERCONFIG", file: ".npmrc",
		content: "@corp:registry=http://HOST/FEED/\n//HOST/FEED/:_authToken=made-up\n",
	},
	{
		tool: "pip", command: "pip download a --no-input --retries 0 --disable-pip-version-check",
		variable: "XDG_CONFIG_HOME", folder: ".config", file: "pip/pip.conf",
		content: "[global]\nindex-url = http://me:made-up@HOST/FEED/\n",
	},
	{
		tool: "cargo", command: "cargo generate-lockfile",
		variable: "CARGO_HOME", folder: ".cargo", file: "config.toml",
		content: "[net]\nretry = 0\n[source.crates-io]\nreplace-with = 'corp'\n[source.corp]\nregistry = 'http://me:made-up@HOST/FEED/'\n",
		project: map[string]string{"Cargo.toml": "[package]\nname = 'p'\nversion = '0.1.0'\n[dependencies]\na = '1'\n", "src/lib.rs": ""},
	},
	{
		// Java takes the home from the user's account, which is not this test's.
		tool: "mvn", command: `MAVEN_OPTS="-Duser.home=$HOME -XX:TieredStopAtLevel=1 -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=1" mvn -B -U a:b:1:c`,
		folder: ".m2", file: "settings.xml",
		content: `<settings><mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>http://HOST/FEED/</url></mirror></mirrors>
			<servers><server><id>corp</id><username>me</username><password>made-up</password></server></servers></settings>`,
	},
}

func TestToolsGetTheirSettingsWithoutCredentials(t *testing.T) {
	t.Parallel()
	for _, c := range toolSettings {
		t.Run(c.tool, func(t *testing.T) {
			t.Parallel()
			rig.Need(t, c.tool)
			registry := &privateRegistry{}
			server := httptest.NewServer(registry)
			defer server.Close()
			w := rig.New(t)
			w.Env = append(w.Env, "https_proxy=http://127.0.0.1:1", "no_proxy=127.0.0.1")
			w.Write(".parcai.json", "")
			// By default a login for plain http on this machine stays real.
			w.Write(w.State+"/config.json", `{"secrets": false}`)
			for name, content := range c.project {
				w.Write(name, content)
			}
			save := func(path, feed string) {
				w.Write(path, strings.NewReplacer("HOST", server.Listener.Addr().String(), "FEED", feed).Replace(c.content))
			}
			wantFeed := func(feed string) {
				t.Helper()
				said, _ := w.Ctl("exec", "-c", c.command+" 2>&1; grep -rs made-up ~/.[a-z]* && echo LEAKED").CombinedOutput()
				if asked := registry.take(); !strings.Contains(asked, "/"+feed+"/") || strings.Contains(asked, "login") || strings.Contains(string(said), "LEAKED") {
					t.Errorf("want a request to %s without a login, got %q\n%s", feed, asked, said)
				}
			}

			usual := w.Home + "/" + c.folder + "/" + c.file
			save(usual, "first")
			if said, _ := w.Command("sh", "-c", c.command).CombinedOutput(); !strings.Contains(registry.take(), "with a login") {
				t.Fatalf("on the host the tool sent no login:\n%s", said)
			}
			wantFeed("first")
			save(usual, "edited")
			wantFeed("edited")
			if c.variable == "" {
				return
			}
			rig.Check(t, os.Remove(usual))
			for feed, place := range map[string]string{"in-home": w.Home + "/moved", "outside": w.Outside} {
				save(place+"/"+c.file, feed)
				if c.folder == "" {
					place += "/" + c.file
				}
				w.Env = append(w.Env, c.variable+"="+place)
				wantFeed(feed)
			}
		})
	}
}
