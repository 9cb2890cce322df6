package toolconf

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/parcai/parcai/internal/gitfile"
)

// Every credential in a sample has "hush" in it.
var samples = map[string]struct {
	clean    Format
	in, want string
}{
	"npm": {Npm, `; _authToken=hush
@pass:registry = https://me:hush#;@corp.test/npm/ ; was hush
//corp.test/npm/:_authToken=hush
//corp.test/:username=hush
"//corp.test/:_password"="hush"
//other.test/:_authToken=${NPM_TOKEN}
//npm.fury.test/hush4Xy7Qa9Zk2Lm8Rt5/me/:always-auth=true
registry=https://npm.fury.test/hush4Xy7Qa9Zk2Lm8Rt5/me/
_auth=hush
ignore-scripts
save-prefix=""
omit[]=dev
hush4Xy7Qa9Zk2Lm8Rt5hush4Xy7Qa9Zk2Lm8Rt5==
init-author-name="Zoë; A"
`, `@pass:registry=https://corp.test/npm/
//other.test/:_authToken=${NPM_TOKEN}
registry=https://npm.fury.test/withheld-by-parcai/me/
ignore-scripts=true
save-prefix=""
omit[]=dev
init-author-name="Zoë; A"
`},
	"yarn classic": {YarnClassic, `# hush
"@corp:registry" "https://me:hush@corp.test/"
"//corp.test/:_authToken" hush
--install.ignore-scripts true # hush
`, `"@corp:registry" "https://corp.test/"
--install.ignore-scripts true
`},
	"pip": {Pip, `[global]
index-url: https://__token__:hush@corp.test/simple
extra-index-url =
    https://me:hu/sh@a.test/simple
    # https://hush@c.test
    https://hush@b.test:8080/simple?token=hush
password = hush
  hush
[install]
require-virtualenv = true
`, `[global]
index-url = https://corp.test/simple
extra-index-url = 
    https://a.test/simple
    https://b.test:8080/simple?
[install]
require-virtualenv = true
`},
	"go": {GoEnv, "#A=hush\nGOPRIVATE=corp.test/*\nGOPROXY=https://me:hush@corp.test,direct\n", "GOPRIVATE=corp.test/*\nGOPROXY=https://corp.test,direct\n"},
	"toml": {TOML, `[env]
DB_PASSWORD = { value = "hush", force = true }
[registries]
my-token = { index = "sparse+https://me:hush@corp.test/", token = "hush" } # hush
[credential-alias]
x = ["login", "hush"]
[[index]]
url = "https://me:hush@b.test"
[[index]]
url = "ssh://git@a.test/x"
`, `[env]
[env.DB_PASSWORD]
force = true
value = "withheld-by-parcai"

[[index]]
url = "https://b.test"

[[index]]
url = "ssh://git@a.test/x"

[registries]
[registries.my-token]
index = "sparse+https://corp.test/"
`},
	"yaml": {YAML, `enableScripts: false # hush
npmAuthToken: 12345
npmRegistries:
  "//me:hush@corp.test": {npmAuthIdent: "me:hush", npmAlwaysAuth: true}
npmScopes:
  corp:
    npmRegistryServer: https://corp.test
    npmAuthToken: "${TOKEN:-hush}"
`, `enableScripts: false
npmRegistries:
    //corp.test:
        npmAlwaysAuth: true
npmScopes:
    corp:
        npmRegistryServer: https://corp.test
`},
	"maven": {Maven, `<?xml version="1.0" encoding="ISO-8859-1"?>
<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><!-- hush -->
<servers><server><id>a</id><username>hush</username><password><![CDATA[hush]]></password>
<configuration><httpHeaders><property><name>X</name><value>hush</value></property></httpHeaders></configuration></server>
<server><password>${env.PW}</password></server></servers>
<mirrors><mirror><url>https://me:hush@corp.test/m2</url></mirror></mirrors>
<profiles><profile><properties><gpg.passphrase>hush</gpg.passphrase><sonar.login>hush</sonar.login><who>Zoë &amp; A</who></properties></profile></profiles>
</settings>
`, `<settings>
  <servers>
    <server>
      <id>a</id>
      <configuration></configuration>
    </server>
    <server>
      <password>${env.PW}</password>
    </server>
  </servers>
  <mirrors>
    <mirror>
      <url>https://corp.test/m2</url>
    </mirror>
  </mirrors>
  <profiles>
    <profile>
      <properties>
        <gpg.passphrase>withheld-by-parcai</gpg.passphrase>
        <sonar.login>withheld-by-parcai</sonar.login>
        <who>Zoë &amp; A</who>
      </properties>
    </profile>
  </profiles>
</settings>
`},
}

