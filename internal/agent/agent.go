// Package agent knows how each coding agent runs inside the sandbox: what it
// must see, where its state lies, and how its commands reach the gate.
package agent

import (
	"path/filepath"

	"github.com/parcai/parcai/internal/agent/hook"
)

// Preset describes one agent. Its lists are words with spaces between them.
type Preset struct {
	// Name is the program's name, and "" for Unknown.
	Name string

	// hosts serve its API and its login.
	hosts string
	// beside lies next to the bin folder of its native install.
	beside string

	// folder holds its state, in the home.
	folder string
	// variable moves that folder or, with movesHome, the folder above it.
	variable  string
	movesHome bool
	// brought are the user's instructions and settings in that folder, as patterns.
	brought string
	// hookFile is the one of them that lists the user's hooks.
	hookFile string
	// profile is the settings in a file that also holds history.
	profile part
	logins  []part
	// traces are where it keeps copies of a login.
	traces string

	// unprompted turns off its prompts and its sandbox, unless one of modes is given.
	unprompted, modes string
	// chores are subcommands that take no such flag.
	chores string
	// hookless are flags with which it runs no hooks.
	hookless string
	// unjudgeable names an argument with which no command would reach the gate, or returns "".
	unjudgeable func(args []string) string
	// dirKey is the argument of its shell tool that names a folder.
	dirKey string
	// wire makes it call the hook before each shell command.
	wire func(*entry) error
}

// part is some fields of a JSON file.
type part struct {
	file string
	// inHome puts the user's file beside the folder, unless the variable is set.
	inHome bool
	// plain and secret are fields, with a dot between an object and its member.
	plain, secret string
}

// Unknown is any other program. It gets its install folder, and nothing else.
var Unknown Preset

var presets = []Preset{{
	Name:     "claude",
	hosts:    "api.anthropic.com console.anthropic.com platform.claude.com claude.ai",
	folder:   ".claude",
	variable: "CLAUDE_CONFIG_DIR",
	brought:  "settings.json keybindings.json *.md *.sh rules commands agents skills output-styles hooks",
	hookFile: "settings.json",
	profile:  part{file: ".claude.json", inHome: true, plain: "hasCompletedOnboarding lastOnboardingVersion theme editorMode mcpServers"},
	logins: []part{{
		file:   ".credentials.json",
		secret: "claudeAiOauth.accessToken claudeAiOauth.refreshToken",
		plain:  "claudeAiOauth.expiresAt claudeAiOauth.scopes claudeAiOauth.subscriptionType claudeAiOauth.rateLimitTier",
	}, {
		file: ".claude.json", inHome: true,
		secret: "primaryApiKey",
		plain:  "oauthAccount.accountUuid oauthAccount.emailAddress oauthAccount.organizationUuid",
	}},
	traces:      "backups .claude.json.backup",
	unprompted:  "--dangerously-skip-permissions",
	modes:       "--permission-mode --restricted",
	chores:      "attach auth auto-mode doctor install logs mcp plugin plugins purge rm setup-token stop kill update upgrade",
	hookless:    "--bare --safe-mode",
	wire:        wireClaude,
	unjudgeable: func([]string) string { return "" },
}, {
	Name:     "codex",
	hosts:    "api.openai.com auth.openai.com chatgpt.com",
	beside:   "codex-resources codex-path codex-package.json",
	folder:   ".codex",
	variable: "CODEX_HOME",
	brought:  "config.toml *.config.toml hooks.json *.md prompts rules agents skills hooks ../.agents/skills",
	hookFile: "hooks.json",
	logins: []part{{
		file:   "auth.json",
		secret: "OPENAI_API_KEY tokens.id_token tokens.access_token tokens.refresh_token",
		plain:  "auth_mode last_refresh tokens.account_id",
	}},
	unprompted:  "--dangerously-bypass-approvals-and-sandbox",
	modes:       "--yolo -s --sandbox -a --ask-for-approval --full-auto --approve-for-me",
	chores:      "login logout mcp plugin completion update doctor features help",
	dirKey:      "workdir",
	wire:        wireCodex,
	unjudgeable: codexWithoutHook,
}, {
	Name:     "gemini",
	hosts:    "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com www.googleapis.com accounts.google.com",
	folder:   ".gemini",
	variable: "GEMINI_CLI_HOME", movesHome: true,
	brought:  "settings.json keybindings.json .env *.md commands agents skills policies hooks ../.agents/skills",
	hookFile: "settings.json",
	logins: []part{
		{file: "oauth_creds.json", secret: "access_token refresh_token id_token", plain: "scope token_type expiry_date"},
		{file: "google_accounts.json", plain: "active"},
	},
	unprompted:  "--yolo",
	modes:       "-y --approval-mode",
	chores:      "mcp extensions extension skills skill hooks hook",
	dirKey:      "dir_path",
	wire:        wireGemini,
	unjudgeable: hook.EditorFlag,
}}

// Find returns the preset of a program, by its base name, or else Unknown.
func Find(argv0 string) (Preset, bool) {
	for _, p := range presets {
		if p.Name == filepath.Base(argv0) {
			return p, true
		}
	}
	return Unknown, false
}
