//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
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

// fillSteps leaves a step of each kind in the session "steps", and staged work that the release gave no step.
const fillSteps = `
ctl() { verb=$1; shift; parcaictl "$verb" --session steps "$@"; }
mkdir ~/shared; echo real >~/shared/data
for name in manual removed automatic dropped aside kept; do echo base >$name; done
ctl exec -c 'echo applied >manual; unlink removed; echo applied >made'; ctl apply
ctl exec -c 'echo discarded >dropped; mkdir drafts; echo discarded >drafts/one'; ctl discard
ctl exec --apply -c 'echo aside >aside'; ctl undo
ctl exec -c 'echo first >~/.diary; echo paired >~/.paired'
ctl exec --apply -c 'echo applied >automatic; rm -rf ~/.paired'
ctl exec -c 'echo saved >kept'
ctl checkpoint --rw ~/shared -m mine
ctl exec --rw ~/shared -c 'echo later >>kept; echo later >>~/.diary; echo later >>'"$HOME"'/shared/data; echo hours >draft'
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
	if out, err := w.Command("sh", "-ec", `PATH=${1:+$1:}$PATH`+fillState+fillSteps, "sh", os.Getenv("PARCAI_STORE_WITH")).CombinedOutput(); err != nil {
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
			// As JSON, since the text folds deletions that wait for a write outside the project.
			ctl("status", "--json").succeeds().says(`"edited","kind":"modified"`, `"deleted","kind":"deleted"`, `"folder/old","kind":"deleted"`,
				`"folder/new","kind":"added"`, `"link","kind":"added"`)
			ctl("exec", "-c", `echo $LEVEL; cat link ~/notes /tmp/deleted; ls folder`).prints("3\nstaged\nprivate\nbase\nnew\n")
			ctl("exec", "--session", "masked", "-c", "cmp .env fake && cat .env").succeeds().says("^API_TOKEN=").omits("0123456789abcdef")

			ctl("undo", "--list").succeeds().says("checkpoint .*stored", "apply")
			apply := "2"
			if strings.HasPrefix(filepath.Base(archive), "1") {
				apply = "1" // Format 1 gave the command before it no step.
			}
			ctl("undo", "--force", apply).succeeds()
			if got := w.Read("applied"); got != "base\n" {
				t.Errorf("undoing the stored apply left %q", got)
			}
		})
	}
}

// storedSteps has the ids that fillSteps gave. Format 1 kept what `exec --apply` did to the home in a checkpoint of its own.
var storedSteps = map[string]struct{ apply, discard, aside, paired, automatic, checkpoint string }{
	"1-steps": {"2", "3", "5", "6", "7", "8"},
	"2":       {"2", "4", "6", "", "7", "9"},
}

func TestEachStoredStepCanBeUndone(t *testing.T) {
	t.Parallel()
	if rig.Bubblewrap() {
		t.Skip("the stored sessions have an overlay, which this backend refuses")
	}
	for name, ids := range storedSteps {
		t.Run(name, func(t *testing.T) {
			w := rig.At(t, storedRoot)
			rig.Check(t, rig.Unpack(rig.Testdata("stored/"+name+".tar.gz"), w.Home))
			ctl := func(verb string, args ...string) outcome {
				return started(t, w.Ctl(append([]string{verb, "--session", "steps"}, args...)...))()
			}
			shows := func(files, want string) { t.Helper(); ctl("exec", "-c", "cat "+files).prints(want) }
			onHost := func(file, want string) {
				t.Helper()
				if got := w.Read(file); got != want {
					t.Errorf("the host's %s has %q, want %q", file, got, want)
				}
			}

			// What is staged gets no step for being found, now or after a restart.
			listed := ctl("history").succeeds().stdout
			shows("draft", "hours\n")
			w.Run("daemon", "stop")
			ctl("history").prints(listed).omits("interrupted")
			ctl("exec", "-c", "echo lost >draft").succeeds()
			overwrite := regexp.MustCompile(`(?m)^ *(\d+) .*echo lost`).FindStringSubmatch(ctl("history").stdout)
			if overwrite == nil {
				t.Fatal("the command has no step")
			}
			ctl("undo", overwrite[1]).succeeds()
			shows("draft", "hours\n")

			onHost(w.Home+"/shared/data", "real\nlater\n")
			ctl("undo", ids.checkpoint).succeeds()
			shows("kept ~/.diary; test ! -e draft", "saved\nfirst\n")
			onHost(w.Home+"/shared/data", "real\n")

			ctl("undo", ids.automatic).succeeds()
			if ids.paired != "" {
				ctl("undo", ids.paired).succeeds()
			}
			shows("automatic ~/.paired kept", "base\npaired\nsaved\n")
			onHost("automatic", "base\n")

			ctl("undo", ids.aside).succeeds()
			shows("aside", "aside\n")

			ctl("undo", ids.discard).succeeds()
			shows("dropped drafts/one", "discarded\ndiscarded\n")
			onHost("dropped", "base\n")

			ctl("undo", ids.apply).succeeds()
			shows("manual made; test ! -e removed", "applied\napplied\n")
			onHost("manual", "base\n")
			onHost("removed", "base\n")
			onHost("made", "")
			ctl("status").succeeds().says("modified +manual", "deleted +removed", "added +made", "modified +dropped").omits("conflict")
			ctl("redo").succeeds()
			onHost("made", "applied\n")
		})
	}
}
