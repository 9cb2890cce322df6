//go:build linux

package e2e

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestTheListOfSessionsHasTheirOwnServers(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	const serve = `import os, socket, time
s = socket.create_server(("127.0.0.1", 0))
print(s.getsockname()[1], flush=True)
if os.fork() == 0:
    os.close(1); os.close(2); time.sleep(600)`
	w := rig.New(t)
	want := map[string]int{}
	for name, flag := range map[string]string{"open": "--no-prompt", "off": "--no-network"} {
		port, err := strconv.Atoi(strings.TrimSpace(w.Run("exec", "--session", name, flag, "--", "python3", "-c", serve)))
		rig.Check(t, err)
		want[name] = port
	}
	rig.Eventually(t, "each session's port", func() bool {
		var list struct {
			Sessions []struct {
				Name  string
				Ports []int
			}
		}
		rig.Check(t, json.Unmarshal([]byte(w.Run("session", "list", "--json")), &list))
		found := 0
		for _, session := range list.Sessions {
			if slices.Equal(session.Ports, []int{want[session.Name]}) {
				found++
			}
		}
		return found == len(want)
	})
}

func TestInitStartsAnAllowlistFromTheTrail(t *testing.T) {
	t.Parallel()
	o := goOnline(t)
	o.ctl("init", "--allowlist").fails().says("the trail has no host", "open network")
	o.reaches("api.test")
	o.isRefused("notapi.test")
	o.logged(`"host":"notapi.test"`)
	o.ctl("init", "--allowlist").succeeds().says("allows 1 host")
	file := o.Read(o.Project + "/.parcai.json")
	schema := o.State + "/parcai.schema.json"
	if !strings.Contains(file, `"api.test:`+o.secure.Port+`"`) || strings.Contains(file, "notapi") || !strings.Contains(file, `"file://`+schema+`"`) || !json.Valid([]byte(o.Read(schema))) {
		t.Errorf("the file has: %s", file)
	}
	o.reaches("api.test")
	o.isRefused("other.test")
}
