package plan

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/plan/toolconf"
)

// handles lead to a service of the host's, which would act outside the sandbox.
var handles = []string{
	"SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "SUDO_ASKPASS", "GIT_ASKPASS", "GPG_AGENT_INFO", "GPG_TTY", "SSH_TTY",
	"KRB5CCNAME", "DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET", "XAUTHORITY", "ICEAUTHORITY", "SESSION_MANAGER", "SWAYSOCK", "I3SOCK",
	"NIRI_SOCKET", "HYPRLAND_INSTANCE_SIGNATURE", "PULSE_SERVER", "PIPEWIRE_REMOTE", "AT_SPI_BUS_ADDRESS", "XDG_RUNTIME_DIR",
	"NOTIFY_SOCKET", "LISTEN_FDS", "LISTEN_PID", "JOURNAL_STREAM", "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CERT_PATH",
	"CONTAINER_HOST", "CONTAINERD_ADDRESS", "BUILDKIT_HOST", "KUBECONFIG", "TMUX", "TMUX_PANE", "STY", "ZELLIJ", "ZELLIJ_SESSION_NAME",
	"KITTY_LISTEN_ON", "WEZTERM_UNIX_SOCKET", "ALACRITTY_SOCKET", "NVIM", "NVIM_LISTEN_ADDRESS", "WSL_INTEROP", "PARCAI_HOME",
}

var handlePrefixes = []string{"DBUS_", "GNOME_KEYRING_", "VSCODE_GIT_", "VSCODE_IPC_"}

// providerKeys are what an agent needs to reach its model.
var providerKeys = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK",
	"OPENAI_API_KEY", "CODEX_API_KEY", "AZURE_OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY",
	"CEREBRAS_API_KEY", "COHERE_API_KEY", "DASHSCOPE_API_KEY", "DEEPSEEK_API_KEY", "FIREWORKS_API_KEY", "GROQ_API_KEY",
	"MISTRAL_API_KEY", "MOONSHOT_API_KEY", "OLLAMA_API_KEY", "OPENROUTER_API_KEY", "PERPLEXITY_API_KEY", "TOGETHER_API_KEY",
	"XAI_API_KEY",
}

var proxyVariables = []string{
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "FTP_PROXY", "NO_PROXY", "NPM_CONFIG_PROXY", "NPM_CONFIG_HTTPS_PROXY",
}

// toolProxyVariables override proxyVariables for one tool.
var toolProxyVariables = []string{
	"NPM_CONFIG_NOPROXY", "YARN_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", "PIP_PROXY", "CARGO_HTTP_PROXY", "GRPC_PROXY",
	"NO_GRPC_PROXY", "SOCKS_PROXY", "WS_PROXY", "WSS_PROXY",
}

func isProxySetting(name string) bool {
	upper := strings.ToUpper(name)
	return slices.Contains(proxyVariables, upper) || slices.Contains(toolProxyVariables, upper)
}

// These are not the tables of secrets.IsSecretName, which picks values to fake and has the
// value to go by too. These take a variable away by its name alone: so MAX_TOKENS and GPIO_PIN
// stay, and TOKEN_FILE and AWS_ACCESS_KEY_ID, which only lead to a secret, go.
var (
	// credentialWords mark a name wherever they stand as a word of it.
	credentialWords = []string{
		"KEY", "KEYS", "PASS", "PAT", "JWT", "BEARER", "CREDS", "SECRETS", "CREDENTIAL", "CREDENTIALS", "AUTHORIZATION", "COOKIE",
		"WEBHOOK", "DSN", "MNEMONIC",
	}
	// credentialEndings mark it also when run together, as in PGPASSWORD.
	credentialEndings = []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"}
	// credentialLastWords are common in other places of a name.
	credentialLastWords = []string{"AUTH", "PWD", "PW"}
	credentialNames     = []string{"SSHPASS", "BW_SESSION", "DOCKER_AUTH_CONFIG", "NPM_CONFIG_OTP"}
	// settingWords, at the end, make a name a setting about a credential: TOKEN_LIMIT.
	settingWords = []string{
		"ALGORITHM", "BACKEND", "BINDINGS", "BUDGET", "COUNT", "DELAY", "DIR", "DISABLED", "ENABLED", "EXPIRY", "LENGTH", "LIMIT", "METHOD",
		"MODE", "MS", "PREFIX", "PROVIDER", "REQUIRED", "SECONDS", "SIZE", "STORE", "TIMEOUT", "TTL", "TYPE",
	}
	tokenPrefixes = []string{"ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "sk_live_", "sk-ant-", "sk-proj-", "pypi-AgE"}
)

func isHandle(name string) bool {
	return slices.Contains(handles, name) || slices.ContainsFunc(handlePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func isCredential(name, value string) bool {
	upper := strings.ToUpper(name)
	return !slices.Contains(providerKeys, name) && !slices.Contains(proxyVariables, upper) && value != "" && !toolconf.IsSwitch(value) &&
		(isCredentialName(upper) || holdsCredential(value))
}

func isCredentialName(upper string) bool {
	if slices.Contains(credentialNames, upper) || strings.HasPrefix(upper, "OP_SESSION_") || strings.Contains(upper, "CONNECTION_STRING") {
		return true
	}
	var previous, last string
	marked := false
	for word := range strings.FieldsFuncSeq(upper, func(r rune) bool { return r < 'A' || r > 'Z' }) {
		previous, last = last, word
		if previous != "PUBLIC" && previous != "PUBLISHABLE" && slices.Contains(credentialWords, word) ||
			slices.ContainsFunc(credentialEndings, func(ending string) bool { return strings.HasSuffix(word, ending) }) {
			marked = true
		}
	}
	return marked && !slices.Contains(settingWords, last) || previous != "" && slices.Contains(credentialLastWords, last)
}

var urlPassword = lazy.Regexp(`://[^/ ]*:[^/ ]*@`)

// holdsCredential looks for a URL with a password, a private key or a well-known token.
func holdsCredential(value string) bool {
	const shortestToken = 24
	return urlPassword().MatchString(value) || len(value) >= shortestToken && (strings.Contains(value, "PRIVATE KEY-----") || slices.ContainsFunc(tokenPrefixes, func(prefix string) bool {
		_, rest, _ := strings.Cut(value, prefix)
		const body = shortestToken - 4
		return len(rest) >= body && !strings.ContainsAny(rest[:body], "/:. ")
	}))
}
