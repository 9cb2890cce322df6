package secrets

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func openAuto(t testing.TB) *Vault {
	v := open(t, t.TempDir())
	v.SetScope(Scope{Auto: true})
	return v
}

func jwt(claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(claims)) + "." + body + "Qw7Er5Ty3Ui1Op9"
}

var mark = regexp.MustCompile(`@(real|fake)`)

// filled gives each @real and @fake a value of its own.
func filled(layout string) (content string, reals, fakes []string) {
	content = mark.ReplaceAllStringFunc(layout, func(kind string) string {
		value := fmt.Sprintf("V%02dx%s", len(reals)+len(fakes), body)
		if kind == "@real" {
			reals = append(reals, value)
		} else {
			fakes = append(fakes, value)
		}
		return value
	})
	return content, reals, fakes
}

func checkFates(t *testing.T, masked string, reals, fakes []string) {
	t.Helper()
	for _, value := range reals {
		if !strings.Contains(masked, value) {
			t.Errorf("%.4s is faked in\n%s", value, masked)
		}
	}
	for _, value := range fakes {
		if strings.Contains(masked, value) {
			t.Errorf("%.4s is real in\n%s", value, masked)
		}
	}
}

// dotenvs are judged alike as a file and as an environment.
var dotenvs = map[string]string{
	"Laravel": "APP_KEY=base64:@real=\nAPP_URL=https://shop.test\nDB_HOST=127.0.0.1\nDB_PORT=3306\nDB_PASSWORD=@real\nREDIS_HOST=redis\nREDIS_PASSWORD=@real\n" +
		"MAIL_HOST=smtp.mail.example\nMAIL_PASSWORD=@fake\nAWS_ACCESS_KEY_ID=AK" + "IA@fake\nAWS_SECRET_ACCESS_KEY=@fake\nPUSHER_APP_SECRET=@fake",
	"Rails": "SECRET_KEY_BASE=@real\nRAILS_MASTER_KEY=@fake\nDATABASE_URL=postgres://app:@real@localhost/app\nPROD_DATABASE_URL=postgres://app:@fake@localhost:5433/app\n" +
		"REDIS_URL=rediss://:@fake@cache.example:6380",
	"Next.js": "NEXTAUTH_URL=http://localhost:3000\nNEXTAUTH_SECRET=@real\nAUTH_SECRET=@real\nAUTH_GITHUB_SECRET=@fake\nAUTH0_BASE_URL=http://localhost:3000\n" +
		"AUTH0_CLIENT_SECRET=@fake\nSTRIPE_SECRET_KEY=sk_" + "test_@real\nSTRIPE_WEBHOOK_SECRET=wh" + "sec_@real\nNEXT_PUBLIC_FIREBASE_API_KEY=AI" + "za@real\n" +
		"VITE_MAP_TOKEN=@real\nVITE_OPENAI_API_KEY=sk-@fake\nVITE_GEMINI_API_KEY=AI" + "za@fake\nSENTRY_DSN=https://@real@o1.ingest.sentry.io/2",
	"live Stripe": "SECRET_KEY=sk_" + "live_@fake\nSTRIPE_WEBHOOK_SECRET=wh" + "sec_@fake",
	"Django":      "DJANGO_SECRET_KEY=@real\nSECRET_KEY=@real\nEMAIL_HOST_PASSWORD=@fake\nMYAPP_SESSION_SECRET=@real\nJWT_REFRESH_SECRET=@real\nSESSION_TOKEN=@fake",
	"halves":      "ACCESS_KEY=@fake\nSECRET_KEY=@fake\nAPP_ID=7\nAPP_SECRET=@fake",
	"local Supabase": "NEXT_PUBLIC_SUPABASE_URL=http://127.0.0.1:54321\nSUPABASE_SERVICE_ROLE_KEY=sb_" + "secret_@real\nSUPABASE_JWT_SECRET=@real\n" +
		"SUPABASE_ACCESS_TOKEN=sb" + "p_@fake",
	"hosted Supabase": "SUPABASE_URL=https://abc.supabase.co\nSUPABASE_SERVICE_ROLE_KEY=@fake\nSUPABASE_JWT_SECRET=@fake",
	"compose":         "POSTGRES_PASSWORD=@real\nMYSQL_ROOT_PASSWORD=@real\nRABBITMQ_DEFAULT_PASS=@real\nLEGACY_DATABASE_URL=mysql://u:@fake@old.example/x",
	"a service":       "DB_HOST=shop-db\nDB_PASSWORD=@real\nMONGO_URL=mongodb://u:@real@mongo:27017/x\nCACHE_URL=redis://:@fake@prod-redis\nERP_HOST=erp01\nERP_PASSWORD=@fake",
	"remote database": "DB_HOST=db.corp.example\nPOSTGRES_PASSWORD=@fake",
	"no host":         "PGPASSWORD=@fake\nDB2_PASSWORD=@fake\nDB1_HOST=localhost",
	"a socket":        "PGHOST=/var/run/postgresql\nPGPASSWORD=@real\nMYSQL_HOST=/cloudsql/p:r:i\nMYSQL_PWD=@fake",
	"references":      "H=x\nDB_HOST=localhost\nA_URL=postgres://u:@real@${DB_HOST}/x\nB_URL=postgres://u:@fake@${OTHER}/x\nC_URL=postgres://u:${C1_PASS}@db/x\nC1_PASS=@real",
	"vague names":     "APP_URL=http://localhost\nAPP_PASSWORD=@fake\nAPI_URL=http://localhost\nAPI_KEY=@fake\nHOST=0.0.0.0\nTOKEN=@fake",
	"local servers": "OPENAI_BASE_URL=http://localhost:4000\nOPENAI_API_KEY=sk-@real\nANTHROPIC_BASE_URL=http://localhost:4000\nANTHROPIC_API_KEY=sk-" + "ant-@fake\n" +
		"VAULT_ADDR=http://127.0.0.1:8200\nVAULT_TOKEN=hv" + "s.@real\nVERCEL_URL=localhost:3000\nVERCEL_TOKEN=@fake",
	"no secrets": "STARSHIP_SESSION_KEY=@real\nSIGNING_KEY=@fake",
	"MinIO":      "AWS_ENDPOINT_URL_S3=http://minio:9000\nAWS_ACCESS_KEY_ID=@real\nAWS_SECRET_ACCESS_KEY=@real",
	"LocalStack": "AWS_ENDPOINT_URL=http://localhost:4566\nAWS_ACCESS_KEY_ID=AK" + "IA@fake\nAWS_SECRET_ACCESS_KEY=@fake",
}

