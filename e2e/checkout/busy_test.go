//go:build linux

package checkout

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

const isClean = `git fsck --strict --no-dangling; test -z "$(git status --short | tee /dev/stderr)"; ! find .git -name '*.lock' | grep .`

func commitOf(name string) string {
	return fmt.Sprintf("echo %s >%[1]s; git add %[1]s; git commit -qm %[1]s", name)
}

func TestHostCommitsMeanwhile(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, s setup) {
		c := newCheckout(t, s)
		// Git gives up at once on a lock, whoever holds it, so both try again.
		const commit = `retry() { for try in $(seq 100); do "$@" && return; sleep 0.05; done; exit 1; }; echo $n >$n; retry git add $n; retry git commit -qm $n $n`
		var made, complaints strings.Builder
		var subjects []string
		for round := range 6 {
			name := fmt.Sprint("agent", round)
			loop := c.Command("sh", "-c", fmt.Sprintf(`for i in 0 1 2 3; do n=person%d$i; %s; echo $n; sleep 0.0%d; done`, round, commit, round))
			loop.Stdout, loop.Stderr = &made, &complaints
			rig.Check(t, loop.Start())
			_, ok := c.ctl("exec", "--apply", "-c", "n="+name+"; "+commit)
			err := loop.Wait()
			c.require(ok && err == nil, "a commit failed: %v\n%s", err, &complaints)
			subjects = append(subjects, name)
		}
		c.tell("# the person's loop", complaints.String())
		c.must("exec", "--apply", "--", "git", "status", "--short")
		c.require(!c.isGitStaged(), "the next command did not bring what was left")
		c.person(isClean)
		log, files := strings.Fields(c.person("git log --format=%s")), strings.Fields(c.person("git ls-files"))
		subjects = append(subjects, strings.Fields(made.String())...)
		lacks := append(without(subjects, log), without(subjects, files)...)
		c.require(len(lacks) == 0 && len(log) == len(subjects)+1, "main has %d commits for %d, and lacks %q", len(log)-1, len(subjects), lacks)
		for _, sign := range []string{"not a git repository", "bad object", "corrupt", "invalid object"} {
			c.require(!strings.Contains(complaints.String(), sign), "the host's git saw half of an apply")
		}
	})
}

func TestGitsLocksAreRespected(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, s setup) {
		c := newCheckout(t, s)
		locks := []string{"index.lock", "HEAD.lock", "refs/heads/main.lock", "packed-refs.lock"}
		if s.git == "reftable" {
			locks = []string{"index.lock", "reftable/tables.list.lock"}
		}
		c.must("exec", "-c", commitOf("a"))
		for _, verb := range []string{"apply", "undo"} {
			before := c.person("git rev-parse HEAD; ls")
			for _, lock := range locks {
				c.person("touch -d '1 minute ago' .git/" + lock)
				out, ok := c.ctl(verb)
				c.require(!ok && strings.Contains(out, lock), "%s did not name the lock", verb)
				rig.Check(t, os.Remove(c.Project+"/.git/"+lock))
				c.require(c.person("git rev-parse HEAD; ls") == before, "%s changed the host", verb)
			}
			c.must(verb)
			c.require(c.person("git rev-parse HEAD; ls") != before, "%s changed nothing", verb)
			c.person(isClean)
		}
	})
}
