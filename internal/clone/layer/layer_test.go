package layer

import (
	"path"
	"testing"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

func TestAnOverlayTakesOnlyItsOwnTemporariesForLeftovers(t *testing.T) {
	overlay := Overlay("project", "/host", "/state", nil, nil)
	_, name := overlay.Temporary("src/main.go")
	if path.Dir(name) != "src" || !overlay.IsLeftover(path.Base(name)) || Copy("/host", "/state").IsLeftover(path.Base(name)) {
		t.Errorf("%s is not a leftover beside its file, in an overlay alone", name)
	}
	for _, name := range []string{"main.go", TemporaryPrefix, TemporaryPrefix + "NOTES", path.Base(name) + ".txt"} {
		if overlay.IsLeftover(name) {
			t.Errorf("a scan would delete %s", name)
		}
	}
}

func TestAWhiteoutIsADeletionOnlyInAnOverlay(t *testing.T) {
	whiteout := nofollow.Stamp{Type: nofollow.Whiteout}
	if Overlay("project", "/host", "/state", nil, nil).Decode(whiteout).Exists() || Copy("/host", "/state").Decode(whiteout) != whiteout {
		t.Error("a whiteout is decoded wrongly")
	}
}
