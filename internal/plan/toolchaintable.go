package plan

// toolchain is one folder of a tool's, and the parts of it that a command sees.
// A folder that can hold a token is never named whole.
type toolchain struct {
	// variable, when set, moves the folder.
	variable string
	// folder is relative to the home. XDG variables move it too.
	folder string
	// installs are read-only and caches are copy-on-write, each a list of names
	// in the folder, parted by spaces. "." is all of it. Whatever a tool installs
	// into counts as a cache.
	installs, caches string
}

const condaParts = "bin condabin conda-meta envs etc include lib libexec share shell ssl"

var toolchains = []toolchain{
	{"PYTHONUSERBASE", ".local", "", "bin lib"},
	{"", ".", ".tool-versions .node-version .nvmrc .python-version .ruby-version", ""},
	{"", ".cache", "", "bazelisk ccache composer/files coursier gopls ms-playwright pre-commit puppeteer staticcheck zig"},
	{"", ".linuxbrew", "bin Cellar include lib opt sbin share", ""},

	// Go
	{"GOPATH", "go", "", "bin pkg/mod pkg/sumdb"},
	{"GOBIN", "", "", "."},
	{"GOMODCACHE", "", "", "."},
	{"GOCACHE", ".cache/go-build", "", "."},
	{"GOLANGCI_LINT_CACHE", ".cache/golangci-lint", "", "."},
	{"GOENV_ROOT", ".goenv", "bin libexec plugins version versions", "shims"},

	// Rust
	{"RUSTUP_HOME", ".rustup", "settings.toml toolchains", ""},
	{"CARGO_HOME", ".cargo", "env", "bin git registry"},
	{"SCCACHE_DIR", ".cache/sccache", "", "."},

	// JavaScript
	{"NVM_DIR", ".nvm", "alias nvm-exec nvm.sh versions", ""},
	{"FNM_DIR", ".local/share/fnm", "aliases fnm node-versions", ""},
	{"", ".fnm", "aliases fnm node-versions", ""},
	{"VOLTA_HOME", ".volta", "bin layout.v3 layout.v4 tools", ""},
	{"NODENV_ROOT", ".nodenv", "bin libexec plugins version versions", "shims"},
	{"npm_config_cache", ".npm", "", "_cacache _npx"},
	{"NPM_CONFIG_CACHE", "", "", "_cacache _npx"},
	{"NPM_CONFIG_PREFIX", ".npm-global", "", "bin lib"},
	{"", ".cache/node-gyp", "", "."},
	{"COREPACK_HOME", ".cache/node/corepack", "", "."},
	{"PNPM_HOME", ".local/share/pnpm", "", "."},
	{"", ".cache/pnpm", "", "."},
	{"YARN_CACHE_FOLDER", ".cache/yarn", "", "."},
	{"", ".yarn", "bin lib plugins releases", "berry/cache berry/metadata"},
	{"", ".config/yarn/global", "node_modules", ""},
	{"BUN_INSTALL", ".bun", "", "bin install/cache install/global"},
	{"DENO_INSTALL", ".deno", "", "bin"},
	{"DENO_DIR", ".cache/deno", "", "deps gen npm remote"},

	// Python
	{"PYENV_ROOT", ".pyenv", "bin completions libexec plugins pyenv.d version versions", "shims"},
	{"PIP_CACHE_DIR", ".cache/pip", "", "."},
	{"UV_CACHE_DIR", ".cache/uv", "", "."},
	{"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "", "."},
	{"UV_TOOL_DIR", ".local/share/uv/tools", "", "."},
	{"PIPX_HOME", ".local/share/pipx", "", "shared venvs"},
	{"", ".local/pipx", "", "shared venvs"},
	{"POETRY_CACHE_DIR", ".cache/pypoetry", "", "artifacts cache virtualenvs"},
	{"", ".local/share/virtualenvs", "", "."},
	{"", "miniconda3", condaParts, "pkgs"},
	{"", "anaconda3", condaParts, "pkgs"},
	{"", "miniforge3", condaParts, "pkgs"},
	{"MAMBA_ROOT_PREFIX", "micromamba", condaParts, "pkgs"},
	{"", ".conda", "envs", "pkgs"},
	{"PIXI_HOME", ".pixi", "bin envs", ""},

	// Ruby
	{"RBENV_ROOT", ".rbenv", "bin libexec plugins rbenv.d version versions", "shims"},
	{"", ".rvm", "bin rubies", "gems"},
	{"", ".rubies", ".", ""},
	{"", ".gem", "", "ruby specs"},
	{"", ".local/share/gem", "", "ruby specs"},
	{"GEM_HOME", "", "", "bin build_info cache extensions gems specifications"},
	{"", ".bundle/cache", "", "."},

	// The JVM and .NET
	{"SDKMAN_DIR", ".sdkman", "candidates", ""},
	{"", ".jdks", ".", ""},
	{"GRADLE_USER_HOME", ".gradle", "", "caches jdks wrapper"},
	{"", ".m2", "", "repository wrapper"},
	{"", ".ivy2", "", "cache"},
	{"", ".dotnet", "dotnet host packs sdk sdk-manifests shared templates", "tools"},
	{"NUGET_PACKAGES", ".nuget/packages", "", "."},

	// Version managers for many languages, and other languages
	{"ASDF_DATA_DIR", ".asdf", "asdf.sh bin installs lib libexec plugins", "shims"},
	{"MISE_DATA_DIR", ".local/share/mise", "installs plugins", "shims"},
	{"", ".ghcup", "bin ghc hls", ""},
	{"", ".cabal", "", "bin packages store"},
	{"", ".hex", "", "packages"},
	{"PUB_CACHE", ".pub-cache", "", "bin global_packages hosted hosted-hashes"},

	// A company's certificate authority
	{"SSL_CERT_FILE", "", ".", ""},
	{"NODE_EXTRA_CA_CERTS", "", ".", ""},
	{"REQUESTS_CA_BUNDLE", "", ".", ""},
}

// movable is a folder of the home that a variable moves.
type movable struct{ variable, folder string }

var xdgFolders = []movable{
	{"XDG_CACHE_HOME", ".cache"},
	{"XDG_CONFIG_HOME", ".config"},
	{"XDG_DATA_HOME", ".local/share"},
	{"XDG_STATE_HOME", ".local/state"},
}

// installRoots are the variables that name an install with a bin folder.
var installRoots = []string{"GOROOT", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"}

// installs says how to know the install that a bin folder belongs to, and which
// of its siblings the programs need. The folder above is never shown whole: it
// may be another project, or hold a registry's token in etc.
var installs = []struct{ marker, siblings string }{
	{"pyvenv.cfg", "pyvenv.cfg include lib lib64 share"},
	{"conda-meta", "conda-meta include lib libexec share ssl"},
	{"lib/node_modules", "include lib"},
	{"include/node", "include lib"},
	{"pkg/tool", "VERSION api go.env lib pkg src"},
	{"lib/modules", "conf include jmods lib release"},
	{"lib/rustlib", "lib libexec"},
	{"lib/ruby", "include lib"},
}
