package plan

import (
	"slices"
	"strings"
	"testing"
)

func environment(t *testing.T, in Input) (env, withheld []string) {
	t.Helper()
	return Environment(in, mustBuild(t, in), "/from", in.Project)
}

func TestEnvironmentWithholdsHandlesAndCredentials(t *testing.T) {
	var gone, kept []string
	for name := range strings.FieldsSeq(`SSH_AUTH_SOCK DBUS_SESSION_BUS_ADDRESS DISPLAY DOCKER_HOST XDG_RUNTIME_DIR TMUX PARCAI_HOME
		GITHUB_TOKEN GH_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID AWS_SESSION_TOKEN PGPASSWORD MYSQL_PWD DB_PASS npm_config__authToken
		npm_config__auth STRIPE_KEY my_api_key SECRET SECRET_KEY_BASE GOOGLE_APPLICATION_CREDENTIALS SLACK_WEBHOOK_URL TF_TOKEN_app_terraform_io
		TOKEN2 OP_SESSION_me OPENAI_ADMIN_KEY`) {
		gone = append(gone, name+"=x")
	}
	gone = append(gone, "DATABASE_URL=postgres://u:p@h/db", "CACHE=redis://:p@h", "INDEXES=https://a/b https://u:p@h/", "X=ghp_"+strings.Repeat("a", 36))
	for name := range strings.FieldsSeq(`GIT_AUTHOR_NAME KEYBOARD TOKENIZERS_PARALLELISM MAX_THINKING_TOKENS TOKEN_LIMIT OLDPWD MONKEY BYPASS KEYTIMEOUT
		PASSWORD_STORE_DIR STRIPE_PUBLISHABLE_KEY AUTH_URL XDG_SESSION_ID COMPAT ENV ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY`) {
		kept = append(kept, name+"=x")
	}
	kept = append(kept, "https_proxy=http://u:p@proxy:3128", "URL=https://h:8080/a@b", "REMOTE=ssh://git@h/x", "ODD\xff=a=\n\xfe!", "EMPTY=",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.pager", "GIT_CONFIG_VALUE_0=cat")
	in := realInput(t)
	in.Environ = slices.Concat(gone, kept)
	env, withheld := environment(t, in)
	for _, entry := range gone {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains(env, entry) || !slices.Contains(withheld, name) {
			t.Errorf("%s was not withheld", name)
		}
	}
	for _, entry := range kept {
		if !slices.Contains(env, entry) {
			t.Errorf("%q is missing", entry)
		}
	}
}

func TestGitSettingsGoTogether(t *testing.T) {
	in := realInput(t)
	in.Environ = []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.https://h/.extraheader", "GIT_CONFIG_VALUE_0=Authorization: x"}
	if _, withheld := environment(t, in); len(withheld) != 3 {
		t.Errorf("withheld %q", withheld)
	}
}

func TestEnvironmentSettings(t *testing.T) {
	in := realInput(t, "bin/", "real/bin/", "../l -> home/real", "../far/")
	far := parent(in.Home) + "/far"
	in.Environ = []string{
		"PATH=" + strings.Join([]string{in.Home + "/bin", far, "/usr/bin", "", ".", in.Home + "/go/bin", parent(in.Home) + "/l/bin", in.Project + "/.venv/bin"}, ":"),
		"TMPDIR=" + far, "GOCACHE=/no/such/cache", "CARGO_HOME=" + in.Home + "/c", "A_TOKEN=a", "PWD=/old", "PARCAI=0",
	}
	in.Policy.Env = []string{"A_TOKEN", "UNSET", "B=1", "B=2", "PARCAI=no"}
	env, withheld := environment(t, in)
	want := []string{
		"PATH=" + strings.Join([]string{in.Home + "/bin", "/usr/bin", ".", in.Home + "/go/bin", in.Home + "/real/bin", in.Project + "/.venv/bin"}, ":") +
			":/bin:/usr/sbin:/sbin:/usr/local/bin",
		"CARGO_HOME=" + in.Home + "/c", "PWD=" + in.Project, "PARCAI=1", "HOME=" + in.Home, "GIT_OPTIONAL_LOCKS=0", "A_TOKEN=a", "B=2",
		"PARCAI_BACKEND=namespaces", "PARCAI_HOST_CWD=/from",
	}
	if !slices.Equal(env, want) || len(withheld) != 0 {
		t.Errorf("got  %q, withheld %q\nwant %q", env, withheld, want)
	}
	in.Policy.Toolchains = false
	if env, _ = environment(t, in); !slices.Contains(env, "PATH=/usr/bin:/bin:/usr/sbin:/sbin:/usr/local/bin") {
		t.Errorf("without toolchains: %q", env)
	}
}

func TestNamesThatMaskingJudgesOtherwise(t *testing.T) {
	for name, want := range map[string]bool{"MAX_TOKENS": false, "GPIO_PIN": false, "TOKEN_FILE": true, "AWS_ACCESS_KEY_ID": true} {
		if got := isCredential(name, "x"); got != want {
			t.Errorf("%s: withheld is %v", name, got)
		}
	}
}
