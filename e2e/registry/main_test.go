//go:build linux

// Package registry tests real clients against private servers, with the default
// masking and no configuration but the servers' certificates.
package registry

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/remote"
	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m, testkit.Unprivileged)) }

// secret is the one real credential. Where a tool encodes it, the user's name is "me".
const secret = "r3alT0k3n9f8e7d6c5b4a3Zy"

// company is a world with a server on loopback, whose authority is in a file in the home.
type company struct {
	*rig.World
	*remote.Server
	t        *testing.T
	ca, host string
}

func newCompany(t *testing.T, tools ...string) *company {
	t.Parallel()
	for _, tool := range tools {
		rig.Need(t, tool)
	}
	authority := remote.NewAuthority(t)
	c := &company{World: rig.New(t), Server: authority.ServeTLS(t, "localhost", "registry.test"), t: t, host: "localhost"}
	c.ca = c.Home + "/certs/company.pem"
	c.Write(c.ca, authority.PEM)
	c.Write(".parcai.json", "")
	return c
}

// moveAway gives the server another machine's name, since a variable's login to this one stays real.
func (c *company) moveAway() {
	c.host = "registry.test"
	c.Write(c.State+"/config.json", `{"network": {"hosts": {"registry.test": "127.0.0.1"}, "allowlist": ["registry.test"]}}`)
}

// fill puts in the server's HOST, the file of its CA and the SECRET.
func (c *company) fill(text string) string {
	return strings.NewReplacer("@HOST@", c.host+":"+c.Port, "@CA@", c.ca, "@SECRET@", secret).Replace(text)
}

func (c *company) save(path, text string) {
	c.Write(strings.Replace(path, "~", c.Home, 1), c.fill(text))
}

func (c *company) export(settings ...string) {
	for _, setting := range settings {
		c.Env = append(c.Env, c.fill(setting))
	}
}

// private serves a pattern to whoever has the secret, and echoes their login.
func (c *company) private(pattern string, handler http.HandlerFunc) {
	c.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		login := r.Header.Get("Authorization")
		w.Header().Set("X-Echo", login)
		if _, password, _ := r.BasicAuth(); password != secret && !strings.HasSuffix(login, secret) {
			w.Header().Set("WWW-Authenticate", `Basic realm="private"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler(w, r)
	})
}

func (c *company) file(pattern, kind, content string) {
	c.private(pattern, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", kind)
		_, _ = io.WriteString(w, content)
	})
}

// showAll prints all that a command can read of the user's and the session's.
const showAll = `env; find "$HOME" "$OUTSIDE" /tmp /run /proc/[0-9]*/environ -type f -size -1000k -exec cat {} + 2>/dev/null; true`

// works wants a confined script to print want and to see no real value, and the trail to name the credential.
func (c *company) works(script, want, credential string, hidden ...string) {
	c.t.Helper()
	const end = "\n-- all that it can read --\n"
	out, err := c.Ctl("exec", "-c", c.fill("("+script+") 2>&1 && echo '"+end+"' && { "+showAll+"; }")).CombinedOutput()
	if said, _, _ := strings.Cut(string(out), end); err != nil || !strings.Contains(said, want) {
		c.t.Fatalf("want %q, got %v:\n%s", want, err, said)
	}
	unconfined, _ := c.Command("sh", "-c", strings.Replace(showAll, " /tmp /run /proc/[0-9]*/environ", "", 1)).Output()
	if !bytes.Contains(unconfined, []byte(secret)) {
		c.t.Error("the search does not find the secret even on the host")
	}
	trail := c.Run("log", "--json")
	for _, value := range append(hidden, secret, base64.RawStdEncoding.EncodeToString([]byte("me:"+secret))) {
		if at := strings.Index(string(out)+trail, value); at >= 0 {
			c.t.Errorf("a real value shows after %q", (string(out) + trail)[max(0, at-200):at])
		}
	}
	if !strings.Contains(trail, `"`+credential+`"`) {
		c.t.Errorf("the trail does not name %s:\n%s", credential, trail)
	}
}

func tarball(t *testing.T, files map[string]string) string {
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	archive := tar.NewWriter(packer)
	for name, content := range files {
		rig.Check(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))}))
		_, _ = io.WriteString(archive, content)
	}
	rig.Check(t, archive.Close())
	rig.Check(t, packer.Close())
	return out.String()
}

func zipped(t *testing.T, files map[string]string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, content := range files {
		w, err := archive.Create(name)
		rig.Check(t, err)
		_, _ = io.WriteString(w, content)
	}
	rig.Check(t, archive.Close())
	return out.String()
}
