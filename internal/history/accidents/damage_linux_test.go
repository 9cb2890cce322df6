package accidents

import (
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/testkit"
)

func blobOf(content string) string {
	return "blobs/" + hex.EncodeToString([]byte(blob.Sum([]byte(content))))
}

var damages = map[string]func(file string) error{
	"missing": os.Remove,
	"empty":   func(file string) error { return os.Truncate(file, 0) },
	"garbled": func(file string) error {
		return os.WriteFile(file, []byte(strings.Repeat("\xfe", len(must(os.ReadFile(file))))), 0o600)
	},
}

func TestDamageIsReportedWithItsStepAndHarmsNoOther(t *testing.T) {
	overwrite := func(old files) func(*session) {
		return func(s *session) {
			s.command(old)
			removed := files{}
			for name := range old {
				removed[name] = ""
			}
			s.command(removed)
		}
	}
	// Each makes steps 3 and 4, of which the second needs the file.
	for name, victim := range map[string]struct {
		file  string
		steps func(*session)
	}{
		"loose":   {blobOf("lost"), overwrite(files{"victim": "lost"})},
		"large":   {blobOf(long("lost")), overwrite(files{"victim": long("lost")})},
		"packed":  {"blobs/pack-*", overwrite(many("lost"))},
		"changes": {"4/changes", overwrite(files{"victim": "lost"})},
		"step":    {"4/step", overwrite(files{"victim": "lost"})},
		"kept": {"4/old-*", func(s *session) {
			s.command(files{"video": ""})
			must(s.Apply(clone.ApplyOptions{Paths: []string{filepath.Join(s.project(), "video")}}))
		}},
		"head": {"head", overwrite(files{"victim": "lost"})},
	} {
		for how, damage := range damages {
			if name == "kept" && how == "garbled" {
				continue // A large file is moved off the host unread, so only its size is known.
			}
			t.Run(name+"/"+how, func(t *testing.T) {
				top := testkit.TempDir(t)
				s := newSession(top, top+"/state", clone.Copy)
				if name == "kept" {
					files{"video": strings.Repeat("v", merge.MaxSize+1)}.writeTo(s.project())
				}
				s.prepare()
				s.command(files{"draft": "overwritten"})
				victim.steps(s)
				s.command(files{"big": ""})
				s.stop()
				check(damage(must(filepath.Glob(s.timeline(victim.file)))[0]))
				s.start()
				defer s.stop()
				before := s.look()
				_, err := s.undo(timeline.Choice{Step: 4})
				switch said := errors.Join(err, errors.New(s.said())).Error(); {
				case name == "head":
					if err != nil || !strings.Contains(s.look().view, "victim=lost") || how != "missing" && !strings.Contains(said, "since step 5") {
						t.Errorf("it says %q, and shows%s", said, s.look().view)
					}
				case err == nil || !strings.Contains(said, "step 4 cannot") || s.look() != before:
					t.Errorf("it says %q, and shows%s", said, s.look().view)
				}
				must(s.undo(timeline.Choice{Step: 5}))
				must(s.undo(timeline.Choice{Step: 2}))
				if view := s.look().view; !strings.Contains(view, "big=firstfirstfi(307200) deleted=host(4) draft=hours") {
					t.Errorf("the other steps gave%s", view)
				}
			})
		}
	}
}
