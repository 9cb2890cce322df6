package plan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/environ"
)

// Without overlays, a cache of the table is one of two things. What holds installed
// programs is read-only. The rest can be fetched or built again, and starts empty.
var (
	programParts = []string{
		"bin", "lib", "shims", "install/global", "shared", "venvs", "virtualenvs", "gems", "ruby", "specs", "build_info", "extensions",
		"specifications", "jdks", "tools", "global_packages", "ms-playwright", "puppeteer",
	}
	programFolders = []string{"GOBIN", "PNPM_HOME", "UV_PYTHON_INSTALL_DIR", "UV_TOOL_DIR", ".local/share/virtualenvs"}
)

func (tool toolchain) holdsPrograms(part string) bool {
	return slices.Contains(programParts, part) || slices.Contains(programFolders, cmp.Or(tool.variable, tool.folder))
}

// redirects are the variables that move what a build must write, with its usual
// place in the home. Those that move others come first.
var redirects = []movable{
	{"XDG_CACHE_HOME", ".cache"}, {"XDG_STATE_HOME", ".local/state"},
	{"GOPATH", "go"}, {"GOMODCACHE", "go/pkg/mod"}, {"GOCACHE", ".cache/go-build"}, {"GOLANGCI_LINT_CACHE", ".cache/golangci-lint"},
	{"CARGO_HOME", ".cargo"}, {"SCCACHE_DIR", ".cache/sccache"}, {"CCACHE_DIR", ".cache/ccache"}, {"CLANG_MODULE_CACHE_PATH", ".cache/clang"},
	{"npm_config_cache", ".npm"}, {"COREPACK_HOME", ".cache/node/corepack"}, {"YARN_CACHE_FOLDER", ".cache/yarn"},
	{"YARN_GLOBAL_FOLDER", ".yarn/berry"}, {"BUN_INSTALL_CACHE_DIR", ".bun/install/cache"}, {"DENO_DIR", ".cache/deno"},
	{"PIP_CACHE_DIR", ".cache/pip"}, {"UV_CACHE_DIR", ".cache/uv"}, {"POETRY_CACHE_DIR", ".cache/pypoetry"},
	{"COMPOSER_CACHE_DIR", ".cache/composer"}, {"GRADLE_USER_HOME", ".gradle"}, {"NUGET_PACKAGES", ".nuget/packages"},
	{"HEX_HOME", ".hex"}, {"PUB_CACHE", ".pub-cache"},
}

// redirectCaches leads each cache that a command could not write into the private home.
func (s sandbox) redirectCaches(in Input, env []string, home string) (settings []string) {
	if in.Capabilities.Overlays {
		return nil
	}
	value := func(variable string) string {
		first, _, _ := strings.Cut(environ.Get(env, variable), listSeparator)
		return first
	}
	usable := func(place string) bool { return !filepath.IsAbs(place) || s.canWrite(place) }
	for _, cache := range redirects {
		place := value(cache.variable)
		if place == "" && !in.Capabilities.OwnPaths {
			place = filepath.Join(home, cache.folder)
		}
		if place == "" || !usable(place) {
			settings = append(settings, cache.variable+"="+filepath.Join(s.privateHome(), cache.folder))
		}
	}
	if !usable(value("NPM_CONFIG_CACHE")) {
		settings = append(settings, "NPM_CONFIG_CACHE="+filepath.Join(s.privateHome(), ".npm"))
	}
	// pnpm keeps its store among its programs. Only where it is installed, since npm warns of the name.
	if pnpm := cmp.Or(value("PNPM_HOME"), home+"/.local/share/pnpm"); s.shows(pnpm) && !usable(pnpm) || in.Capabilities.OwnPaths && s.firstProgram(in, []string{"pnpm"}) != "" {
		store := filepath.Join(s.privateHome(), ".cache/pnpm-store")
		settings = append(settings, "npm_config_store_dir="+store, "pnpm_config_store_dir="+store)
	}
	return settings
}
