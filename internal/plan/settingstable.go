package plan

import "github.com/parcai/parcai/internal/plan/toolconf"

type cleanFunc func(*toolconf.Cleaner, []byte) ([]byte, error)

// settingsFile is one of a tool's files for the user, which the project's own overrule.
type settingsFile struct {
	// variables move a place that is otherwise usual, in the home.
	variables []string
	usual     string
	// name is the file in that place, or "" if the place is the file.
	name string
	// spare is the copy's place in the private home, if it cannot have the same.
	spare string
	clean cleanFunc
	// With sandbox-exec, HOME is closed. macPointer is a variable that names the file
	// there, and tool is who misses a file that nothing names.
	macPointer, tool string
	macOnly          bool
}

var (
	asNpm   cleanFunc = (*toolconf.Cleaner).Npm
	asYarn  cleanFunc = (*toolconf.Cleaner).YarnClassic
	asPip   cleanFunc = (*toolconf.Cleaner).Pip
	asGoEnv cleanFunc = (*toolconf.Cleaner).GoEnv
	asTOML  cleanFunc = (*toolconf.Cleaner).TOML
	asYAML  cleanFunc = (*toolconf.Cleaner).YAML
	asMaven cleanFunc = (*toolconf.Cleaner).Maven

	xdgConfig = []string{"XDG_CONFIG_HOME"}
	cargoHome = []string{"CARGO_HOME"}
)

// settingsFiles has the weaker of a tool's files first.
var settingsFiles = []settingsFile{
	{usual: ".npm-global", name: "etc/npmrc", clean: asNpm},
	{variables: []string{"npm_config_globalconfig", "NPM_CONFIG_GLOBALCONFIG"}, spare: ownFolder + "/npmrc-global", clean: asNpm},
	{variables: []string{"npm_config_userconfig", "NPM_CONFIG_USERCONFIG"}, usual: ".npmrc", spare: ownFolder + "/npmrc", clean: asNpm},

	{variables: xdgConfig, usual: "Library/Preferences", name: "pnpm/rc", spare: ".config", clean: asNpm, macOnly: true},
	{variables: xdgConfig, usual: "Library/Preferences", name: "pnpm/config.yaml", spare: ".config", clean: asYAML, macOnly: true},
	{variables: xdgConfig, usual: ".config", name: "pnpm/rc", spare: ".config", clean: asNpm},
	{variables: xdgConfig, usual: ".config", name: "pnpm/auth.ini", spare: ".config", clean: asNpm},
	{variables: xdgConfig, usual: ".config", name: "pnpm/config.yaml", spare: ".config", clean: asYAML},

	{usual: ".", name: ".yarnrc", clean: asYarn, tool: "yarn"},
	{usual: ".", name: ".yarnrc.yml", clean: asYAML, tool: "yarn"},

	{usual: ".pip", name: "pip.conf", clean: asPip, macPointer: "PIP_CONFIG_FILE"},
	{variables: xdgConfig, usual: ".config", name: "pip/pip.conf", spare: ".config", clean: asPip, macPointer: "PIP_CONFIG_FILE"},
	{usual: "Library/Application Support", name: "pip/pip.conf", clean: asPip, macPointer: "PIP_CONFIG_FILE", macOnly: true},
	{variables: []string{"PIP_CONFIG_FILE"}, spare: ownFolder + "/pip.conf", clean: asPip},

	{variables: xdgConfig, usual: ".config", name: "uv/uv.toml", spare: ".config", clean: asTOML},
	{variables: []string{"UV_CONFIG_FILE"}, spare: ownFolder + "/uv.toml", clean: asTOML},

	{variables: cargoHome, usual: ".cargo", name: "config", spare: ownFolder + "/cargo", clean: asTOML},
	{variables: cargoHome, usual: ".cargo", name: "config.toml", spare: ownFolder + "/cargo", clean: asTOML},

	{variables: xdgConfig, usual: ".config", name: "go/env", spare: ".config", clean: asGoEnv, macPointer: "GOENV"},
	{usual: "Library/Application Support", name: "go/env", clean: asGoEnv, macPointer: "GOENV", macOnly: true},
	{variables: []string{"GOENV"}, spare: ownFolder + "/goenv", clean: asGoEnv},

	{usual: ".m2", name: "settings.xml", clean: asMaven},
	{usual: ".m2", name: "toolchains.xml", clean: asMaven},
}

// inheritedFiles count in each folder above the project.
var inheritedFiles = []settingsFile{
	{name: ".cargo/config", clean: asTOML, tool: "cargo"},
	{name: ".cargo/config.toml", clean: asTOML, tool: "cargo"},
	{name: ".npmrc", clean: asNpm, tool: "yarn"},
	{name: ".yarnrc", clean: asYarn, tool: "yarn"},
	{name: ".yarnrc.yml", clean: asYAML, tool: "yarn"},
	{name: "uv.toml", clean: asTOML, tool: "uv"},
}
