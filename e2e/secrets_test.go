//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// All are made up. Those in a vendor's shape are in two parts, for the sake of secret scanners.
const (
	realToken  = "Zk3Qw8Lm2Vx7Rt5Yb9Nc4Hd6Jf1Gs0Pa"
	realSecond = "Tq7Bn2Ws9Ke4Mz6Xc1Vr8Ly3Uh5Dj0Fo"
	realGitHub = "ghp_" + "R4nd0mLy7Ch0s3nK9xW2vB5mQ8zT1cF6hJ3d"
	realModel  = "sk-ant-" + "api03-Hn5Kd8Wq2Zx7Cv4Bm9Lr1Ty6Ug3Fs0Je5Pa8Xi2No7Qw4"
)

// goMasked turns masking on, and binds MY_TOKEN to api.test.
func goMasked(t *testing.T, clone string) *online {
	o := goOnline(t)
	o.config["clone"], o.config["secrets"] = clone, true
	o.config["secret_hosts"] = object{"MY_TOKEN": []string{"api.test"}}
	o.save()
	return o
}

// wantMasked wants got to be the layout with a fake, of the secret's length, for its %s.
func wantMasked(t *testing.T, got, layout, secret string) (fake string) {
	t.Helper()
	before, after, _ := strings.Cut(layout, "%s")
	fake = strings.TrimSuffix(strings.TrimPrefix(got, before), after)
	if got != before+fake+after || len(fake) != len(secret) || strings.Contains(fake, secret[len(secret)-8:]) {
		t.Errorf("want %q with a fake of %q, got %q", layout, secret, got)
	}
	return fake
}

func (o *online) nothingIsStaged() {
	o.t.Helper()
	o.ctl("status", "--json").succeeds().says(`"changes": ?\[\]`)
}

func TestTheEnvironmentHoldsFakes(t *testing.T) {
	t.Parallel()
	o := goMasked(t, "auto")
	o.Env = append(o.Env, "MY_TOKEN="+realToken, "GITHUB_TOKEN="+realGitHub, "ANTHROPIC_API_KEY="+realModel, "PORT=3000")
	const show = `echo $MY_TOKEN $GITHUB_TOKEN $ANTHROPIC_API_KEY $PORT`
	o.outside(show).says(realToken, realGitHub, realModel)
	first := o.inside(show).succeeds().says(`^\S+ ghp_\S+ sk-ant-\S+ 3000$`)
	if fakes := strings.Fields(first.stdout); len(fakes) == 4 {
		for i, secret := range []string{realToken, realGitHub, realModel} {
			wantMasked(t, fakes[i], "%s", secret)
		}
	}
	o.inside("cat /proc/[0-9]*/environ").says("PORT=3000").omits(realToken, realGitHub, realModel)
	o.run(o.script("env", "--env", "MY_TOKEN", "--env", "OTHER_TOKEN="+realSecond)).says(`^OTHER_TOKEN=.`).omits(realToken, realSecond)

	o.Run("daemon", "stop")
	o.inside(show).prints(first.stdout)
}

func TestSecretFilesHoldFakes(t *testing.T) {
	layouts := map[string]string{
		".env":             "# Settings stay.\nPORT=3000\nDEBUG=true\nMY_TOKEN=%s\n",
		".env.local":       "\ufeffexport API_KEY=\"%s\" # mine\r\nHOST=localhost\r\n",
		"web/.env":         "GREETING=\"two\nlines\"\nCLIENT_SECRET = '%s'",
		"credentials.json": "{\n  \"region\": \"north\",\n  \"auth\": {\"api_key\": \"%s\"}\n}\n",
		"secrets.yaml":     "# mine\nservice:\n  port: 8080\n  password: %s\n",
		".npmrc":           "fund=false\n//other.test/:_authToken=%s\n",
		".netrc":           "machine other.test\n  login me\n  password %s\n",
		".pypirc":          "[mine]\nrepository = https://other.test/\nusername = __token__\npassword = %s\n",
	}
	secretOf := func(name string) string { return fmt.Sprintf("%x", len(layouts[name])) + realToken }
	onBothClones(t, func(t *testing.T, kind string) {
		o := goMasked(t, kind)
		for name, layout := range layouts {
			o.Write(name, fmt.Sprintf(layout, secretOf(name)))
		}
		rig.Check(t, os.Chmod(o.Project+"/.env", 0o600))
		for name, layout := range layouts {
			wantMasked(t, o.inside("cat %s", name).succeeds().stdout, layout, secretOf(name))
			same(t, name+" on the host", o.Read(name), fmt.Sprintf(layout, secretOf(name)))
		}
		const describe = `find . -type f -printf '%p %m %s\n' | sort`
		o.inside("%s", describe).prints(o.outside("%s", describe).stdout)
		o.nothingIsStaged()

		const showAll = "find . -type f | sort | xargs cat"
		before := o.inside(showAll).stdout
		o.Run("daemon", "stop")
		o.inside(showAll).prints(before)
		o.nothingIsStaged()
	})
}

