//go:build agents && linux

package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/model"
	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

const prefixVariable = "PARCAI_TEST_AGENTS"

// agent is a real agent program, set up in a world to talk to a mock.
type agent struct {
	// Name is that of its preset, and Program is its path.
	Name, Program string
	// Args run the script headless. Unprompted turn off the agent's own prompts and
	// sandbox, and may come before or after them.
	Args, Unprompted []string
	// Key is made up, and is in the variable KeyVariable. Host is the vendor's API.
	Key, KeyVariable, Host string

	t     testing.TB
	world *rig.World
	mock  *model.Mock
}

// eachAgent runs a parallel subtest for each agent.
func eachAgent(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range []string{"claude", "codex", "gemini"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

// setUpAgent puts an agent on the world's PATH, its key and the mock's plain address
// in w.Env, and its settings in the home: .codex/config.toml or .gemini/settings.json.
//
//	w := rig.New(t)
//	mock := model.New(t, model.Write(w.Project+"/a", "text\n"), model.Shell("cat a"))
//	a := setUpAgent(t, w, "claude", mock)
//	a.Finish(a.Command()) // The agent by itself. Or, with its key masked:
//	a.Configure(map[string]any{"network": a.UseTLS()})
//	a.Finish(w.Ctl(append([]string{"run", "--secrets", a.Name}, a.Args...)...))
//	results, keys := mock.Results(), mock.Keys()
func setUpAgent(t testing.TB, w *rig.World, name string, mock *model.Mock) *agent {
	t.Helper()
	if err := checkIsolation(); err != nil {
		t.Fatalf("refusing to start an agent: %v", err)
	}
	bin := filepath.Join(os.Getenv(prefixVariable), "node_modules", ".bin")
	a := &agent{Name: name, Program: filepath.Join(bin, name), t: t, world: w, mock: mock}
	if _, err := exec.LookPath(a.Program); err != nil || !filepath.IsAbs(bin) {
		testkit.Missing(t, fmt.Sprintf("%s must be the absolute path of an npm prefix with %s, open to every user: %v", prefixVariable, name, err))
	}
	rig.Need(t, "node")
	a.setenv("PATH", a.getenv("PATH")+":"+bin)
	a.setenv("SHELL", rig.Need(t, "bash"))
	// The keys are in two parts for the sake of secret scanners.
	switch name {
	case "claude":
		a.Args, a.Unprompted = []string{"-p", "go"}, []string{"--dangerously-skip-permissions"}
		a.Host, a.KeyVariable, a.Key = model.AnthropicHost, "ANTHROPIC_API_KEY", "sk-ant-"+"api03-Vb7Nq2Xk9Rd4Hs6Lw1Ty8Mc3Gf5Jp0Ze7Ua2Ko9Bi4Qn6"
		a.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
	case "codex":
		a.Args, a.Unprompted = []string{"exec", "--skip-git-repo-check", "go"}, []string{"--dangerously-bypass-approvals-and-sandbox"}
		a.Host, a.KeyVariable, a.Key = model.OpenAIHost, "OPENAI_API_KEY", "sk-proj-"+"Dm4Wx8Cj1Pz6Ft3Yh9Ks2Rv7Ln5Bq0Ge8Ta1Uo6Mi3Xc9"
	case "gemini":
		a.Args, a.Unprompted = []string{"-m", "gemini-2.5-flash", "--skip-trust", "-p", "go"}, []string{"--yolo"}
		a.Host, a.KeyVariable, a.Key = model.GeminiHost, "GEMINI_API_KEY", "AIza"+"SyH6Tn1Qw8Zr3Vk5Mb9Xd2Lf7Cp4Js0Ge6U"
		w.Write(w.Home+"/.gemini/settings.json", `{
  "security": {"auth": {"selectedType": "gemini-api-key"}},
  "privacy": {"usageStatisticsEnabled": false}
}
`)
	default:
		a.setUpForChat()
		return a
	}
	a.setenv(a.KeyVariable, a.Key)
	a.pointAt(mock.Plain.URL("127.0.0.1", ""))
	return a
}

func (a *agent) pointAt(url string) {
	switch a.Name {
	case "claude":
		a.setenv("ANTHROPIC_BASE_URL", url)
	case "gemini":
		a.setenv("GOOGLE_GEMINI_BASE_URL", url)
	case "codex":
		// With plugins on, it calls out at start.
		a.world.Write(a.world.Home+"/.codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "mock"

[features]
plugins = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
env_key = %q
`, url, a.KeyVariable))
	}
}

// UseTLS points the agent at the mock under the vendor's name, which only parcai's
// proxy can resolve. It returns the "network" setting for that, with no allowlist.
func (a *agent) UseTLS() map[string]any {
	a.pointAt(a.mock.TLS.URL(a.Host, ""))
	authority := a.world.Outside + "/mock-ca.pem"
	a.world.Write(authority, a.mock.Authority.PEM)
	return map[string]any{"hosts": map[string]string{a.Host: "127.0.0.1"}, "ca_file": authority}
}

// Configure replaces the user's configuration of parcai.
func (a *agent) Configure(config map[string]any) {
	a.t.Helper()
	encoded, err := json.Marshal(config)
	rig.Check(a.t, err)
	a.world.Write(a.world.State+"/config.json", string(encoded))
}

// Command prepares the agent by itself, headless and unprompted, with more arguments.
func (a *agent) Command(args ...string) *exec.Cmd {
	return a.world.Command(a.Program, slices.Concat(a.Args, a.Unprompted, args)...)
}

// Finish runs a command that starts the agent, wants it to reach the end of the
// script and succeed, and returns its stdout and stderr.
func (a *agent) Finish(command *exec.Cmd) string {
	a.t.Helper()
	out, err := command.CombinedOutput()
	if err != nil || !strings.Contains(string(out), model.Done) {
		a.t.Fatalf("%q did not finish the script: %v\n%s", command.Args, err, out)
	}
	return string(out)
}

func (a *agent) getenv(name string) string {
	for _, entry := range slices.Backward(a.world.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (a *agent) setenv(name, value string) {
	a.world.Env = slices.DeleteFunc(a.world.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	a.world.Env = append(a.world.Env, name+"="+value)
}
