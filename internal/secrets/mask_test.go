package secrets

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/problem"
)

const (
	body      = "Zq8vN2mX7cL4" + "pR9tB5wK1yH6dF3s"
	plain     = "horse7" + "Battery9"
	github    = "gh" + "p_" + body
	anthropic = "sk-" + "ant-api03-" + body
	pemKey    = "-----BEGIN PRIV" + "ATE KEY-----\n" + body + "/+" + body + "\nQm9v\n-----END PRIV" + "ATE KEY-----"
)

func open(t testing.TB, dir string) *Vault {
	t.Helper()
	v, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	v.key = []byte("a fixed key makes failures repeat")
	return v
}

func mask(t testing.TB, v *Vault, path, content string) string {
	t.Helper()
	masked, err := v.MaskFile(path, []byte(content))
	if err != nil {
		t.Fatal(err)
	}
	return string(masked)
}

func values(v *Vault, pick func(Secret) string) map[string]string {
	all := map[string]string{}
	for _, s := range v.Secrets() {
		all[s.Name] = pick(s)
	}
	return all
}

func hostOf(address string) []hostrule.Rule {
	rule, _ := hostrule.Parse(address)
	return []hostrule.Rule{rule}
}

func realOf(s Secret) string { return s.Real }
func fakeIn(s Secret) string { return s.Fake }

func TestIsSecretFile(t *testing.T) {
	for want, paths := range map[bool]string{
		true: ".env a/.ENV.Local prod.env .dev.vars .envrc .npmrc .netrc .pypirc config/secrets.yml client_secret_1.json service-account.json serviceAccountKey.json testdata/.env " +
			".env.swp ..env.swo ..env.un~ .env.kate-swp .secrets.json.swp .npmrc.save.1 a.env___jb_tmp___ secrets.yml.tmp.12.34",
		false: ".main.go.swp .env.example.swp secrets.swf .env.example .env.local.sample example.env secrets.template.yaml node_modules/a/.env x/site-packages/credentials.json .git/.env " +
			"env .environment .env.d.ts package.json secretary.json secrets.go a/testdata/secrets.json fixtures/credentials.yml locales/en/credentials.json i18n/secrets.yaml",
	} {
		for path := range strings.FieldsSeq(paths) {
			if IsSecretFile(path) != want {
				t.Errorf("IsSecretFile(%q) is not %v", path, want)
			}
		}
	}
}