func TestMaskingFollowsTheHost(t *testing.T) {
	onBothClones(t, func(t *testing.T, kind string) {
		o := goMasked(t, kind)
		saveByRename := func(name, layout, secret string) {
			o.Write(o.Outside+"/new", fmt.Sprintf(layout, secret))
			rig.Check(t, os.Rename(o.Outside+"/new", filepath.Join(o.Project, name)))
		}
		o.Write(".env", "MY_TOKEN="+realToken+"\n")
		wantMasked(t, o.inside("cat .env").succeeds().stdout, "MY_TOKEN=%s\n", realToken)

		saveByRename(".env", "ROUND=2\nMY_TOKEN=%s\n", realSecond)
		o.Write("new/.env", "API_KEY="+realToken+"\n")
		wantMasked(t, o.inside("cat .env").succeeds().stdout, "ROUND=2\nMY_TOKEN=%s\n", realSecond)
		wantMasked(t, o.inside("cat new/.env").succeeds().stdout, "API_KEY=%s\n", realToken)

		// A long command prints every version that it sees, so a moment's leak would show.
		terminal := o.Terminal(o.script(`while :; do
			now=$(cat .env .env.local 2>/dev/null); test "$now" = "$last" || echo "$now"; last=$now; sleep 0.01
		done`))
		terminal.Expect(`ROUND=2\s+MY_TOKEN=\S{32}`)
		saveByRename(".env", "ROUND=3\nMY_TOKEN=%s\n", realToken)
		terminal.Expect(`ROUND=3\s+MY_TOKEN=\S{32}`)
		o.Write(".env", "ROUND=4\nMY_TOKEN="+realSecond+"\n")
		terminal.Expect(`ROUND=4\s+MY_TOKEN=\S{32}`)
		o.Write(".env.local", "GITHUB_TOKEN="+realGitHub+"\n")
		terminal.Expect(`GITHUB_TOKEN=ghp_\S{36}`)
		outcome{t: t, stdout: terminal.Screen()}.omits(realToken, realSecond, realGitHub)
		o.nothingIsStaged()
	})
}

func TestMaskingStaysOnForTheSession(t *testing.T) {
	onBothClones(t, func(t *testing.T, kind string) {
		o := goOnline(t)
		o.config["clone"], o.config["secrets"] = kind, false
		o.save()
		o.Write(".env", "MY_TOKEN="+realToken+"\n")
		o.inside("cat .env").prints(o.Read(".env"))

		masked := o.run(o.script("cat .env", "--secrets")).succeeds().stdout
		wantMasked(t, masked, "MY_TOKEN=%s\n", realToken)
		o.inside("cat .env").prints(masked)
		o.Run("daemon", "stop")
		o.inside("cat .env").prints(masked)

		// In place there is no clone to hold the fakes.
		for _, flags := range [][]string{{"--in-place"}, {"--in-place", "--secrets", "--session", "other"}} {
			if refusal := o.run(o.script("cat .env", flags...)).says("in-place").omits("MY_TOKEN"); refusal.status < 125 {
				t.Errorf("want a refusal: %v", refusal)
			}
		}
		o.run(o.script("cat .env", "--in-place", "--session", "third")).prints(o.Read(".env"))
	})
}

