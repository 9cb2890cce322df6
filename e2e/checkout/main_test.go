//go:build linux

// Package checkout tests a person and an agent who use git in one checkout.
package checkout

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m, testkit.Unprivileged)) }

// setup is a kind of clone, and a git with its way of storing refs.
type setup struct{ clone, git string }

func eachSetup(t *testing.T, test func(*testing.T, setup)) {
	for _, clone := range []string{"overlay", "copy"} {
		for _, git := range []string{"system", "newest", "reftable"} {
			t.Run(clone+"-"+git, func(t *testing.T) {
				t.Parallel()
				if clone == "overlay" && rig.Bubblewrap() {
					t.Skip("bubblewrap has no overlay")
				}
				test(t, setup{clone, git})
			})
		}
	}
}

// checkout is a world whose project is a repository with one commit.
type checkout struct {
	*rig.World
	t *testing.T
	// story is all that was run, for a failure's report.
	story strings.Builder
}

func newCheckout(t *testing.T, s setup) *checkout {
	rig.Need(t, "git")
	c := &checkout{World: rig.New(t), t: t}
	config, format := map[string]any{"clone": s.clone}, ""
	if s.git != "system" {
		git := testkit.NewGit(t)
		rig.Check(t, os.Symlink(git, c.Home+"/bin/git"))
		config["allow"] = []string{filepath.Dir(filepath.Dir(git))}
	}
	if s.git == "reftable" {
		format = "--ref-format=reftable"
	}
	text, err := json.Marshal(config)
	rig.Check(t, err)
	c.Write(c.State+"/config.json", string(text))
	c.person(`git init -q -b main ` + format + `; git config user.name someone; git config user.email someone@example.com
		git config maintenance.auto false; for f in f0 f1 f2; do seq 24 >$f; done; git add .; git commit -qm first`)
	c.story.Reset()
	return c
}

// try runs a program, and returns its output and whether it succeeded.
func (c *checkout) try(program string, args ...string) (string, bool) {
	out, err := c.Command(program, args...).CombinedOutput()
	return string(out), err == nil
}

// ctl runs parcaictl as part of the story.
func (c *checkout) ctl(args ...string) (string, bool) {
	out, ok := c.try(rig.Program("parcaictl"), args...)
	c.tell("parcaictl "+strings.Join(args, " "), out)
	return out, ok
}

func (c *checkout) tell(command, out string) {
	c.story.WriteString("$ " + command + "\n")
	for line := range strings.Lines(out) {
		c.story.WriteString("      " + line)
	}
}

// person runs a script on the host, which must succeed.
func (c *checkout) person(script string) string {
	c.t.Helper()
	out, ok := c.try("sh", "-ec", script)
	c.tell(script, out)
	c.require(ok, "that failed on the host")
	return out
}

// must runs parcaictl, which must succeed.
func (c *checkout) must(args ...string) string {
	c.t.Helper()
	out, ok := c.ctl(args...)
	c.require(ok, "that failed")
	return out
}

func (c *checkout) require(ok bool, format string, args ...any) {
	c.t.Helper()
	if !ok {
		c.t.Fatalf("\n%s\nFAULT: "+format, append([]any{&c.story}, args...)...)
	}
}

// isGitStaged reports whether git's own changes wait for an apply.
func (c *checkout) isGitStaged() bool {
	var status struct{ Changes []struct{ Path string } }
	rig.Check(c.t, json.Unmarshal([]byte(c.Run("status", "--json")), &status))
	for _, change := range status.Changes {
		if strings.HasPrefix(change.Path, ".git") {
			return true
		}
	}
	return false
}

func TestScripts(t *testing.T) {
	t.Parallel()
	for _, clone := range []string{"overlay", "copy"} {
		if clone == "copy" || !rig.Bubblewrap() {
			t.Run(clone, func(t *testing.T) { rig.Scripts(t, clone, func(string) bool { return true }) })
		}
	}
}