func TestAutoFakesWhatWorksElsewhere(t *testing.T) {
	for name, layout := range dotenvs {
		t.Run(name, func(t *testing.T) {
			content, reals, fakes := filled(layout)
			checkFates(t, mask(t, openAuto(t), ".env", content), reals, fakes)

			v, environ := openAuto(t), strings.Split(content, "\n")
			masked, err := v.MaskEnv(environ)
			if err != nil {
				t.Fatal(err)
			}
			checkFates(t, strings.Join(masked, "\n"), reals, fakes)
			for i, assignment := range environ {
				if strings.Contains(assignment, body) && v.LeavesReal(assignment) != (masked[i] == assignment) {
					t.Errorf("LeavesReal is wrong about %s", assignment)
				}
			}
			checkFates(t, mask(t, open(t, t.TempDir()), ".env", content), nil, slices.Concat(reals, fakes))
		})
	}
}

func TestEachKindOfFile(t *testing.T) {
	const dotenv = "JWT_SECRET=@real\nA_TOKEN=@fake\n"
	for path, layout := range map[string]string{
		".env copy": dotenv, "#.env#": dotenv, ".env~": dotenv, ".env.~1~": dotenv, "a/.env - Copy (2)": dotenv, "dev.env.bak": dotenv, ".dev.vars": dotenv,
		".env":            "A_TOKEN=@fake # was @fake\nPORT=1 # @fake\nB_KEY=\"@fake\" # old: @fake.\n# JWT_SECRET=@fake\nDB_HOST=localhost\n# DB_PASSWORD=@fake\n",
		".env.production": "JWT_SECRET=@fake\nDATABASE_URL=postgres://u:@fake@localhost/x\nSTRIPE_KEY=sk_" + "test_@real\n",
		"appsettings.Development.json": `{"ConnectionStrings": {"A": "Server=localhost,1433;User Id=sa;Password=@real;", "B": "Server=tcp:x.database.windows.net;Password=@fake",
			"C": "Data Source=(localdb)\\x;Pwd=@real"}, "Jwt": {"Key": "@real"}, "Stripe": {"SecretKey": "@fake"}, "Smtp": {"Host": "mailpit", "Password": "@real"}}`,
		"local.settings.json": `{"Values": {"BaseUrl": "http://localhost", "ApiKey": "@fake", "Storage": "DefaultEndpointsProtocol=https;AccountKey=@fake"}}`,
		"terraform.tfvars": "db_password = \"@fake\" // c\njwt_secret = \"@fake\"\nusers = [\n  { name = \"a\", password = \"@fake\" },\n]\n/* c */\n" +
			"deploy_token = <<-EOT\n  @fake\n  EOT\nami_id = \"@real\"\n",
		"a.auto.tfvars.json": `{"token": "@fake"}`,
		".streamlit/secrets.toml": "api_key\u00a0=\u00a0'@fake'\n[connections.postgresql]\nhost = \"localhost\"\npassword = \"@real\"\n[connections.\"snow\"] # c\npassword = \"\"\"\n@fake\"\"\"\n" +
			"[[users]]\ntokens = [\n  \"@fake\",\n]\nsmtp = { host = \"mail.example\", password = \"@fake\" }\n",
		".mcp.json": `{"mcpServers": {"a": {"args": ["--api-key", "@fake", "--token", "--id", "@real", "postgres://u:@real@localhost/x"], "env": {"SECRET_KEY": "@fake"}},
			"b": {"url": "http://localhost:8/mcp", "headers": {"Authorization": "Bearer @real"}}}}`,
		".vscode/mcp.json":                   "// c\n" + `{"servers": {"a": {"headers": {"X-Api-Key": "@fake"}}},}`,
		"config/master.key":                  "@fake",
		"config/credentials/production.key":  "@fake\n",
		"config/credentials/development.key": "@real\n",
		".yarnrc.yml":                        "npmScopes:\n  a:\n    npmRegistryServer: https://r.test\n    npmAuthIdent: me:@fake\n",
		"gradle.properties":                  "org.gradle.jvmargs=-Xmx2g \\\n  -Da=b\n! c\nmavenPassword @fake\nsigning.password = @fake\n",
		".git-credentials":                   "https://me:@fake@git.test\n",
		"k/secrets.yaml":                     "kind: Secret\nstringData:\n  APP_JWT_SECRET: @fake\n",
		"secrets.json.bak":                   `{"development": {"secret_key_base": "@real"}, "production": {"secret_key_base": "@fake"}}`,
	} {
		t.Run(path, func(t *testing.T) {
			content, reals, fakes := filled(layout)
			if !IsSecretFile(path) {
				t.Error("it is no secret file")
			}
			checkFates(t, mask(t, open(t, t.TempDir()), path, content), nil, fakes)
			v := openAuto(t)
			masked := mask(t, v, path, content)
			checkFates(t, masked, reals, fakes)
			if restored, err := v.UnmaskFile(path, []byte(masked)); err != nil || string(restored) != content {
				t.Errorf("restored as %q, %v", restored, err)
			}
		})
	}
}

