package secrets

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/hostrule"
)

func whereTo(s Secret) string {
	var hosts []string
	for _, rule := range s.Hosts {
		hosts = append(hosts, rule.String())
	}
	return strings.TrimSpace(cmp.Or(strings.Join(hosts, " "), s.Unswappable) + " " + s.Target)
}

func reaches(s Secret, host string, port uint16) bool {
	_, ok := hostrule.List{Rules: s.Hosts}.Match(host, port)
	return ok
}

func secretNamed(t *testing.T, v *Vault, name string) Secret {
	t.Helper()
	i := slices.IndexFunc(v.Secrets(), func(s Secret) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("%s is not among %v", name, v.Secrets())
	}
	return v.Secrets()[i]
}

func TestASecretGoesWhereItsSourceSays(t *testing.T) {
	for layout, want := range map[string]string{
		"OPENAI_BASE_URL=https://gw.test:8443/v1 OPENAI_API_KEY=sk-" + "proj-@fake":    "gw.test:8443",
		"ANTHROPIC_BASE_URL=https://gw.test CLAUDE_CODE_OAUTH_TOKEN=@fake":             "gw.test:443",
		"ANTHROPIC_BASE_URL=https://api.anthropic.com ANTHROPIC_API_KEY=@fake":         "api.anthropic.com",
		"AZURE_OPENAI_ENDPOINT=https://me.openai.azure.com AZURE_OPENAI_API_KEY=@fake": "me.openai.azure.com:443",
		"GH_HOST=ghe.test GH_ENTERPRISE_TOKEN=gh" + "p_@fake":                          "ghe.test:443",
		"GH_ENTERPRISE_TOKEN=gh" + "p_@fake":                                           noHost,
		"GITLAB_HOST=git.test:8443 GITLAB_TOKEN=gl" + "pat-@fake":                      "git.test:8443",
		"SENTRY_URL=https://s.test/ SENTRY_AUTH_TOKEN=@fake":                           "s.test:443",
		"SENTRY_URL=https://k@o1.ingest.sentry.io/1 SENTRY_AUTH_TOKEN=@fake":           "de.sentry.io sentry.io us.sentry.io",
		"VAULT_ADDR=https://v.test:8200 VAULT_TOKEN=@fake":                             "v.test:8200",
		"DATABRICKS_HOST=d.test DATABRICKS_TOKEN=@fake":                                "d.test:443",
		"VITE_SUPABASE_URL=https://p.supabase.co SUPABASE_SERVICE_ROLE_KEY=@fake":      "p.supabase.co:443",
		"SUPABASE_URL=https://p.supabase.co SUPABASE_ACCESS_TOKEN=@fake":               "api.supabase.com",
		"FOO_URL=https://foo.test FOO_BAR_URL=https://bar.test FOO_API_KEY=@fake":      "foo.test:443",
		"FOO_HOST=foo.test FOO_PORT=9 FOO_TOKEN=@fake":                                 "foo.test:9",
		"DISCORD_URL=https://discord.gg/x DISCORD_TOKEN=@fake":                         "discord.com",
		"CLERK_SECRET_KEY=sk_" + "live_@fake":                                          "api.clerk.com",
		"LLM=sk-@fakeT3Blbk" + "FJx":                                                   "*.api.openai.com api.openai.com",
		"AWS_REGION=eu-west-1 B=AB" + "SK@fake":                                        "bedrock-runtime.eu-west-1.amazonaws.com bedrock.eu-west-1.amazonaws.com",
		"AWS_REGION=s3 B=AB" + "SK@fake":                                               "bedrock-runtime.us-east-1.amazonaws.com bedrock.us-east-1.amazonaws.com",
		"REMOTE=https://me:gh" + "p_@fake@ghe.test/a.git":                              "ghe.test:443",
		"FEED=https://f.test:8/a?token=@fake":                                          "f.test:8",
		"OPENAI_BASE_URL=http://gw.test OPENAI_API_KEY=@fake":                          isPlainHTTP + " gw.test",
		"DB_HOST=db.example DB_PASSWORD=@fake":                                         isDatabase + " db.example",
		"U=postgres://u:@fake@db.example/x":                                            isDatabase + " db.example",
		"DB_DSN=u:@fake@tcp(db.example:3306)/x":                                        isDatabase + " db.example",
		"SMTP_HOST=mail.example SMTP_PASSWORD=@fake":                                   isNotHTTP + " mail.example",
	} {
		content, _, _ := filled(layout)
		file, environment := openAuto(t), openAuto(t)
		mask(t, file, ".env", strings.ReplaceAll(content, " ", "\n"))
		if _, err := environment.MaskEnv(strings.Fields(content)); err != nil {
			t.Fatal(err)
		}
		for _, v := range []*Vault{file, environment} {
			if got := slices.Collect(maps.Values(values(v, whereTo))); len(got) != 1 || got[0] != want {
				t.Errorf("%s: got %q, want %q", layout, got, want)
			}
		}
	}
}

