//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// storedRoot is where the stored homes were written, and so where they have to lie.
const storedRoot = "/tmp/parcai-stored-state"

// fillState leaves some of everything that parcai stores.
const fillState = `
for name in applied discarded edited deleted folder/old; do mkdir -p folder; echo base >$name; done
echo '{"env": ["LEVEL=3"]}' >.parcai.json
echo API_TOKEN=made-up-0123456789abcdef >.env
parcaictl trust
parcaictl exec -c 'echo new >applied'; parcaictl apply
parcaictl exec -c 'echo dropped >discarded'; parcaictl discard
parcaictl exec -c 'echo staged >edited; cp deleted /tmp; rm -r deleted folder; mkdir folder; echo fresh >folder/new; ln -s edited link; echo private >~/notes'
parcaictl checkpoint -m stored
echo '{"clone": "copy", "network": {"allowlist": ["listed.test"]}}' >"$PARCAI_HOME/config.json"
parcaictl exec --session masked --secrets -c 'cp .env fake; curl -s http://unlisted.test'
rm "$PARCAI_HOME/config.json"
parcaictl daemon stop
`

// To add a version's state: PARCAI_STORE_STATE=/tmp/NAME.tar.gz go test ./e2e -run TestStoreState,
// then move the file to testdata/stored. PARCAI_STORE_WITH names a folder with other programs.
func TestStoreState(t *testing.T) {
	archive := os.Getenv("PARCAI_STORE_STATE")
	if archive == "" {
		t.Skip("it only writes a fixture, when PARCAI_STORE_STATE names one")
	}
	w := rig.At(t, storedRoot)
	if out, err := w.Command("sh", "-ec", `PATH=${1:+$1:}$PATH`+fillState, "sh", os.Getenv("PARCAI_STORE_WITH")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	rig.Check(t, rig.Pack(w.Home, archive, "bin", "run", "logs", "ca", "work"))
}

func TestStoredStateOpensWhole(t *testing.T) {
	t.Parallel()
	if rig.Bubblewrap() {
		t.Skip("the stored sessions have an overlay, which this backend refuses")
	}
	archives, _ := filepath.Glob(rig.Testdata("stored/*.tar.gz"))
	if len(archives) == 0 {
		t.Fatal("there is no stored state")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			w := rig.At(t, storedRoot)
			rig.Check(t, rig.Unpack(archive, w.Home))
			ctl := func(args ...string) outcome { return started(t, w.Ctl(args...))() }
			// The log keeps its entries for 90 days, so an old fixture's can only be read past.
			database, err := os.Stat(w.State + "/parcai.db")
			rig.Check(t, err)
			if log := ctl("log").succeeds(); time.Since(database.ModTime()) < 80*24*time.Hour {
				log.says(`refused.*unlisted\.test`)
			}
			ctl("session", "list").succeeds().says("default", "masked")
			ctl("status").succeeds().says("modified +edited", "deleted +deleted", "deleted +folder/old", "added +folder/new", "added +link")
			ctl("exec", "-c", `echo $LEVEL; cat link ~/notes /tmp/deleted; ls folder`).prints("3\nstaged\nprivate\nbase\nnew\n")
			ctl("exec", "--session", "masked", "-c", "cmp .env fake && cat .env").succeeds().says("^API_TOKEN=").omits("0123456789abcdef")

			// Only the newest apply and the newest other step outlast their age.
			ctl("undo", "--list").succeeds().says("checkpoint .*stored", "apply")
			ctl("undo", "--force", "1").succeeds()
			if got := w.Read("applied"); got != "base\n" {
				t.Errorf("undoing the stored apply left %q", got)
			}
		})
	}
}