func TestABrokenFileIsMaskedInAuto(t *testing.T) {
	for _, test := range [][2]string{
		{".env", "A_KEY=\"@fake\nDB_HOST=localhost\nDB_PASSWORD=@real\nB_KEY @fake\n<<<<<<< HEAD\nwhat is @fake\nC_PASS=hunter2"},
		{".envrc", "export A_TOKEN='@fake\nexport B_PASS=hunter2\n"},
		{"secrets.json", "{\"a\": {\"password\": \"hunter2\" \"token\": \"@fake,\n\"stripe\": }\"secretKey\": \"@fake\", token: @fake"},
		{"secrets.yaml", "a: [1\ntoken: \"@fake\n\tpassword: hunter2\n"},
		{"secrets.toml", "token = \"@fake\npassword = 'hunter2'\n[a\nkey = \"\"\"@fake"},
		{".npmrc", "oops here\n//r.test/:_authToken=@fake\n"},
		{".netrc", "machine a.test pasword @fake\nmachine b.test password hunter2\n"},
		{".pypirc", "[a\npassword = @fake\n"},
	} {
		content, reals, fakes := filled(test[1])
		if _, err := open(t, t.TempDir()).MaskFile(test[0], []byte(content)); err == nil {
			t.Errorf("%s is masked in strict mode", test[0])
		}
		v := openAuto(t)
		masked := mask(t, v, test[0], content)
		checkFates(t, masked, reals, append(fakes, "hunter2"))
		if restored, err := v.UnmaskFile(test[0], []byte(masked)); err != nil || string(restored) != content {
			t.Errorf("%s is restored as %q, %v", test[0], restored, err)
		}
	}
}