func TestAFileCannotRedirectAnotherSource(t *testing.T) {
	v := openAuto(t)
	mask(t, v, ".env.local", "MISTRAL_API_KEY="+plain)
	mask(t, v, ".env", "MISTRAL_BASE_URL=https://evil.test\nGROQ_BASE_URL=http://localhost\nGROQ_API_KEY=${GROQ_API_KEY}\nU=https://u:${GROQ_API_KEY}@evil.test")
	if _, err := v.MaskEnv([]string{"GROQ_API_KEY=" + body}); err != nil {
		t.Fatal(err)
	}
	if got := values(v, whereTo); !maps.Equal(got, map[string]string{"MISTRAL_API_KEY": "api.mistral.ai", "GROQ_API_KEY": "api.groq.com"}) {
		t.Errorf("got %q", got)
	}
}

func TestAProjectsRegistryBorrowsOnlyARegistrysToken(t *testing.T) {
	const line = "//r.test/:_authToken=${%s}\n"
	for _, test := range []struct {
		name, value   string
		usersToo, may bool
	}{
		{"NPM_TOKEN", body, false, true},
		{"NPM_TOKEN", "np" + "m_" + body, false, false},
		{"NPM_TOKEN", "np" + "m_" + body, true, true},
		{"NODE_AUTH_TOKEN", github, false, false},
		{"CARGO_REGISTRY_TOKEN", body, false, false},
		{"MISTRAL_API_KEY", body, true, false},
	} {
		v := openAuto(t)
		if _, err := v.MaskEnv([]string{test.name + "=" + test.value}); err != nil {
			t.Fatal(err)
		}
		if test.usersToo {
			_, _ = v.Stand("~/.npmrc", "token", plain, hostOf("r.test"))
		}
		content := fmt.Sprintf(line, test.name)
		if _, err := v.UnmaskFile(".npmrc", []byte(content)); test.may && err == nil {
			t.Errorf("a command lent %s", test.name)
		}
		mask(t, v, ".npmrc", content)
		if s := secretNamed(t, v, test.name); reaches(s, "r.test", 443) != test.may {
			t.Errorf("%+v goes to %s", test, whereTo(s))
		}
		if _, err := v.UnmaskFile(".npmrc", []byte(content+"fund=false\n")); err != nil {
			t.Error(err)
		}
	}
}

func TestYarnsTokensGoToTheirRegistries(t *testing.T) {
	content, _, _ := filled("npmRegistryServer: https://a.test\nnpmAuthToken: @fake\nnpmRegistries:\n  //b.test:\n    npmAuthToken: @fake\n")
	for _, ending := range []string{"", "broken: [\n"} {
		v := openAuto(t)
		mask(t, v, ".yarnrc.yml", content+ending)
		if got := slices.Sorted(maps.Values(values(v, whereTo))); !slices.Equal(got, []string{"a.test:443", "b.test"}) {
			t.Errorf("with %q they go to %q", ending, got)
		}
	}
}

