package held

import (
	"strings"
	"sync"
)

// table lists what is held outside git's own folders. A path is in lower case,
// may start at any depth, covers all below it, and may have one * in each name.
var table = []struct {
	what      string
	restricts bool // the file can forbid things, so removing it is held too
	paths     string
}{
	{what: "parcai's settings", restricts: true, paths: `.parcai.json`},
	// It runs before the sandbox begins, and lies in a project if ~/.claude/hooks is a link into one.
	{what: "parcai's hook", restricts: true, paths: `parcai-shell-prefix`},
	{what: "a git hook", paths: `.husky .githooks .git-hooks .lefthook .lefthook-local`},
	{what: "git hook settings", paths: `
		.pre-commit-config.yaml .pre-commit-config.yml prek.toml .overcommit.yml .huskyrc .huskyrc.*
		lefthook.yml lefthook.yaml lefthook.toml lefthook.json lefthook.jsonc lefthook-local.*
		.lefthook.* .lefthook-local.*`},
	{what: "Mercurial's hooks and settings", paths: `.hg/hgrc`},
	{what: "a file that the shell loads on entering the folder", paths: `
		.envrc .envrc.local .envrc.private .direnv/*.rc .autoenv .autoenv.zsh .autoenv_leave.zsh .rvmrc .rtx.toml
		mise.toml mise.*.toml .mise.toml .mise.*.toml
		mise/config.toml mise/config.*.toml mise/conf.d .mise/config.toml .mise/config.*.toml .mise/conf.d`},
	// The rules above find these at any depth; here they count as the project's top.
	{what: "settings that a tool loads by itself", paths: `
		.config/mise.toml .config/mise.*.toml .config/mise .config/lefthook.* .config/lefthook-local.*`},
	{what: "editor tasks or settings", paths: `
		.vscode/tasks.json .vscode/launch.json .vscode/settings.json *.code-workspace
		.idea/runconfigurations .idea/workspace.xml .idea/watchertasks.xml .idea/startup.xml .idea/tools .run/*.run.xml
		.zed .helix *.sublime-project
		.exrc .vimrc .lvimrc .nvimrc .nvim.lua .lazy.lua .dir-locals.el .dir-locals-2.el`},
	{what: "dev container settings", paths: `.devcontainer .devcontainer.json`},
	{what: "an agent's settings", restricts: true, paths: `
		.claude/settings.json .claude/settings.local.json .claude/hooks .codex .gemini
		.cursor/hooks.json .cursor/hooks .cursor/cli.json .cursor/sandbox.json
		.windsurf/hooks.json .kiro/settings .kiro/hooks .pi
		.qwen/settings.json .qwen/settings.local.json .qwen/hooks .qwen/.env .qwen/sandbox*
		.factory/settings.json .factory/settings.local.json .factory/hooks.json .factory/hooks
		opencode.json opencode.jsonc .opencode kilo.json kilo.jsonc .aider.conf.yml`},
	{what: "an agent's commands or tools", paths: `
		.claude/commands .claude/agents .claude/skills .agents/skills .cursor/commands .cursor/environment.json
		.github/hooks .github/copilot .github/extensions .github/agents .github/skills .github/lsp.json .lsp.json
		.qwen/commands .qwen/agents .qwen/skills .qwen/extensions .clinerules/hooks .factory/commands .factory/droids
		.mcp.json .cursor/mcp.json .vscode/mcp.json .roo/mcp.json .continue/mcpservers .github/mcp.json
		.cline/mcp.json .kilo/mcp.json .kilocode/mcp.json .factory/mcp.json .junie/mcp`},
}

// startedByName run on the host without being asked for, also from a project's folder that is on PATH.
var startedByName = strings.Fields("bash sh dash zsh fish env git rg grep sed id uname which ps pgrep locale dircolors")

var dependencyFolders = []string{"node_modules", "site-packages", "dist-packages", "vendor"}

type rule struct {
	what      string
	restricts bool
	pattern   []glob
}

// rulesByInitial files the table's paths by their first byte, so that most names
// meet hardly any rule.
var rulesByInitial = sync.OnceValue(func() *[256][]rule {
	var index [256][]rule
	for _, row := range table {
		for path := range strings.FieldsSeq(row.paths) {
			r := rule{what: row.what, restricts: row.restricts}
			for name := range strings.SplitSeq(path, "/") {
				r.pattern = append(r.pattern, newGlob(name))
			}
			index[path[0]] = append(index[path[0]], r)
		}
	}
	return &index
})

// glob is a name with at most one *.
type glob struct {
	prefix, suffix string
	star           bool
}

func newGlob(name string) (g glob) {
	g.prefix, g.suffix, g.star = strings.Cut(name, "*")
	return g
}

func (g glob) matches(name string) bool {
	rest, ok := strings.CutPrefix(name, g.prefix)
	return ok && (rest == "" || g.star) && strings.HasSuffix(rest, g.suffix)
}
