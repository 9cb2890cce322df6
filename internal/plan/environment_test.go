package plan

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/testkit"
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

func TestStandIns(t *testing.T) {
	const unset = "(unset)"
	for _, c := range []struct{ entry, command, want string }{
		{"API_TOKEN=real", "", "withheld-by-parcai--pass-it-with--env-API_TOKEN"},
		{"a b;*_TOKEN=real", "", "withheld-by-parcai--pass-it-with--env-A_B_TOKEN"},
		{"DATABASE_URL=postgres://u:real@h/db", "", "postgres://withheld@database-url.withheld-by-parcai.invalid/0"},
		{"PIP_EXTRA_INDEX_URL=https://a/simple https://u:real@b/simple", "", "https://a/simple https://b/simple"},
		{"UV_INDEX=corp=https://u:real@a/simple", "", "corp=https://a/simple"},
		{"GOPROXY=https://u:real@a,https://u:real@b|direct", "", "https://a,https://b|direct"},
		{"GITHUB_TOKEN=real", "npm install", ""},
		{"GITHUB_TOKEN=real", "echo ${GITHUB_TOKEN:-other}", "withheld-by-parcai--pass-it-with--env-GITHUB_TOKEN"},
		{"SKIP_AUTH=false", "", "false"},
		{"DOCKER_HOST=tcp://h:2375", "", "unix:///dev/null/withheld-by-parcai-DOCKER_HOST"},
		{"KUBECONFIG=/a/b", "", "/dev/null/withheld-by-parcai-KUBECONFIG"},
		{"DOCKER_HOST=", "", unset},
		{"SSH_AUTH_SOCK=/a", "", unset},
		{"DISPLAY=:0", "", unset},
	} {
		in := realInput(t)
		in.Environ, in.Command = []string{c.entry}, c.command
		env, _ := environment(t, in)
		name, _, _ := strings.Cut(c.entry, "=")
		got, set := environ.Lookup(env, name)
		if !set {
			got = unset
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.entry, got, c.want)
		}
	}
}

func TestGitsVariablesLoseOnlyTheirCredentials(t *testing.T) {
	in := realInput(t)
	in.Environ = []string{
		"GIT_CONFIG_COUNT=3", "GIT_CONFIG_KEY_0=http.https://h/.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: SECRET",
		"GIT_CONFIG_KEY_1=url.https://u:SECRET@h/.insteadOf", "GIT_CONFIG_VALUE_1=h:", "GIT_CONFIG_KEY_2=pull.ff", "GIT_CONFIG_VALUE_2=only",
	}
	git := exec.Command(testkit.Need(t, "git"), "config", "--list")
	git.Env, _ = environment(t, in)
	git.Dir, git.Env = in.Project, append(git.Env, "GIT_CONFIG_NOSYSTEM=1")
	out, err := git.CombinedOutput()
	if got := string(out); err != nil || strings.Contains(got, "SECRET") || !strings.HasSuffix(got, "url.https://h/.insteadof=h:\npull.ff=only\n") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEnvironmentSettings(t *testing.T) {
	in := realInput(t, "bin/", "real/bin/", "../l -> home/real", "../far/")
	far := filepath.Dir(in.Home) + "/far"
	in.Environ = []string{
		"PATH=" + strings.Join([]string{in.Home + "/bin", far, "/usr/bin", "", ".", in.Home + "/go/bin", filepath.Dir(in.Home) + "/l/bin", in.Project + "/.venv/bin"}, ":"),
		"TMPDIR=" + far, "GOCACHE=/no/such/cache", "CARGO_HOME=" + in.Home + "/c", "A_TOKEN=a", "PWD=/old", "PARCAI=0",
	}
	in.Policy.Env = []string{"A_TOKEN", "UNSET", "B=1", "B=2", "PARCAI=no"}
	env, withheld := environment(t, in)
	want := []string{
		"PATH=" + strings.Join([]string{in.Home + "/bin", "/usr/bin", ".", in.Home + "/go/bin", in.Home + "/real/bin", in.Project + "/.venv/bin"}, ":") +
			":/bin:/usr/sbin:/sbin:/usr/local/bin",
		"CARGO_HOME=" + in.Home + "/c", "A_TOKEN=a", "PWD=" + in.Project, "PARCAI=1", "HOME=" + in.Home, "GIT_OPTIONAL_LOCKS=0", "B=2",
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

func TestAnAdministratorsMaskingHoldsForPassedVariables(t *testing.T) {
	var in Input
	in.Policy.Env = []string{"API_TOKEN"}
	for _, in.Policy.MaskingForcedBy = range []string{"", "/etc/parcai/config.json"} {
		if got := in.PassesReal("API_TOKEN=value", false); got != (in.Policy.MaskingForcedBy == "") {
			t.Errorf("forced by %q, it passes: %t", in.Policy.MaskingForcedBy, got)
		}
	}
}