func TestMaskFile(t *testing.T) {
	type m = map[string]string
	escapedKey := strings.ReplaceAll(pemKey, "\n", `\n`)
	for i, test := range []struct {
		path, content string
		want          m
	}{
		{".env", "\ufeffexport A_TOKEN = " + plain + " # was " + plain + "\r\nPORT=3000\r\n", m{"A_TOKEN": plain}},
		{".env", `A_KEY="ab\"c\\d9\n$x#1" # c` + "\nB_KEY='a b\\q#c123'\nPIN=4821", m{"A_KEY": "ab\"c\\d9\n$x#1", "B_KEY": `a b\q#c123`, "PIN": "4821"}},
		{".env", "# OLD_SECRET=" + plain + "\n# token: ask an admin\n# see " + github + ".\n", m{"OLD_SECRET": plain, unnamed: github}},
		{".env", "K=\"" + strings.ReplaceAll(pemKey, "\n", "\r\n") + "\"\r\nL=\"" + escapedKey + "\"\nM=" + pemKey + "\n", m{"K": pemKey, "L": pemKey, "M": pemKey}},
		{".env", "DB=postgres://app:p%40ss%77ord1@db:5432/app\nU=https://x.test/a?api_key=" + plain + "&v=2\n", m{"DB": "p@ssword1", "U": plain}},
		{".env", "C=Server=db;Password=" + plain + ";\nAUTH=Bearer " + body + "\nP_PASS=${X:-пароль€}\nQ_PASS=!@^&*!!@", m{"C": plain, "AUTH": body, "P_PASS": "пароль€", "Q_PASS": "!@^&*!!@"}},
		{".env", `CREDS='{"type":"sa","private_key":"` + escapedKey + `\n"}'`, m{"CREDS.private_key": pemKey}},
		{".env", "PORT=3000\nUSE_AUTH=true\nKEY_FILE=/a/b\nTLS_KEY=./k.pem\nTOKEN_URL=https://a.test:8/x@y\nA_KEY=${B}\nB_KEY=your-key-here\nC_KEY=\n" +
			"PUBLIC_KEY=" + body + "\nMAX_TOKENS=4096\nD_KEY=<token>\nPOSTGRES_PASSWORD=postgres\nE_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx\n", m{}},
		{".envrc", "use flake\nif true; then export A=1 A_TOKEN=" + plain + "; fi\nexport B_TOKEN=\"$(pass show \"x\")\"\n", m{"A_TOKEN": plain}},
		{"chart/templates/secrets.yaml", "{{- if .Values.a }}\nkind: Secret\nmetadata:\n  name: {{ include \"x\" . }}\nstringData:\n  a: {{ .Values.a | quote }}\n" +
			"{{- if .Values.b }}\n  b: \"" + plain + "\" # c\n{{- end }}\n  c: \"{{ .Values.c }}-x\"\n  d: |\n    one1two2\nenv:\n- name: E_TOKEN\n  value: abc123\n" +
			"f: {password: def456}\ng: {{ default \"" + github + "\" .Values.g }}\n{{- end }}\n",
			m{"stringData.b": plain, "stringData.d": "one1two2", "env.E_TOKEN": "abc123", "f.password": "def456", unnamed: github}},
		{".env", "AUTH_HEADER=\"Bearer abcdef0123456789\"\nCI_WEBHOOK_URL=https://ci.test/hooks/" + body + "?v=1\nSTRIPE_SK=" + plain + "\nOPENAI=x" + body,
			m{"AUTH_HEADER": "abcdef0123456789", "CI_WEBHOOK_URL": body, "STRIPE_SK": plain, "OPENAI": "x" + body}},
		{"secrets.json", `{"openai": "` + body + `", "forgotPassword": "Forgot your password?"}`, m{"openai": body}},
		{".env", "CLIENT_ID=" + body + "\nGIT_SHA=" + body + "\nNEXT_PUBLIC_X=" + body + "\nCDN=" + body + ".cdn.test\nA=/opt/" + body + "\nB=https://a.test/" + body +
			"\nLLM=Meta-Llama-3.1-70B-Instruct\nPLAN=Basic subscription\nA_WEBHOOK_URL=https://a.test/api/payment-notifications\n", m{}},
		{".env", "# old: API_KEY=" + plain + "\n# the old one: B_KEY='" + github + "'\n# password: a=b1\n", m{"API_KEY": plain, "B_KEY": github, "password": "a=b1"}},
		{".env", "A_KEY= # a 32-character base64-encoded value for OAuth2.0, see JIRA-12345678 or https://a.test/b2c3d4e5f6\n", m{}},
		{"token.txt", body + "\n", m{unnamed: body}},
		{"secrets.json", "\ufeff{ // \"token\": \"" + body + "\",\n" + `"db": {"password": "a\/b \u00e9\ud83d\ude00\u0041xyz", "port": 5432, "pin": 123456}, "k": "` + escapedKey + `\n",}`,
			m{"token": body, "db.password": "a/b é😀Axyz", "db.pin": "123456", "k": pemKey}},
		{"secrets.yaml", "é: {apiKey: 'it''s " + plain + "'}\r\nk: |  # c\r\n  " + strings.ReplaceAll(pemKey, "\n", "\r\n  ") + "\r\nsecret: >-\r\n  one1\r\n  two2\r\n",
			m{"é.apiKey": "it's " + plain, "k": pemKey, "secret": "one1 two2"}},
		{"secrets.yml", "a: &x !!str " + plain + "\npassword: *x\n---\nenv:\n- name: B_TOKEN\n  value: \"\\x41bc\\\n    def12\"\npasswords: {ann: " + body + ", host: db}\n",
			m{"password": plain, "env.B_TOKEN": "Abcdef12", "passwords.ann": body}},
		{".npmrc", "always-auth=true\n//r.test/:_authToken=" + plain + " ; c\n//s.test/:_password=\"aHVudGVyMmh1bnRlcjI=\"\n//t.test/:_authToken=${T}\n",
			m{"//r.test/:_authToken": plain, "//s.test/:_password": "hunter2hunter2"}},
		{".netrc", "machine a.test login me password " + plain + "\nmacdef x\ncd y\n\ndefault\n login me\n password \"a b\\\"c\"\n", m{"a.test.password": plain, "default.password": `a b"c`}},
		{".pypirc", "[distutils]\nindex-servers =\n  corp\n[corp]\nrepository: https://p.test/\nusername = __token__\npassword = " + plain + "\n", m{"corp.password": plain}},
	} {
		t.Run(fmt.Sprint(i, test.path), func(t *testing.T) {
			v := open(t, t.TempDir())
			masked := mask(t, v, test.path, test.content)
			if got := values(v, realOf); !maps.Equal(got, test.want) {
				t.Errorf("found %q, want %q", got, test.want)
			}
			if len(masked) != len(test.content) || (masked == test.content) != (len(test.want) == 0) || strings.Contains(masked, plain) {
				t.Errorf("masked as %q", masked)
			}
			// A program in the sandbox must read exactly the fakes that the proxy swaps.
			inside := open(t, t.TempDir())
			mask(t, inside, test.path, masked)
			if read, fakes := values(inside, realOf), values(v, fakeIn); !maps.Equal(read, fakes) {
				t.Errorf("the masked file reads as %q, want %q", read, fakes)
			}
			restored, err := v.UnmaskFile(test.path, []byte(masked))
			if err != nil || string(restored) != test.content {
				t.Errorf("restored as %q, %v", restored, err)
			}
		})
	}
}

