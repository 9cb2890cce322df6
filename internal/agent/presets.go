package agent

import (
	"strings"

	"github.com/parcai/parcai/internal/agent/hook"
)

// anyVendor is for the agents that have no vendor of their own.
const anyVendor = "api.anthropic.com console.anthropic.com platform.claude.com api.openai.com auth.openai.com chatgpt.com generativelanguage.googleapis.com openrouter.ai"

// byProvider is a login file with an object for each provider.
var byProvider = part{file: "auth.json", secret: "*.key *.access *.refresh", plain: "*.type *.expires *.accountId"}

var presets = []Preset{{
	Name:     "claude",
	contract: hook.Claude,
	hosts:    "api.anthropic.com console.anthropic.com platform.claude.com claude.ai",
	folder:   ".claude",
	variable: "CLAUDE_CONFIG_DIR",
	brought: strings.Fields("settings.json keybindings.json *.md *.sh rules commands agents skills output-styles hooks " +
		"scripts plugins/installed_plugins.json plugins/known_marketplaces.json plugins/cache plugins/marketplaces"),
	choices:   part{file: "settings.json", plain: "model effortLevel"},
	resume:    "--continue",
	inProject: ".mcp.json .claude/settings.json .claude/settings.local.json",
	hookFile:  "settings.json",
	profile:   part{file: ".claude.json", inHome: true, plain: "hasCompletedOnboarding lastOnboardingVersion theme editorMode mcpServers"},
	ofProject: "mcpServers hasTrustDialogAccepted enabledMcpjsonServers disabledMcpjsonServers disabledMcpServers",
	logins: []part{{
		file:   ".credentials.json",
		secret: "claudeAiOauth.accessToken claudeAiOauth.refreshToken",
		plain:  "claudeAiOauth.expiresAt claudeAiOauth.scopes claudeAiOauth.subscriptionType claudeAiOauth.rateLimitTier",
	}, {
		file: ".claude.json", inHome: true,
		secret: "primaryApiKey",
		plain:  "oauthAccount.accountUuid oauthAccount.emailAddress oauthAccount.organizationUuid",
	}},
	traces:     "backups .claude.json.backup",
	unprompted: "--dangerously-skip-permissions",
	modes:      "--permission-mode --restricted",
	chores:     "attach auth auto-mode doctor install logs mcp plugin plugins purge rm setup-token stop kill update upgrade",
	hookless:   "--bare --safe-mode",
}, {
	Name:     "codex",
	contract: hook.Codex,
	hosts:    "api.openai.com auth.openai.com chatgpt.com",
	beside:   "codex-resources codex-path codex-package.json",
	folder:   ".codex",
	variable: "CODEX_HOME",
	brought: strings.Fields("config.toml *.config.toml hooks.json *.md prompts rules agents skills hooks ../.agents/skills " +
		"scripts plugins/cache"),
	choices:   part{file: "config.toml", plain: "model model_reasoning_effort projects.PROJECT.trust_level"},
	resume:    "resume --last",
	inProject: ".codex/config.toml",
	hookFile:  "hooks.json",
	logins: []part{{
		file:   "auth.json",
		secret: "OPENAI_API_KEY tokens.id_token tokens.access_token tokens.refresh_token",
		plain:  "auth_mode last_refresh tokens.account_id",
	}},
	unprompted: "--dangerously-bypass-approvals-and-sandbox",
	modes:      "--yolo -s --sandbox -a --ask-for-approval --full-auto --approve-for-me",
	chores:     "login logout mcp plugin completion update doctor features help",
}, {
	Name:     "gemini",
	contract: hook.Gemini,
	hosts:    "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com www.googleapis.com accounts.google.com",
	folder:   ".gemini",
	variable: "GEMINI_CLI_HOME", below: ".gemini",
	brought: strings.Fields("settings.json keybindings.json .env *.md commands agents skills policies hooks ../.agents/skills " +
		"scripts extensions"),
	choices:   part{file: "settings.json", plain: "model.name"},
	resume:    "--resume",
	inProject: ".gemini/settings.json",
	hookFile:  "settings.json",
	logins: []part{
		{file: "oauth_creds.json", secret: "access_token refresh_token id_token", plain: "scope token_type expiry_date"},
		{file: "google_accounts.json", plain: "active"},
	},
	unprompted: "--yolo",
	modes:      "-y --approval-mode",
	chores:     "mcp extensions extension skills skill hooks hook",
}, {
	Name:       "qwen",
	contract:   hook.Qwen,
	inProject:  ".qwen/settings.json .mcp.json",
	hosts:      "chat.qwen.ai portal.qwen.ai dashscope.aliyuncs.com dashscope-intl.aliyuncs.com coding.dashscope.aliyuncs.com coding-intl.dashscope.aliyuncs.com",
	folder:     ".qwen",
	variable:   "QWEN_HOME",
	brought:    strings.Fields("settings.json trustedFolders.json .env *.md commands agents skills rules hooks scripts ../.agents/skills extensions"),
	hookFile:   "settings.json",
	choices:    part{file: "settings.json", plain: "model.name"},
	logins:     []part{{file: "oauth_creds.json", secret: "access_token refresh_token id_token", plain: "token_type expiry_date resource_url"}},
	unprompted: "--yolo",
	modes:      "-y --approval-mode",
	chores:     "mcp extensions auth hooks",
	resume:     "--continue",
}, {
	Name:      "copilot",
	contract:  hook.Copilot,
	inProject: ".mcp.json",
	hosts:     "*.githubcopilot.com api.github.com github.com",
	folder:    ".copilot",
	variable:  "COPILOT_HOME",
	brought:   strings.Fields("settings.json mcp-config.json lsp-config.json *.md instructions agents skills hooks scripts ../.agents/skills installed-plugins"),
	hookFile:  "settings.json",
	choices:   part{file: "settings.json", plain: "model effortLevel"},
	// Its login is a token for GitHub, which is no model's key and never comes in.
	profile:    part{file: "config.json", plain: "installedPlugins trustedFolders"},
	traces:     "config.json",
	unprompted: "--yolo",
	modes:      "--allow-all --allow-all-tools --allow-tool",
	chores:     "login logout mcp plugin plugins completion update version help",
	resume:     "--continue",
}, {
	Name:      "opencode",
	contract:  hook.Opencode,
	inProject: "opencode.json opencode.jsonc",
	hosts:     "opencode.ai *.opencode.ai models.dev " + anyVendor,
	folder:    ".config/opencode",
	variable:  "XDG_CONFIG_HOME", below: "opencode",
	brought: strings.Fields("opencode.json opencode.jsonc config.json tui.json package.json *.md agent agents command commands skill skills " +
		"themes tool tools plugin plugins scripts ../.agents/skills"),
	logins: []part{{file: "opencode/auth.json", folder: ".local/share", variable: "XDG_DATA_HOME", secret: byProvider.secret, plain: byProvider.plain}},
	chores: "auth providers mcp models upgrade uninstall completion stats export import",
	resume: "--continue",
}, {
	Name:     "pi",
	contract: hook.Pi,
	hosts:    anyVendor,
	folder:   ".pi/agent",
	variable: "PI_CODING_AGENT_DIR",
	brought:  strings.Fields("settings.json models.json keybindings.json *.md prompts themes skills scripts ../.agents/skills extensions git"),
	choices:  part{file: "settings.json", plain: "defaultProvider defaultModel defaultThinkingLevel"},
	logins:   []part{byProvider},
	chores:   "install remove uninstall update list config",
	resume:   "--continue",
}}
