//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func (o *online) reaches(hosts ...string) {
	o.t.Helper()
	for _, host := range hosts {
		o.inside("curl -sS %s", o.secure.URL(host, "/hello")).prints("hello\n")
		o.received(o.secure)
	}
}

func (o *online) isRefused(hosts ...string) {
	o.t.Helper()
	for _, host := range hosts {
		o.inside("curl -sS %s", o.secure.URL(host, "/hello")).fails().says(`\b403\b`)
		o.receivedNothing(o.secure)
		o.curlOutside("%s", o.secure.URL(host, "/hello")).prints("hello\n")
		o.received(o.secure)
	}
}

// logged waits for a record that holds the fields, at any depth. The log is written in batches.
func (o *online) logged(fields ...string) {
	o.t.Helper()
	rig.Eventually(o.t, fmt.Sprint("a record with ", fields), func() bool {
		for line := range strings.Lines(o.Run("log", "--json")) {
			if !json.Valid([]byte(line)) {
				o.t.Fatalf("this line of the log is not JSON: %s", line)
			}
			found := true
			for _, field := range fields {
				found = found && regexp.MustCompile(field).MatchString(line)
			}
			if found {
				return true
			}
		}
		return false
	})
}

func TestAnAllowlistLetsOnlyItsHostsThrough(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	o.reaches("api.test", "sub.api.test", "API.Test.")
	o.isRefused("notapi.test")
	o.inside("curl -sS %s", o.plain.URL("api.test", "/hello")).prints("hello\n")
	o.received(o.plain)

	// The program learns the rule from the answer, and the person from a notice.
	url := o.plain.URL("blocked.test", "/hello")
	o.inside("curl -si %s >/tmp/answer", url).succeeds().says(`allowlist`, `"blocked\.test(:\d+)?"`)
	o.inside("cat /tmp/answer").says(`^HTTP/1.1 403`, `blocked\.test`, `allowlist`)
	o.receivedNothing(o.plain)

	o.logged(`"host": ?"api.test"`, `"allowed": ?true`, `"port": ?`+o.secure.Port)
	o.logged(`"host": ?"blocked.test"`, `"allowed": ?false`, `allowlist`)
	o.ctl("log").succeeds().says(`sub\.api\.test`, `notapi\.test`)
}

func TestABlocklistWins(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	o.network["blocklist"] = []string{"sub.api.test", "blocked.test"}
	o.save()
	o.reaches("api.test")
	o.isRefused("sub.api.test")

	// Alone, it leaves the rest open.
	delete(o.network, "allowlist")
	o.save()
	o.reaches("notapi.test")
	o.isRefused("BLOCKED.test.")
	o.inside("curl -si %s 2>/dev/null", o.plain.URL("blocked.test", "/hello")).says(`^HTTP/1.1 403`, `blocklist`, `config\.json`)
	o.receivedNothing(o.plain)
}

func TestEntriesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	o.network["allowlist"] = []string{" https://Other.TEST/v1/ ", "*.api.test", "notapi.test:" + o.plain.Port}
	o.save()
	o.reaches("other.test", "sub.api.test")
	o.isRefused("api.test", "notapi.test")
	o.inside("curl -sS %s", o.plain.URL("notapi.test", "/hello")).prints("hello\n")

	o.network["allowlist"] = []string{"api.test, other.test"}
	o.save()
	o.inside("echo ran").says(`config\.json:\d+`, `not a host`).omits("ran\n")
}

func TestAnEditedListHoldsFromTheNextCommand(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	o.reaches("other.test")
	o.Write(".parcai.json", `{"network": {"allowlist": ["api.test", "blocked.test"]}}`)
	o.reaches("api.test")
	// A host must pass every layer's list.
	o.isRefused("other.test", "blocked.test")

	o.network["allowlist"] = []string{"blocked.test"}
	o.save()
	o.reaches("blocked.test")
	o.isRefused("api.test")
}

func TestTheCheckedNameIsTheOneReached(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	// curl asks the proxy for api.test, and then greets the server by the URL's name.
	const curl = "curl -sS --connect-to ::api.test: %s"
	o.inside(curl, o.secure.URL("api.test", "/hello")).prints("hello\n")
	o.received(o.secure)
	o.inside(curl, o.secure.URL("blocked.test", "/hello")).fails()
	o.receivedNothing(o.secure)
	o.curlOutside("%s", o.secure.URL("blocked.test", "/hello")).prints("hello\n")
}

func TestTheShellScriptsFileWorks(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	o.network["allowlist"] = names
	o.save()
	o.Write(".env", "MY_TOKEN="+realToken+"\n")
	o.Write(".parcai.json", `{
		"network": true, "allowed_domains": ["api.test"], "blocked_domains": ["sub.api.test"],
		"secrets": [".env"], "secret_log": true
	}`)
	o.reaches("api.test")
	o.isRefused("other.test", "sub.api.test")
	o.inside("cat .env").succeeds().says(`^MY_TOKEN=\S+$`).omits(realToken)
}