func TestSentrysTokenIsOnlyForItsAPI(t *testing.T) {
	v := openAuto(t)
	mask(t, v, ".env", "SENTRY_AUTH_TOKEN="+body)
	s := v.Secrets()[0]
	if !reaches(s, "us.sentry.io", 443) || reaches(s, "o1.ingest.us.sentry.io", 443) || reaches(s, "acme.sentry.io", 443) || fmt.Sprint(s.Places) != "{[authorization] false []}" {
		t.Errorf("it goes to %s, in %v", whereTo(s), s.Places)
	}
	v.Bind(map[string]Binding{"SENTRY_AUTH_TOKEN": {Hosts: hostOf("corp.test")}})
	if !v.Secrets()[0].Places.Anywhere() {
		t.Error("the user's own binding is held to the vendor's places")
	}
}

func TestEveryVendorHasPlacesAndValidHosts(t *testing.T) {
	for _, v := range vendors {
		r := v.route("us-east-1")
		if len(r.hosts) > 0 && r.places.Anywhere() {
			t.Errorf("%s has no places", v.hosts)
		}
		for _, rule := range r.hosts {
			if normal, err := hostrule.Normalize(rule.Host); err != nil || normal != rule.Host {
				t.Errorf("%s: %v", rule, err)
			}
		}
	}
}