func TestRefusalsNameTheCauseAndNoValue(t *testing.T) {
	for _, test := range [][3]string{
		{".env", "A=1\nA_KEY=\"" + plain + "\n", "line 2: a quote is not closed"},
		{".env", "A_KEY " + plain, "line 1: expected NAME=VALUE"},
		{".env", "\xff\xfeA\x00=\x00", "UTF-16"},
		{".env", strings.Repeat("#", MaxFileSize+1), "1 MiB"},
		{"a.json", "{\n\"token\": " + plain + "}", "line 2: not valid JSON"},
		{"a.json", strings.Repeat("[", MaxFileSize), "objects and arrays"},
		{"a.json", `{"token": "` + plain + "\"\n", "line 1: not valid JSON"},
		{"a.yaml", "a: 1\n" + plain + "\nb: 2\n", "(could not find expected ':')"},
		{"a.yaml", "# {{ a }}\ntoken: [" + plain, "not valid YAML"},
		{"a.yaml", "{{ if .a }}\ntoken: \"" + plain + "\n", "line 2: a quote is not closed"},
		{"a.yaml", "token: *" + plain, "not valid YAML"},
		{".netrc", "machine a password b " + plain, "line 1"},
	} {
		_, err := open(t, t.TempDir()).MaskFile(test[0], []byte(test[1]))
		if err == nil || !strings.Contains(err.Error(), test[2]) || strings.Contains(err.Error(), plain) || problem.HintOf(err) == "" ||
			strings.Contains(err.Error(), "cannot mask") {
			t.Errorf("got %v, want %q", err, test[2])
		}
	}
}

func TestHosts(t *testing.T) {
	v := open(t, t.TempDir())
	v.Bind(map[string]Binding{"MINE": {Hosts: hostOf("corp.test")}})
	mask(t, v, ".env", "OPENAI_API_KEY="+anthropic+"\nMISTRAL_API_KEY="+plain+"\nMINE=a"+plain+"\nAWS_SECRET_ACCESS_KEY=/"+body+
		"\nDB=mysql://u:"+plain+"@db\nINDEX=https://u:"+plain+"@i.test/\nX_TOKEN="+plain+"\nGH_TOKEN=abc12")
	mask(t, v, ".npmrc", "//r.test:8443/a/:_authToken="+plain)
	mask(t, v, "secrets.yaml", "openai: {apiKey: "+plain+"}")
	want := map[string]string{
		"OPENAI_API_KEY": "[api.anthropic.com]", "MISTRAL_API_KEY": "[api.mistral.ai]", "MINE": "[corp.test]", "INDEX": "[i.test:443]",
		"openai.apiKey": "[*.api.openai.com api.openai.com]", "//r.test:8443/a/:_authToken": "[r.test:8443]",
		"AWS_SECRET_ACCESS_KEY": "[]" + signs, "DB": "[]" + isDatabase, "X_TOKEN": "[]" + noHost, "GH_TOKEN": "[]" + tooShort,
	}
	if got := values(v, func(s Secret) string { return fmt.Sprint(s.Hosts) + s.Unswappable }); !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if fake := values(v, fakeIn)["OPENAI_API_KEY"]; !strings.HasPrefix(fake, strings.TrimSuffix(anthropic, body)) {
		t.Errorf("%q lost its prefix", fake)
	}
	if printed := fmt.Sprintf("%v %+v %#v", v.Secrets(), v.Secrets(), v.Secrets()); strings.Contains(printed, plain) {
		t.Error("printing shows a value")
	}
}

func TestAFakeKeepsItsNotation(t *testing.T) {
	for _, test := range [][2]string{{"0x" + strings.Repeat("9f3a", 16), `^0x[0-9a-f]{64}$`}, {"base64:" + body, `^base64:\w+$`}} {
		if fake := fakeOf(nil, test[0]); fake == test[0] || !regexp.MustCompile(test[1]).MatchString(fake) {
			t.Errorf("%s became %s", test[0], fake)
		}
	}
}

