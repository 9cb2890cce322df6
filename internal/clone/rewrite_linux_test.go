package clone

import (
	"crypto/rand"
	"testing"

	"github.com/parcai/parcai/internal/clone/layer"
)

func TestCrashLeavesNoTemporaryFileStaged(t *testing.T) {
	for _, busy := range []bool{false, true} {
		hosts := layer.TemporaryPrefix + rand.Text()
		scenario{"", "mkdir d; echo 1 >d/f; echo 1 >" + hosts, func(p play) {
			p.run("mkdir n; touch n/f .parcai-NOTESFORTHENEXTRELEASEOFTHETOOL; echo 2 >" + hosts)
			p.run("echo half >d/" + layer.TemporaryPrefix + rand.Text() + "; ln -s half n/" + layer.TemporaryPrefix + rand.Text())
			p.crash()
			p.start()
			p.is(p.run("ls -A d; ls -A n"), "f f")
			p.lists("+.parcai-NOTESFORTHENEXTRELEASEOFTHETOOL ~" + hosts + " +n/f")
		}}.play(t, variant{kind: Overlay, busy: busy})
	}
}
