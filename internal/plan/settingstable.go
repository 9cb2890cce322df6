package plan

import "github.com/parcai/parcai/internal/plan/toolconf"

// settingsFile is one of a tool's files for the user, which the project's own overrule.
type settingsFile struct {
	// variables move a place that is otherwise usual, in the home.
	variables []string
	usual     string
	// name is the file in that place, or "" if the place is the file.
	name string
	// spare is the copy's place in the private home, if it cannot have the same.
	spare string
	clean toolconf.Format
	// With sandbox-exec, HOME is closed. macPointer is a variable that names the file
	// there, and tool is who misses a file that nothing names.
	macPointer, tool string
	macOnly          bool
	// logins marks a file that is of no use without its credentials, and so is copied only with fakes.
	logins bool
}

var (
	xdgConfig = []string{"XDG_CONFIG_HOME"}
	cargoHome = []string{"CARGO_HOME"}
)

// settingsFiles has the weaker of a tool's files first.
var settingsFiles = []settingsFile{
	{usual: ".npm-global", name: "etc/npmrc", clean: toolconf.Npm},
	{variables: []string{"npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG"}, spare: ownFolder + "/npmrc-global", clean: toolconf.Npm},
	{variables: []string{"npm_config_userconfig", "NPM_CONFIG_USERCONFIG"}, usual: ".npmrc", spare: ownFolder + "/npmrc", clean: toolconf.Npm},

	{variables: xdgConfig, usual: "Library/Preferences", name: "pnpm/rc", spare: ".config", clean: toolconf.Npm, macOnly: true},
	{variables: xdgConfig, usual: "Library/Preferences", name: "pnpm/config.yaml", spare: ".config", clean: toolconf.YAML, macOnly: true},
	{variables: xdgConfig, usual: ".config", name: "pnpm/rc", spare: ".config", clean: toolconf.Npm},
	{variables: xdgConfig, usual: ".config", name: "pnpm/auth.ini", spare: ".config", clean: toolconf.Npm},
	{variables: xdgConfig, usual: ".config", name: "pnpm/config.yaml", spare: ".config", clean: toolconf.YAML},

	{usual: ".", name: ".yarnrc", clean: toolconf.YarnClassic, tool: "yarn"},
	{usual: ".", name: ".yarnrc.yml", clean: toolconf.YAML, tool: "yarn"},

	{usual: ".pip", name: "pip.conf", clean: toolconf.Pip, macPointer: "PIP_CONFIG_FILE"},
	{variables: xdgConfig, usual: ".config", name: "pip/pip.conf", spare: ".config", clean: toolconf.Pip, macPointer: "PIP_CONFIG_FILE"},
	{usual: "Library/Application Support", name: "pip/pip.conf", clean: toolconf.Pip, macPointer: "PIP_CONFIG_FILE", macOnly: true},
	{variables: []string{"PIP_CONFIG_FILE"}, spare: ownFolder + "/pip.conf", clean: toolconf.Pip},

	{variables: xdgConfig, usual: ".config", name: "uv/uv.toml", spare: ".config", clean: toolconf.TOML},
	{variables: []string{"UV_CONFIG_FILE"}, spare: ownFolder + "/uv.toml", clean: toolconf.TOML},

	{variables: cargoHome, usual: ".cargo", name: "config", spare: ownFolder + "/cargo", clean: toolconf.TOML},
	{variables: cargoHome, usual: ".cargo", name: "config.toml", spare: ownFolder + "/cargo", clean: toolconf.TOML},
	{variables: cargoHome, usual: ".cargo", name: "credentials", spare: ownFolder + "/cargo", clean: toolconf.TOML, logins: true},
	{variables: cargoHome, usual: ".cargo", name: "credentials.toml", spare: ownFolder + "/cargo", clean: toolconf.TOML, logins: true},

	{variables: xdgConfig, usual: ".config", name: "go/env", spare: ".config", clean: toolconf.GoEnv, macPointer: "GOENV"},
	{usual: "Library/Application Support", name: "go/env", clean: toolconf.GoEnv, macPointer: "GOENV", macOnly: true},
	{variables: []string{"GOENV"}, spare: ownFolder + "/goenv", clean: toolconf.GoEnv},

	{usual: ".m2", name: "settings.xml", clean: toolconf.Maven},
	{usual: ".m2", name: "toolchains.xml", clean: toolconf.Maven},

	{variables: xdgConfig, usual: ".config", name: "gh/config.yml", spare: ".config", clean: toolconf.YAML, logins: true},
	{variables: xdgConfig, usual: ".config", name: "gh/hosts.yml", spare: ".config", clean: toolconf.GitHub, logins: true},
	{variables: []string{"GH_CONFIG_DIR"}, name: "config.yml", spare: ownFolder + "/gh", clean: toolconf.YAML, logins: true},
	{variables: []string{"GH_CONFIG_DIR"}, name: "hosts.yml", spare: ownFolder + "/gh", clean: toolconf.GitHub, logins: true},

	// It comes last, since it has entries only for the registries that the others name.
	{variables: []string{"NETRC"}, usual: ".netrc", spare: ownFolder + "/netrc", clean: toolconf.Netrc, logins: true},
}

// inheritedFiles count in each folder above the project.
var inheritedFiles = []settingsFile{
	{name: ".cargo/config", clean: toolconf.TOML, tool: "cargo"},
	{name: ".cargo/config.toml", clean: toolconf.TOML, tool: "cargo"},
	{name: ".npmrc", clean: toolconf.Npm, tool: "yarn"},
	{name: ".yarnrc", clean: toolconf.YarnClassic, tool: "yarn"},
	{name: ".yarnrc.yml", clean: toolconf.YAML, tool: "yarn"},
	{name: "uv.toml", clean: toolconf.TOML, tool: "uv"},
}
