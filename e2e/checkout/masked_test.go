//go:build linux

package checkout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// Both are made up, and in two parts for the sake of secret scanners.
const (
	realMark           = "0real0"
	envToken, urlToken = "ghp_" + realMark + "q8Zr3LmW0vXk7TbN5yHc2JdF6sGe1A", "ghp_" + realMark + "u4Pn9KxV2wYj6RcM8tBd3HfL7qSa5E"
	remoteURL          = "https://bot:" + urlToken + "@example.com/r.git"
)

// eachMasked has no setting for secrets, a .env that git does not ignore, and a token in a remote's URL.
func eachMasked(t *testing.T, test func(*testing.T, *checkout)) {
	for _, clone := range []string{"overlay", "copy"} {
		t.Run(clone, func(t *testing.T) {
			t.Parallel()
			if clone == "overlay" && rig.Bubblewrap() {
				t.Skip("bubblewrap has no overlay")
			}
			c := newCheckout(t, setup{clone, "system"})
			c.person("printf 'GITHUB_TOKEN=" + envToken + "\\nA=1\\nPORT=0\\n' >.env; git remote add origin " + remoteURL)
			test(t, c)
		})
	}
}

// faked runs parcaictl, which must print tokens, and no real one.
func (c *checkout) faked(args ...string) {
	c.t.Helper()
	out := c.must(args...)
	c.require(strings.Contains(out, "ghp_") && !strings.Contains(out, realMark), "that should show fakes")
}

func TestMaskedWhileThePersonSavesAndCommits(t *testing.T) {
	t.Parallel()
	eachMasked(t, func(t *testing.T, c *checkout) {
		const retry = `retry() { for try in $(seq 100); do "$@" && return; sleep 0.05; done; exit 1; }; `
		const rounds, saves = 4, 3
		for round := range rounds {
			var complaints strings.Builder
			loop := c.Command("sh", "-c", retry+fmt.Sprintf(`for i in $(seq %d); do n=person%d$i
				sed s/PORT=.*/PORT=$n/ .env >../saving; mv ../saving .env; retry git config x.y $n
				echo $n >$n; retry git add $n; retry git commit -qm $n $n; sleep 0.0%[2]d; done`, saves, round))
			loop.Stderr = &complaints
			rig.Check(t, loop.Start())
			c.faked("exec", "--apply", "-c", retry+fmt.Sprintf(`n=agent%d; echo $n >$n; retry git add $n; retry git commit -qm $n $n
				for i in 1 2 3 4 5; do cat .env .git/config; done`, round))
			c.require(loop.Wait() == nil, "the person's git failed: %s", &complaints)
		}
		c.faked("exec", "--apply", "-c", "echo 1 >last; git add -A; git commit -qm last; cat .env")
		c.require(!c.isGitStaged(), "the commit of everything was not applied")
		commits, files := strings.Fields(c.person("git log --format=%s")), strings.Fields(c.person("git ls-files"))
		c.require(len(commits) == rounds*(saves+1)+2 && len(without(commits, files)) == 1, "a commit or its file is missing")
		c.require(c.person("git status --short; git config remote.origin.url; cat .env") ==
			"?? .env\n"+remoteURL+"\nGITHUB_TOKEN="+envToken+"\nA=1\nPORT=person33\n", "the host's files are not as the person left them")
	})
}

func TestAStagedSecretFileOutlastsMaskingGoingOffAndOn(t *testing.T) {
	t.Parallel()
	eachMasked(t, func(_ *testing.T, c *checkout) {
		masked := c.Read(c.State + "/config.json")
		c.faked("exec", "-c", "sed -i s/A=1/A=2/ .env; git config x.y z; git remote -v")
		c.faked("diff")
		c.faked("show", "1")
		c.Write(c.State+"/config.json", strings.Replace(masked, "{", `{"secrets":false,`, 1))
		out := c.must("exec", "-c", "cat .env; git remote -v")
		c.require(strings.Contains(out, envToken+"\nA=2\n") && strings.Contains(out, remoteURL), "the real values did not come back")
		c.Write(c.State+"/config.json", masked)
		c.faked("exec", "-c", "cat .env .git/config")
		c.faked("show", "1")
		c.must("apply", "--include-held")
		c.require(c.person("git config x.y; git config remote.origin.url; cat .env") == "z\n"+remoteURL+"\nGITHUB_TOKEN="+envToken+"\nA=2\nPORT=0\n", "the apply was wrong")
		c.must("undo")
		c.require(c.person("git config remote.origin.url; cat .env") == remoteURL+"\nGITHUB_TOKEN="+envToken+"\nA=1\nPORT=0\n", "the undo was wrong")
		c.faked("exec", "-c", "cat .env .git/config")
	})
}