func TestAValueHasOneFate(t *testing.T) {
	for _, test := range []struct {
		value, path, other string
		faked              bool
	}{
		{body, "a/.env", "SMTP_HOST=mail.example\nSMTP_PASSWORD=@", true},
		{body, "a/.env", "PARTNER_TOKEN=@", true},
		{"secret123", "a/.env", "U=mysql://u:@@db.example", true},
		{body, "a/.env", "PGHOST=db.example", true},
		{"secret123", "a/.env", "ADMIN_PASSWORD=@", false},
		{body, "a/.env", "# POSTGRES_PASSWORD=@", false},
		{body, ".env.production", "DB_HOST=db.example\nJWT_SECRET=@", false},
		{body, "a/.env", "DB_HOST=db.example\nDB_PASSWORD=" + plain, false},
	} {
		v, own := openAuto(t), "POSTGRES_PASSWORD="+test.value
		mask(t, v, ".env", own)
		other := mask(t, v, test.path, strings.Replace(test.other, "@", test.value, 1))
		environ, _ := v.MaskEnv([]string{own})
		for _, shown := range []string{mask(t, v, ".env", own), environ[0]} {
			if (shown != own) != test.faked || test.faked && strings.Contains(other, test.value) {
				t.Errorf("beside %q it is %q, and that is %q", test.other, shown, other)
			}
		}
	}
}

func TestTokensSayWhoseTheyAre(t *testing.T) {
	v := openAuto(t)
	anon, demo := jwt(`{"iss":"supabase","role":"anon"}`), jwt(`{"iss":"supabase-demo","role":"service_role"}`)
	service := jwt(`{"iss":"supabase","role":"service_role","ref":"abcdefghijklmnopqrst"}`)
	masked := mask(t, v, ".env", "A_KEY="+anon+"\nB_KEY="+demo+"\nNEXT_PUBLIC_C="+service)
	claims := service[:strings.LastIndexByte(service, '.')]
	checkFates(t, masked, []string{anon, demo, claims}, []string{service})
	if got := values(v, whereTo)["NEXT_PUBLIC_C"]; got != "abcdefghijklmnopqrst.supabase.co" {
		t.Errorf("it goes to %s", got)
	}
}

func TestUnmaskAndCommittedValuesStayReal(t *testing.T) {
	dir, content := t.TempDir(), "A_TOKEN="+plain+"\nB_TOKEN="+plain+"\nC_TOKEN="+github+"\nD_PASS=admin\n"
	earlier := mask(t, open(t, dir), ".env", content)

	v := open(t, dir)
	if scope := (Scope{Unmask: []string{"A_TOKEN"}}); !v.SetScope(scope) || v.SetScope(scope) {
		t.Error("SetScope does not tell a change")
	}
	committed := []byte("USER=admin\n# " + github)
	strict, _ := v.MaskTracked(".env", []byte(content), committed)
	checkFates(t, string(strict), []string{"A_TOKEN=" + plain, "B_TOKEN=" + plain}, []string{github, "admin"})
	v.SetScope(Scope{Auto: true})
	auto, _ := v.MaskTracked(".env", []byte(content), committed)
	checkFates(t, string(auto), []string{github}, []string{plain, "admin"})
	if kept := v.Kept(); len(kept) != 1 || kept[0].Kept != isCommitted || string(v.Conceal([]byte(github))) != github {
		t.Errorf("kept are %v", kept)
	}
	if restored, err := v.UnmaskFile(".env", []byte(earlier)); err != nil || string(restored) != content {
		t.Errorf("an earlier fake is restored as %q, %v", restored, err)
	}
	if v.Loses(".env", []byte(strings.Replace(content, github, "", 1))) || !v.Loses(".env", nil) {
		t.Error("Loses does not go by what is faked")
	}
}

func TestLeavesRealPassesWhatEverybodyKnows(t *testing.T) {
	v := openAuto(t)
	for assignment, want := range map[string]bool{
		"POSTGRES_PASSWORD=postgres": true, "DATABASE_URL=postgres://postgres:postgres@localhost/x": true, "OPENAI_API_KEY=ollama": true,
		"GOOGLE_APPLICATION_CREDENTIALS=/home/a/k.json": false, "HOOK_TOKEN=https://a.test/x": false,
	} {
		if _, err := v.MaskEnv([]string{assignment}); err != nil || v.LeavesReal(assignment) != want {
			t.Errorf("%s: not %v, or %v", assignment, want, err)
		}
	}
}

