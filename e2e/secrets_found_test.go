//go:build linux

package e2e

import (
	"strings"
	"testing"
)

func TestByDefaultOnlyWhatWorksElsewhereIsFaked(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	const local = "Lc5Vb8Nm3Qa6Ws9Ed2Rf7Tg4Yh1Uj0Ik"
	files := map[string]string{
		".env copy":               "A_TOKEN=" + realToken + " # was " + realSecond + "\n",
		"#.env#":                  "NOTE=" + realGitHub + "\n",
		"appsettings.json":        `{"Mail": {"ApiKey": "` + realToken + `"} "broken": true}`,
		"terraform.tfvars":        `db_password = "` + realToken + "\"\n",
		".streamlit/secrets.toml": "[openai]\napi_key = '" + realToken + "'\n",
		".mcp.json":               `{"mcpServers": {"a": {"args": ["--token", "` + realSecond + `"]}}}`,
		"config/master.key":       realSecond,
		".env":                    "DB_HOST=localhost\nDB_PASSWORD=" + local + "\nREPORTS_HOST=db.example\nREPORTS_PASSWORD=" + realToken + "\n",
	}
	for name, content := range files {
		o.Write(name, content)
	}
	o.Env = append(o.Env, "SESSION_SECRET="+local)
	o.ctl("exec", "-c", "find . -type f -exec cat {} +; env").succeeds().
		says("DB_PASSWORD="+local, "SESSION_SECRET="+local, `"broken"`).omits(realToken, realSecond, realGitHub)
	o.nothingIsStaged()

	o.sh("sed -i s/db.example/localhost/ .env").succeeds()
	if refused := o.ctl("apply"); !strings.Contains(refused.stdout+refused.stderr, "REPORTS_PASSWORD would no longer be masked") {
		t.Errorf("want a refusal: %v", refused)
	}
	same(t, "the host's .env", o.Read(".env"), files[".env"])
}

func TestAKeyGoesToTheGatewayBesideIt(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	o.Write(".env", "ANTHROPIC_BASE_URL="+o.secure.URL("api.test", "/v1")+"\nANTHROPIC_API_KEY="+realModel+"\nOPENAI_BASE_URL="+o.secure.URL("other.test", "/v1")+"\n")
	o.Env = append(o.Env, "OPENAI_API_KEY="+realToken)
	const send = `curl -sS --connect-to ::127.0.0.1: -H "x-api-key: $ANTHROPIC_API_KEY" -H "X-Note: $ANTHROPIC_API_KEY" -H "Authorization: Bearer $OPENAI_API_KEY" %s`
	o.sh(send, o.secure.URL("api.test", "/hello")).prints("hello\n")
	header := o.received(o.secure).Header
	same(t, "the key", header.Get("X-Api-Key"), realModel)
	wantMasked(t, header.Get("X-Note"), "%s", realModel)

	// The project's file names a gateway for the environment's key too.
	o.sh(send, o.secure.URL("other.test", "/hello")).prints("hello\n")
	wantMasked(t, o.received(o.secure).Header.Get("Authorization"), "Bearer %s", realToken)
}

func TestAProjectsRegistryGetsTheEnvironmentsToken(t *testing.T) {
	t.Parallel()
	o := goOpen(t)
	registry := "//api.test:" + o.secure.Port + "/:_authToken="
	o.Write(".npmrc", registry+"${NPM_TOKEN}\n"+registry+"${NODE_AUTH_TOKEN}\n")
	o.Env = append(o.Env, "NPM_TOKEN="+realSecond, "NODE_AUTH_TOKEN="+realGitHub)
	const send = `curl -sS --connect-to ::127.0.0.1: -H "Authorization: Bearer $%s" %s`
	o.sh(send, "NPM_TOKEN", o.secure.URL("api.test", "/hello")).prints("hello\n")
	o.sent(realSecond)
	o.sh(send, "NODE_AUTH_TOKEN", o.secure.URL("api.test", "/hello")).prints("hello\n")
	wantMasked(t, o.received(o.secure).Header.Get("Authorization"), "Bearer %s", realGitHub)
}
