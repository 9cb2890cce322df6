package session

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/testkit"
)

func TestTheGitThatMergesReachesOnlyItsFolders(t *testing.T) {
	testkit.Need(t, "git")
	for backend, program := range map[string]string{"namespaces": "git", "bubblewrap": "bwrap"} {
		t.Run(backend, func(t *testing.T) {
			testkit.Need(t, program)
			s, scratch, objects := newSession(t, time.Minute), testkit.TempDir(t), testkit.TempDir(t)
			s.lastBackend = backend
			must(t, s.materialise())
			must(t, os.WriteFile(filepath.Join(objects, "object"), nil, 0o600))
			must(t, os.WriteFile(filepath.Join(s.Project, "decoy"), nil, 0o600))
			network, err := os.Readlink("/proc/self/ns/net")
			must(t, err)
			probe := "!touch made && echo scratch; cat " + objects + "/object && echo read; touch " + objects + "/new && echo write; " +
				"cat " + s.Project + "/decoy && echo project; test $(readlink /proc/self/ns/net) = '" + network + "' && echo network; true"
			args := []string{"-c", "alias.probe=" + probe, "probe"}
			confined, err := s.runGit(scratch, gitmerge.Command{Args: args, Dir: scratch, Stdin: strings.NewReader(""), Reads: []string{objects}})
			must(t, err)
			if got := string(confined.Stdout); got != "scratch\nread\n" {
				t.Errorf("confined: got %q\n%s", got, confined.Stderr)
			}
			unconfined := exec.Command("git", args...)
			unconfined.Dir = scratch
			if got, _ := unconfined.Output(); string(got) != "scratch\nread\nwrite\nproject\nnetwork\n" {
				t.Errorf("unconfined: got %q", got)
			}
		})
	}
}