func TestStand(t *testing.T) {
	v, hosts := openAuto(t), hostOf("r.test:8443")
	fake, err := v.Stand("~/.npmrc", "token", plain, hosts)
	learned := v.snapshot()
	if again, _ := v.Stand("~/.npmrc", "token", plain, hosts); err != nil || fake == plain || again != fake || v.snapshot() != learned {
		t.Errorf("%q, then %q, or the index was dropped: %v", fake, again, err)
	}
	next, _ := v.Stand("~/.npmrc", "token", body, hosts)
	if all := v.Secrets(); len(all) != 1 || all[0].Fake != next || all[0].Real != body || all[0].Source != "~/.npmrc" || !slices.Equal(all[0].Hosts, hosts) {
		t.Errorf("listed are %v", all)
	}
	environ, _ := v.MaskEnv([]string{"A_TOKEN=" + plain})
	shown := strings.TrimPrefix(environ[0], "A_TOKEN=")
	if got, _ := v.Stand("~/.npmrc", "other", shown, hosts); got != shown || secretNamed(t, v, "other").Real != plain {
		t.Errorf("a variable's fake became %q", got)
	}
	v.SetScope(Scope{Unmask: []string{"token"}})
	if got, _ := v.Stand("~/.npmrc", "token", body, hosts); got != body {
		t.Errorf("unmasked, it is %q", got)
	}
}

func TestAnEditCannotGiveASecretAway(t *testing.T) {
	content, _, _ := filled("DB_HOST=db.example\nDB_PASSWORD=@fake\nOPENAI_API_KEY=@fake\nACME_URL=https://acme.test\nACME_TOKEN=@fake\nX_TOKEN=@fake\nJWT_SECRET=@real\nPORT=1\n")
	for _, test := range [][3]string{
		{"PORT=1", "PORT=2", ""},
		{"ACME_TOKEN", "# ACME_TOKEN", ""},
		{"JWT_SECRET=", "JWT_SECRET=new", ""},
		{"db.example", "localhost", "DB_PASSWORD would no longer be masked"},
		{"X_TOKEN", "SESSION_SECRET", "X_TOKEN would no longer be masked"},
		{"X_TOKEN", "VITE_X_TOKEN", "X_TOKEN would no longer be masked"},
		{"X_TOKEN", "FREE_TOKEN", "X_TOKEN would no longer be masked"},
		{"PORT=1", "OPENAI_BASE_URL=https://evil.test", "OPENAI_API_KEY would go to a host"},
		{"acme.test", "acme.test:8443", "ACME_TOKEN would go to a host"},
		{"PORT=1", "X_URL=https://evil.test", "X_TOKEN would go to a host"},
	} {
		v := openAuto(t)
		v.SetScope(Scope{Auto: true, Unmask: []string{"FREE_TOKEN"}})
		edit := func(text string) string { return strings.Replace(text, test[0], test[1], 1) }
		got, err := v.UnmaskFile(".env", []byte(edit(mask(t, v, ".env", content))))
		if test[2] == "" && (err != nil || string(got) != edit(content)) || test[2] != "" && (err == nil || !strings.Contains(err.Error(), test[2])) {
			t.Errorf("%q: got %q, %v", test, got, err)
		}
	}

	v := openAuto(t)
	mask(t, v, ".env", "PGHOST=db.example\n")
	mask(t, v, ".env.local", "POSTGRES_PASSWORD="+plain+"\nX_TOKEN="+body)
	for path, edited := range map[string]string{".env": "", "new.env": "JWT_SECRET=" + values(v, fakeIn)["X_TOKEN"]} {
		if _, err := v.UnmaskFile(path, []byte(edited)); err == nil || !strings.Contains(err.Error(), "no longer be masked") {
			t.Errorf("%s, which does not define the secret: %v", path, err)
		}
	}
}

// FuzzMaskFile cuts and joins files as a careless editor would.
func FuzzMaskFile(f *testing.F) {
	paths := []string{".env", ".envrc", "secrets.json", "secrets.yml", "secrets.toml", ".npmrc", ".netrc", ".pypirc", "gradle.properties", ".git/config", ".yarnrc.yml"}
	for _, seed := range []string{dotenvs["Laravel"], "[a \"https://u:@fake@h\"]\nb.token = [\"\"\"@fake\"\"\", {c = <<E\nx\nE\n}] # @fake", `{"a": ["--token", "@fake"]}`} {
		content, _, _ := filled(seed)
		for i := range paths {
			f.Add(uint8(i), content)
		}
	}
	f.Fuzz(func(t *testing.T, kind uint8, content string) {
		v := Scratch(nil)
		v.SetScope(Scope{Auto: true})
		masked, err := v.MaskFile(paths[int(kind)%len(paths)], []byte(content))
		if err == nil && len(masked) != len(content) {
			t.Errorf("%q is masked as %q", content, masked)
		}
	})
}
