//go:build linux

package registry

import (
	"net/http/cgi"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func TestNpm(t *testing.T) {
	t.Parallel()
	const registry, fromVariable = "registry=https://@HOST@/\n", "//@HOST@/:_authToken=${NPM_TOKEN}\n"
	for name, files := range map[string]struct{ user, project, credential string }{
		"a token":                {user: registry + "//@HOST@/:_authToken=@SECRET@\n", credential: "npmrc@localhost"},
		"the user's variable":    {user: registry + fromVariable, credential: "npmrc@localhost"},
		"the project's variable": {project: registry + fromVariable, credential: "NPM_TOKEN"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCompany(t, "npm")
			if files.project != "" {
				c.moveAway()
			}
			c.file("/a", "application/json", c.fill(`{"name": "a", "dist-tags": {"latest": "1.0.0"},
				"versions": {"1.0.0": {"name": "a", "version": "1.0.0", "dist": {"tarball": "https://@HOST@/a.tgz"}}}}`))
			c.file("/a.tgz", "application/octet-stream", tarball(t, map[string]string{"package/package.json": `{"name": "a", "version": "1.0.0"}`, "package/note": "installed"}))
			c.save("~/.npmrc", "cafile=@CA@\n"+files.user)
			c.save(".npmrc", files.project)
			c.save("package.json", "{}")
			if strings.Contains(files.user+files.project, "NPM_TOKEN") {
				c.export("NPM_TOKEN=@SECRET@")
			}
			c.works("npm install a --no-audit --no-update-notifier --fetch-retries=0 && cat node_modules/a/note", "installed", files.credential)
		})
	}
}

func TestPip(t *testing.T) {
	t.Parallel()
	for name, login := range map[string]struct{ setting, netrc, variable, credential string }{
		"in the address": {setting: "index-url = https://me:@SECRET@@@HOST@/simple", credential: "pip.conf@localhost"},
		"in netrc":       {setting: "index-url = https://@HOST@/simple", netrc: "machine localhost login me password @SECRET@", credential: "netrc@localhost"},
		"in a variable":  {variable: "https://me:@SECRET@@@HOST@/simple", credential: "PIP_INDEX_URL"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCompany(t, "pip")
			c.file("/simple/a/", "text/html", `<!DOCTYPE html><a href="/a-1-py3-none-any.whl">a-1-py3-none-any.whl</a>`)
			c.file("/a-1-py3-none-any.whl", "application/octet-stream", zipped(t, map[string]string{
				"a.py": "installed", "a-1.dist-info/METADATA": "Name: a\nVersion: 1\n", "a-1.dist-info/WHEEL": "Wheel-Version: 1.0\n", "a-1.dist-info/RECORD": "",
			}))
			c.save("~/.config/pip/pip.conf", "[global]\ncert = @CA@\n"+login.setting)
			c.save("~/.netrc", login.netrc)
			if login.variable != "" {
				c.moveAway()
				c.export("PIP_INDEX_URL=" + login.variable)
			}
			c.works("pip install a -t lib --no-input --retries 0 --disable-pip-version-check && cat lib/a.py", "installed", login.credential)
		})
	}
}

// newCargo has its index in git, which serves old versions of cargo too.
func newCargo(t *testing.T) *company {
	c := newCompany(t, "cargo")
	c.Write(c.Outside+"/index/config.json", c.fill(`{"dl": "https://@HOST@/dl", "api": "https://@HOST@"}`))
	rig.Check(t, c.Command("sh", "-c", `cd "$OUTSIDE/index" && git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm index`).Run())
	c.Handle("/git/", &cgi.Handler{Path: rig.Need(t, "git"), Args: []string{"http-backend"}, Root: "/git", Env: []string{"GIT_PROJECT_ROOT=" + c.Outside, "GIT_HTTP_EXPORT_ALL=1"}})
	c.save("~/.cargo/config.toml", "[http]\ncainfo = '@CA@'\n[net]\nretry = 0\n[registries.corp]\nindex = 'https://@HOST@/git/index'")
	c.save("~/.cargo/credentials.toml", "[registries.corp]\ntoken = '@SECRET@'")
	return c
}

func TestCargo(t *testing.T) {
	c := newCargo(t)
	c.file("/api/v1/crates/a/owners", "application/json", `{"users": [{"id": 1, "login": "the-owner"}]}`)
	c.works("cargo owner --list --registry corp a", "the-owner", "credentials.toml@localhost")
}

func TestMaven(t *testing.T) {
	c := newCompany(t, "mvn")
	const parent = "<groupId>corp</groupId><artifactId>parent</artifactId><version>1</version>"
	c.file("/corp/parent/1/parent-1.pom", "text/xml", "<project><modelVersion>4.0.0</modelVersion>"+parent+"<packaging>pom</packaging></project>")
	c.save("pom.xml", "<project><modelVersion>4.0.0</modelVersion><parent>"+parent+"</parent><artifactId>app</artifactId></project>")
	c.save("~/.m2/settings.xml", `<settings><mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>https://@HOST@/</url></mirror></mirrors>
		<servers><server><id>corp</id><username>me</username><password>@SECRET@</password></server></servers></settings>`)
	c.export("SSL_CERT_FILE=@CA@")
	// Java takes the home from the user's account, which is not this test's.
	c.works(`MAVEN_OPTS="-Duser.home=$HOME -XX:TieredStopAtLevel=1" mvn -B validate`, "BUILD SUCCESS", "settings.xml@localhost")
}

func newGh(t *testing.T) *company {
	c := newCompany(t, "gh")
	c.save("~/.config/gh/hosts.yml", "'@HOST@': {user: me, oauth_token: '@SECRET@'}")
	c.export("SSL_CERT_FILE=@CA@", "GH_HOST=@HOST@", "GH_NO_UPDATE_NOTIFIER=1")
	return c
}

func TestGh(t *testing.T) {
	c := newGh(t)
	c.file("/api/v3/user", "application/json", `{"login": "the-user"}`)
	c.works("gh api user", "the-user", "hosts.yml@localhost")
}

// wget has GnuTLS, which reads the system's file and no variable.
func TestClientsTrustTheCA(t *testing.T) {
	c := newCompany(t, "wget", "git", "curl")
	c.file("/private", "text/plain", "welcome\n")
	c.save("~/.npmrc", "//@HOST@/:_authToken=${TOKEN}\nregistry=https://@HOST@")
	c.save("~/.gitconfig", "[http]\nsslCAInfo = @CA@")
	c.Write(c.Outside+"/repository/file", "")
	rig.Check(t, c.Command("git", "-C", c.Outside+"/repository", "init", "-q").Run())
	c.Handle("/git/", &cgi.Handler{Path: rig.Need(t, "git"), Args: []string{"http-backend"}, Root: "/git", Env: []string{"GIT_PROJECT_ROOT=" + c.Outside, "GIT_HTTP_EXPORT_ALL=1"}})
	c.export("TOKEN=@SECRET@")
	c.works(`git ls-remote https://@HOST@/git/repository && env -i wget -SO- --header "Authorization: Bearer $TOKEN" https://@HOST@/private`, "welcome", "npmrc@localhost")
}
