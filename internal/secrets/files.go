package secrets

import (
	"path"
	"slices"
	"strings"
)

// MaxFileSize is the largest file that is masked.
const MaxFileSize = 1 << 20

var (
	skippedFolders = set(`.git .hg .svn .jj node_modules bower_components .pnpm-store site-packages dist-packages __pycache__
		.venv .tox .nox .mypy_cache .pytest_cache .ruff_cache`)
	templateWords = set("example examples sample samples template templates tmpl tpl dist schema")
	// otherEndings make .env.d.ts code, and .env.gpg no text.
	otherEndings = set(".js .mjs .cjs .ts .mts .cts .py .go .rb .md .gpg .age .enc .gz .zip")
	// secretFileEndings may be a whole name too.
	secretFileEndings = set(".env .envrc .flaskenv .npmrc .netrc .pypirc .tfvars .sentryclirc .git-credentials .secrets .vault-token")
	secretFileNames   = set(`_netrc .yarnrc.yml bunfig.toml gradle.properties local.properties key.properties keystore.properties sentry.properties
		application-local.properties application-local.yml application-local.yaml claude_desktop_config.json`)
	storeEndings = set(".json .jsonc .yaml .yml .toml .ini .properties")
	storeWords   = set("secret secrets credential credentials creds serviceaccount serviceaccountkey adminsdk appsettings tfvars")
	storeStems   = set("local.settings settings.local mcp .mcp mcp_config mcp_settings")
	// sampleFolders hold test data and translations, where credentials.json is no store.
	sampleFolders = set("testdata fixtures __fixtures__ locales i18n")
	backupEndings = set(".bak .backup .old .orig .save .tmp")
)

// SkipsFolder reports whether IsSecretFile is false for everything in a folder of this name.
func SkipsFolder(name string) bool {
	return skippedFolders.has(strings.ToLower(name))
}

// IsSecretFile reports whether a project's file is one that holds secrets, by its relative name.
func IsSecretFile(path string) bool {
	if IsBuffer(path) {
		return slices.ContainsFunc(Originals(path), IsSecretFile)
	}
	slash := strings.LastIndexByte(path, '/')
	name := originalName(path[slash+1:])
	if !isSecretFileName(name) && railsKey(path) == "" || slices.ContainsFunc(fileWords(name), templateWords.has) {
		return false
	}
	return !slices.ContainsFunc(strings.Split(path[:slash+1], "/"), func(folder string) bool {
		return SkipsFolder(folder) || sampleFolders.has(strings.ToLower(folder)) && isStoreFileName(name)
	})
}

var copyMark = anchored(`(.+?)(?: - copy| copy| \(copy\))?(?: \d+| \(\d+\))?(\.[a-z]+)?$`)

// originalName returns, in lower case, the name of the file that an editor or a person made this copy of.
func originalName(name string) string {
	name = withoutSideMarks(strings.ToLower(name))
	if strings.Contains(name, " ") {
		name = copyMark().ReplaceAllString(name, "$1$2")
	}
	return name
}

// railsKey returns the name of the key in config/master.key or config/credentials/NAME.key, or "".
func railsKey(file string) string {
	if !strings.Contains(file, ".key") {
		return ""
	}
	folder := "/" + path.Dir(file)
	stem, ok := strings.CutSuffix(originalName(path.Base(file)), ".key")
	if ok && (stem == "master" && strings.HasSuffix(folder, "/config") || strings.HasSuffix(folder, "/config/credentials")) {
		return railsKeyName(stem)
	}
	return ""
}

func railsKeyName(stem string) string { return "RAILS_" + strings.ToUpper(stem) + "_KEY" }

func isStoreFileName(name string) bool {
	ending := path.Ext(name)
	return storeEndings.has(ending) && isStoreName(strings.TrimSuffix(name, ending))
}

func isSecretFileName(name string) bool {
	ending := path.Ext(name)
	if secretFileEndings.has(ending) || secretFileNames.has(name) || isStoreFileName(name) {
		return true
	}
	for _, stem := range [...]string{".env", ".envrc", ".dev.vars"} {
		if rest, ok := strings.CutPrefix(name, stem); ok && (rest == "" || strings.IndexByte(".-_~ ", rest[0]) >= 0) {
			return !otherEndings.has(ending)
		}
	}
	return false
}

func isStoreName(stem string) bool {
	if storeStems.has(stem) {
		return true
	}
	words := fileWords(stem)
	for i, word := range words {
		if storeWords.has(word) || word == "account" && i > 0 && words[i-1] == "service" {
			return true
		}
	}
	return false
}

func fileWords(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(".-_ ", r) })
}