func TestApplyKeepsTheRealValues(t *testing.T) {
	onBothClones(t, func(t *testing.T, kind string) {
		o := goMasked(t, kind)
		const original, edited = "PORT=3000\nMY_TOKEN=%s\n", "PORT=4000\nMY_TOKEN=%s\nNAME=demo\n"
		o.Write(".env", fmt.Sprintf(original, realToken))
		fake := wantMasked(t, o.inside("cat .env").succeeds().stdout, original, realToken)

		o.inside("sed -i s/=3000/=4000/ .env; echo NAME=demo >>.env").succeeds()
		o.ctl("diff").succeeds().says(`^-PORT=3000`, `^\+PORT=4000`).omits(realToken, "-MY_TOKEN")
		o.ctl("apply").succeeds().omits(realToken)
		same(t, "the applied file", o.Read(".env"), fmt.Sprintf(edited, realToken))
		o.inside("cat .env").prints(fmt.Sprintf(edited, fake))
		o.nothingIsStaged()

		o.ctl("undo").succeeds().omits(realToken)
		same(t, "the file after undo", o.Read(".env"), fmt.Sprintf(original, realToken))
		o.inside("cat .env").succeeds().says("MY_TOKEN=" + fake).omits(realToken)
		o.ctl("diff").succeeds().omits(realToken)

		o.Run("discard")
		o.inside("cat .env").prints(fmt.Sprintf(original, fake))
		o.inside("rm .env").succeeds()
		o.ctl("diff").succeeds().says(`^-MY_TOKEN=`).omits(realToken)
		o.ctl("apply").says(`held +\.env`)
		same(t, "the file whose deletion is held", o.Read(".env"), fmt.Sprintf(original, realToken))
		o.Run("apply", "--include-held")
		o.ctl("undo").succeeds().omits(realToken)
		same(t, "the restored file", o.Read(".env"), fmt.Sprintf(original, realToken))
		o.inside("cat .env").omits(realToken)
	})
}

func TestParcaiShowsAndKeepsNoRealValue(t *testing.T) { onBothClones(t, showsAndKeepsNoRealValue) }

func showsAndKeepsNoRealValue(t *testing.T, kind string) {
	o := goMasked(t, kind)
	o.Env = append(o.Env, "MY_TOKEN="+realToken)
	o.Write(".env", "GITHUB_TOKEN="+realGitHub+"\nDATABASE_URL=postgres://me:"+realSecond+"@other.test/app\n")
	secrets := []string{realToken, realGitHub, realSecond}

	curl := fmt.Sprintf(`curl -sS "%s?key=$MY_TOKEN"`, o.secure.URL("api.test", "/hello"))
	o.run(o.script(curl, "--verbose")).prints("hello\n").omits(secrets...)
	same(t, "the query", o.received(o.secure).Query, "key="+realToken)
	o.logged(`"host": ?"api.test"`, `MY_TOKEN`)
	o.ctl("exec", "--dry-run", "--env", "API_KEY="+realSecond, "--", "true").says("filtered").omits(secrets...)
	o.ctl("log").succeeds().omits(secrets...)
	o.ctl("log", "--json").succeeds().omits(secrets...)
	for _, args := range [][]string{{"secrets"}, {"secrets", "--json"}} {
		o.ctl(args...).succeeds().omits(secrets...).
			says("MY_TOKEN", "environment", `api\.test`, "GITHUB_TOKEN", `\.env\b`, `github\.com`, "DATABASE_URL", "database password")
	}

	// The key is found by this pattern outside, and nowhere that a command can read.
	const findKeys = `grep -rlsa -e '-BEGIN .*PRIVATE KEY-' %s; true`
	key := strings.TrimSpace(o.outside(findKeys, o.State).says(`\A/.+\n\z`).stdout)
	o.run(o.script("cat "+key, "--allow", o.Home)).fails().omits("PRIVATE KEY")
	o.inside(`grep -c 'BEGIN CERTIFICATE' "$SSL_CERT_FILE"`).succeeds()
	o.inside(findKeys, `"$SSL_CERT_FILE" "$NODE_EXTRA_CA_CERTS" "$HOME" /run /tmp `+o.State).prints("")

	o.Run("daemon", "stop")
	searched := 0
	rig.Check(t, filepath.WalkDir(o.State, func(path string, entry fs.DirEntry, _ error) error {
		if entry.Type().IsRegular() {
			searched++
			outcome{t: t, command: []string{path}, stdout: o.Read(path)}.omits(secrets...)
		}
		return nil
	}))
	if searched < 3 {
		t.Errorf("found only %d files of the daemon's to search", searched)
	}
}
