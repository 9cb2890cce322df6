//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestAlwaysWritesTheUsersFileAndHoldsAtOnce(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	o.network["ask"] = true
	o.save()
	config := o.State + "/config.json"
	o.Write(config, "// mine\n"+o.Read(config))
	curl := func(host string) string { return "curl -sS " + o.secure.URL(host, "/hello") + ";" }
	listed := func(host string) bool { return strings.Contains(o.Read(config), `"`+host+":"+o.secure.Port+`"`) }

	// The second connection comes from the same sandbox, whose proxy has the old list.
	terminal := o.Terminal(o.script(curl("notapi.test") + curl("notapi.test")))
	terminal.Expect(`(?s)always: add "notapi.test:\d+" to the allowlist in .*config.json.*\[y/a/always/N\]`)
	terminal.Type("always\n")
	terminal.Expect(`hello\s+hello`)
	terminal.Ends(0)
	if !listed("notapi.test") || !strings.HasPrefix(o.Read(config), "// mine\n") {
		t.Fatalf("the file has: %s", o.Read(config))
	}
	o.inside("%s", curl("notapi.test")).prints("hello\n")

	// The project's list would go on asking.
	watching := watch(t, o.World)
	o.Write(o.Project+"/.parcai.json", `{"network": {"allowlist": ["api.test"]}}`)
	wait := started(t, o.script(curl("blocked.test")))
	id := watching.next().ID
	o.ctl("watch", "--once", "--json").says(`"always":""`)
	o.ctl("approve", "--always", id).fails().says("nothing was written")
	wait().prints("hello\n")
	rig.Check(t, os.Remove(o.Project+"/.parcai.json"))

	wait = started(t, o.script(curl("blocked.test")))
	id = watching.next().ID
	if listed("blocked.test") {
		t.Fatalf("the file has: %s", o.Read(config))
	}
	o.ctl("watch", "--once").says("approve --always " + id)
	o.Run("approve", "--always", id)
	if !listed("blocked.test") {
		t.Errorf("the file has: %s", o.Read(config))
	}
	wait().prints("hello\n")
}
