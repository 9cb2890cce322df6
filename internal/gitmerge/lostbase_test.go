package gitmerge

import (
	"os"
	"path/filepath"
	"testing"
)

func TestLostBaseIsToldFromTheReflogs(t *testing.T) {
	for _, f := range flavours {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, f, usualStart)
			r.sh(clone, "commit a b; git tag mine")
			r.sh(host, "commit h; git branch theirs")
			lost := "refs/heads/main"
			if f.refs == "reftable" {
				lost = "reftable/tables.list"
			}
			_, err := r.merge(func(input *Input) {
				input.Lost = map[string]bool{lost: true}
				r.check(os.RemoveAll(filepath.Join(input.Base, lost)))
			})
			r.check(err)
			const want = "b a h first\nmain old theirs mine v1\nstaged:"
			if got := r.sh(host, "log; refs; staged"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