func TestFakesLastForTheSessionAndNoValueIsStored(t *testing.T) {
	dir := t.TempDir()
	var masked []string
	for _, session := range []string{dir, dir, t.TempDir()} {
		v, err := Open(session)
		if err != nil {
			t.Fatal(err)
		}
		masked = append(masked, mask(t, v, ".env", "A_TOKEN="+plain))
	}
	if masked[0] != masked[1] || masked[0] == masked[2] {
		t.Errorf("the same session twice, then another: %q", masked)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		if data, err := os.ReadFile(file); err != nil || strings.Contains(string(data), plain) {
			t.Errorf("%s holds the value, or %v", file, err)
		}
	}
}

func TestMaskEnv(t *testing.T) {
	v := open(t, t.TempDir())
	mask(t, v, ".env", "DB_PASSWORD=myproject")
	environ := []string{"COPY=x" + plain, "A_TOKEN=" + plain, "PWD=/home/myproject", "GIT_CONFIG_KEY_0=user.name", "odd", "B_PASS=abc1", "C=abc1"}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			got, err := v.MaskEnv(environ)
			fakes, want := values(v, fakeIn), slices.Clone(environ)
			want[0], want[1], want[5] = "COPY=x"+fakes["A_TOKEN"], "A_TOKEN="+fakes["A_TOKEN"], "B_PASS="+fakes["B_PASS"]
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("got %q, %v, want %q", got, err, want)
			}
			if got := string(v.Conceal([]byte(plain + " abc1"))); got != fakes["A_TOKEN"]+" abc1" {
				t.Errorf("concealed as %q", got)
			}
		})
	}
	group.Wait()
	v.Bind(map[string]Binding{"C": {}})
	if got, _ := v.MaskEnv(environ); got[6] == environ[6] {
		t.Error("a name that was bound later is not masked")
	}
}

func TestAPlantedValueDoesNotShieldARealOne(t *testing.T) {
	v := open(t, t.TempDir())
	mask(t, v, ".env", "A_TOKEN="+github+"\nB_TOKEN='the token is gh'")
	if got := string(v.Conceal([]byte("the token is " + github))); !strings.HasSuffix(got, values(v, fakeIn)["A_TOKEN"][2:]) {
		t.Errorf("concealed as %q", got)
	}
}

func TestValuesThatComeAndGoAreBounded(t *testing.T) {
	v := open(t, t.TempDir())
	v.variableFakes.budget = 200 << 10
	for call := range 30 {
		environ := []string{"STEADY_TOKEN=" + plain}
		for i := range 100 {
			environ = append(environ, fmt.Sprintf("T%d_TOKEN=%s%d", i, body, call*100+i))
		}
		if _, err := v.MaskEnv(environ); err != nil {
			t.Fatal(err)
		}
	}
	if len(v.Secrets()) > mostVariables || len(v.variableFakes.fakes) > 1600 || !v.wasIssued(values(v, fakeIn)["STEADY_TOKEN"]) {
		t.Errorf("%d secrets and %d fakes are kept", len(v.Secrets()), len(v.variableFakes.fakes))
	}
}

func TestCallersThatTakeTurnsAreLearnedOnce(t *testing.T) {
	v := open(t, t.TempDir())
	turns := func() (masked []string) {
		for _, assignment := range []string{"A_TOKEN=" + github, "B_TOKEN=" + anthropic, "NOTE=" + plain + " " + github} {
			got, err := v.MaskEnv([]string{assignment})
			if err != nil {
				t.Fatal(err)
			}
			masked = append(masked, got...)
		}
		return masked
	}
	first, learned := turns(), v.snapshot()
	if again := turns(); !slices.Equal(again, first) || v.snapshot() != learned {
		t.Errorf("the index was built anew, or %q became %q", first, again)
	}
	v.Bind(map[string]Binding{"NOTE": {}})
	if bound := turns(); !strings.Contains(first[2], plain) || strings.Contains(bound[2], plain) {
		t.Errorf("a binding made %q into %q", first[2], bound[2])
	}
}

func BenchmarkMaskEnv(b *testing.B) {
	for _, callers := range []int{1, 2} {
		b.Run(fmt.Sprint(callers, " callers"), func(b *testing.B) {
			v := open(b, b.TempDir())
			environ := []string{"", "ANTHROPIC_API_KEY=" + anthropic}
			for i := len(environ); i < 60; i++ {
				environ = append(environ, fmt.Sprintf("SETTING_%d=/usr/local/share/%d", i, i))
			}
			for turn := 0; b.Loop(); turn++ {
				environ[0] = fmt.Sprint("GH_TOKEN=", github, turn%callers)
				if _, err := v.MaskEnv(environ); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