func TestCopiesKeepTheSettingsHoweverTheyAreSaved(t *testing.T) {
	for name, sample := range samples {
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample.in)
		for form, in := range map[string]string{
			"plain": sample.in, "BOM": "\ufeff" + sample.in, "UTF-16": wide,
			"CRLF": strings.ReplaceAll(sample.in, "\n", "\r\n"), "CR": strings.ReplaceAll(sample.in, "\n", "\r"),
		} {
			if got, err := new(Cleaner).Clean(sample.clean, []byte(in)); err != nil || string(got) != sample.want {
				t.Errorf("%s, %s: %v, got\n%s", name, form, err, got)
			}
		}
	}
}

func TestABrokenFileIsRefusedAndNotQuoted(t *testing.T) {
	for name, in := range map[string]string{
		"npm": "hush\x00", "yarn classic": `a "hush`, "pip": "[global]\nhush", "toml": "token = hush", "yaml": "hush", "maven": "<a><hush></a>",
	} {
		if got, err := new(Cleaner).Clean(samples[name].clean, []byte(in)); err == nil || len(got) > 0 || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestValue(t *testing.T) {
	for in, want := range map[string]string{
		"http://127.0.0.1:4873/@corp/a": "", "https://h/@corp/a": "", "file:///srv/a1b2c3d4e5f6a7b8c9": "",
		"https://pkgs.test/org/1b4e28ba-2fa1-11d2-883f-0016d3cca427/_packaging/": "", "https://h/repository/maven-releases-internal/": "",
		"https://corp-123456789012.d.codeartifact.test/npm/CompanyNpmProxy/": "", "/nix/store/0c4h2v9x7k1m3n5p8q6r0s2w4y6z8a1b-lfs/bin/lfs": "",
		"https://me:p@ss@h/a":                 "https://h/a",
		"https://me:12a/b@h/a":                "https://h/a",
		"ssh://me:pw@h/a":                     "ssh://h/a",
		"jdbc:mysql://h/a?ssl=1&password=x":   "jdbc:mysql://h/a?ssl=1&",
		"ghp_" + strings.Repeat("a1B", 12):    Withheld,
		"!curl -u me:pw h":                    Withheld,
		"!curl -H 'Authorization: x' h":       Withheld,
		"!curl -H \"Authorization: $AUTH\" h": "", "push -u origin HEAD:main": "", "(A3T|B4x)[a-z0-9]{16}x1Y2z3": "",
	} {
		if want == "" {
			want = in
		}
		if got := Value("x", in); got != want {
			t.Errorf("%s: got %s, want %s", in, got, want)
		}
	}
}

func TestCredentialsInOtherForms(t *testing.T) {
	for _, sample := range []struct{ kind, in, want string }{
		{"pip", "[global]\nproxy = me:hush@proxy.test:8080", "proxy = proxy.test:8080\n"},
		{"npm", `https-proxy=CORP\me:hush@proxy.test`, "https-proxy=proxy.test\n"},
		{"go", "GOPROXY=a.test,me:hush@b.test,direct", "=a.test,b.test,direct\n"},
		{"npm", "registry=https://h.test/F/a/auth/1b4e28ba-2fa1-11d2-883f-0016d3cca427/npm/", "/auth/" + Withheld + "/npm/"},
		{"toml", "[alias]\np = ['publish', '--token', 'hush']\nb = ['build', '-r']", `b = ["build", "-r"]`},
		{"maven", "<s><properties><jarsigner.storepass>hush</jarsigner.storepass></properties></s>", Withheld},
		{"maven", "<s><properties><db>jdbc:oracle:thin:me/hush@h:1521/a</db></properties></s>", Withheld},
	} {
		got, err := new(Cleaner).Clean(samples[sample.kind].clean, []byte(sample.in))
		if err != nil || strings.Contains(string(got), "hush") || !strings.Contains(string(got), sample.want) {
			t.Errorf("%s: %v, got\n%s", sample.in, err, got)
		}
	}
	if s, _ := new(Cleaner).Git(gitfile.Setting{Section: "http", Key: "proxy", Value: "me:hush@proxy.test:80"}); s.Value != "proxy.test:80" {
		t.Errorf("git's proxy is %s", s.Value)
	}
}

func TestWhatCannotWorkInsideIsLeftOut(t *testing.T) {
	c := Cleaner{NoProxy: true, CanWrite: func(path string) bool { return path == "/home/store" }}
	got, _ := c.Clean(Npm, []byte("https-proxy=http://p\ncache=/far\nstore-dir=/home/store\ncafile=/ca.pem\n"))
	if string(got) != "store-dir=/home/store\ncafile=/ca.pem\n" || !slices.Equal(c.Certificates, []string{"/ca.pem"}) {
		t.Errorf("got %q and %q", got, c.Certificates)
	}
}