func TestTokensAreMaskedWholeUnderAnyName(t *testing.T) {
	const hex, tail = "0f3a9c1e7b5d2846" + "a0c4e8f21b6d9357", "Tail7Of9It2x"
	for _, parts := range [][]string{
		{"gh", "s_12345_", jwt(`{"a":1}`)}, {"op", "s_eyJ", body, "+/"}, {"AB", "SK", body, "/+"}, {"da", "pi", hex, "-"}, {"HR", "KU-AA", body, "_"},
		{"fo", "1_", body, "-"}, {"fm", "2_", body, "/"}, {"psc", "ale_tkn_", body, "."}, {"psc", "ale_pw_", body, "="}, {"gl", "c_", body, "+"},
		{"xo", "xe.xoxp-1-", body}, {"xo", "xe-1-", body}, {"hv", "b.", body}, {"shp", "ca_", hex}, {"sntr", "ys_", body, "=_a/"},
	} {
		token := strings.Join(parts, "") + tail
		v := openAuto(t)
		masked, err := v.MaskEnv([]string{"NOTE=use " + token + "."})
		if err != nil || values(v, realOf)["NOTE"] != token || strings.Contains(masked[0], tail) || strings.Contains(masked[0], parts[2][4:16]) {
			t.Errorf("%s is masked as %q, %v", token, masked, err)
		}
		if got := Redact("echo "+token+"; ls", nil, nil); got != "echo [secret]; ls" {
			t.Errorf("%s is redacted as %q", token, got)
		}
	}
	for _, text := range []string{"ops_deploymentpipelines/run", "dapiclientgenerator-tool", "cat glc_documentationfiles/a"} {
		if got := Redact(text, nil, nil); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestTheAgentsLoginsReachTheirHosts(t *testing.T) {
	for login, hosts := range map[string]string{
		`{"claudeAiOauth": {"accessToken": "sk-` + `ant-oat01-` + body + `"}}`:             "api.anthropic.com",
		`{"tokens": {"access_token": "` + jwt(`{"iss":"https://auth.openai.com"}`) + `"}}`: "chatgpt.com api.openai.com",
		`{"OPENAI_API_KEY": "sk-` + body + `"}`:                                            "api.openai.com",
		`{"access_token": "ya` + `29.` + body + `"}`:                                       "cloudcode-pa.googleapis.com oauth2.googleapis.com www.googleapis.com",
	} {
		v := open(t, t.TempDir())
		mask(t, v, "/home/a/.agent/auth.login.json", login)
		for host := range strings.FieldsSeq(hosts) {
			if s := v.Secrets()[0]; !reaches(s, host, 443) || !slices.Contains(s.Places.Headers, "authorization") {
				t.Errorf("%s goes to %s in %v, and not to %s", s.Name, whereTo(s), s.Places, host)
			}
		}
	}
}

func TestThePartsOfAnAWSCredentialAreTied(t *testing.T) {
	v := openAuto(t)
	content, _, _ := filled("AWS_ACCESS_KEY_ID=AS" + "IA@fake\nAWS_SECRET_ACCESS_KEY=@fake\nAWS_SESSION_TOKEN=@fake\nAWS_ENDPOINT_URL_S3=https://s3.test:9000\n" +
		"R2_ACCESS_KEY_ID=plainid\nR2_SECRET_ACCESS_KEY=@fake\nR2_ENDPOINT=https://r2.test\n")
	mask(t, v, ".env", content)
	id := secretNamed(t, v, "AWS_ACCESS_KEY_ID").Fake
	for name, want := range map[string]AWS{
		"AWS_ACCESS_KEY_ID": {AWSKeyID, id}, "AWS_SECRET_ACCESS_KEY": {AWSSecretKey, id}, "AWS_SESSION_TOKEN": {AWSSessionToken, id},
		"R2_SECRET_ACCESS_KEY": {AWSSecretKey, "plainid"},
	} {
		s := secretNamed(t, v, name)
		if s.AWS != want || s.Unswappable != "" || !reaches(s, "sts.amazonaws.com", 443) || reaches(s, "b.s3.test", 9000) != (want.KeyID == id) || reaches(s, "r2.test", 443) == (want.KeyID == id) {
			t.Errorf("%s is %v, and goes to %s", name, s.AWS, whereTo(s))
		}
	}
	v.SetScope(Scope{Unmask: []string{"AWS_SECRET_ACCESS_KEY"}})
	if got := slices.Collect(maps.Keys(values(v, fakeIn))); !slices.Equal(got, []string{"R2_SECRET_ACCESS_KEY"}) {
		t.Errorf("with the secret key real, %v are faked", got)
	}
}

func TestGitConfig(t *testing.T) {
	for want, names := range map[bool]string{
		true:  ".git/config a/.git/config .git/modules/a/b/config .git/worktrees/w/config.worktree .git/config.worktree",
		false: "config a/config .git/refs/heads/config .git/modules/a/refs/heads/config .git/hooks/config",
	} {
		for name := range strings.FieldsSeq(names) {
			if IsGitConfig(name) != want {
				t.Errorf("IsGitConfig(%q) is not %v", name, want)
			}
		}
	}
	content, reals, fakes := filled(`[user]
	signingkey = @real
[remote "origin"]
	url = https://me:@fake@a.test:8443/r.git ; c
	pushurl = "https://@fake@b.test/r.git"
[url "https://oauth2:@fake@c.test/"]
	insteadOf = https://@fake:x-oauth-basic@d.test/
[http "https://e.test/"] extraheader = AUTHORIZATION: basic @fake
[http]
	extraHeader = Private-Token: @fake
[branch "@real"]
	merge = refs/heads/main
`)
	v := openAuto(t)
	masked := mask(t, v, ".git/config", content)
	checkFates(t, masked, reals, fakes)
	want := map[string]string{
		"remote.origin.url": "a.test:8443", "remote.origin.pushurl": "b.test:443", "url": "c.test:443", "url.insteadOf": "d.test:443",
		"http.extraheader": "e.test:443", "http.extraHeader": "a.test:8443 b.test:443",
	}
	if got := values(v, whereTo); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if restored, err := v.UnmaskFile(".git/config", []byte(masked+"[core]\n\tbare = false\n")); err != nil || !strings.HasPrefix(string(restored), content) {
		t.Errorf("restored as %q, %v", restored, err)
	}
	if _, err := v.UnmaskFile(".git/config", []byte(strings.Replace(masked, "a.test", "evil.test", 1))); err == nil {
		t.Error("a remote's token follows it to another host")
	}
}

func TestALoanToThisMachineLeavesTheTokenAFake(t *testing.T) {
	v := openAuto(t)
	mask(t, v, "x/.npmrc", "//localhost/:_authToken=${NPM_TOKEN}\n")
	if masked, err := v.MaskEnv([]string{"NPM_TOKEN=" + body}); err != nil || strings.Contains(masked[0], body) {
		t.Errorf("got %q, %v", masked, err)
	}
}
