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
	// otherEndings make .env.d.ts code, and .env.swp or .env.gpg no text.
	otherEndings = set(".js .mjs .cjs .ts .mts .cts .py .go .rb .md .swp .swo .gpg .age .enc .gz .zip")
	storeEndings = set(".json .jsonc .yaml .yml")
	storeWords   = set("secret secrets credential credentials creds serviceaccount serviceaccountkey adminsdk")
	// sampleFolders hold test data and translations, where credentials.json is no store.
	sampleFolders = set("testdata fixtures __fixtures__ locales i18n")
)

// SkipsFolder reports whether IsSecretFile is false for everything in a folder of this name.
func SkipsFolder(name string) bool {
	return skippedFolders.has(strings.ToLower(name))
}

// IsSecretFile reports whether a project's file is one that holds secrets, by its relative name.
func IsSecretFile(path string) bool {
	slash := strings.LastIndexByte(path, '/')
	name := strings.ToLower(path[slash+1:])
	if !isSecretFileName(name) || slices.ContainsFunc(fileWords(name), templateWords.has) {
		return false
	}
	return !slices.ContainsFunc(strings.Split(path[:slash+1], "/"), func(folder string) bool {
		return SkipsFolder(folder) || sampleFolders.has(strings.ToLower(folder)) && isStoreFileName(name)
	})
}

func isStoreFileName(name string) bool {
	ending := path.Ext(name)
	return storeEndings.has(ending) && isStoreName(strings.TrimSuffix(name, ending))
}

func isSecretFileName(name string) bool {
	ending := path.Ext(name)
	switch ending {
	case ".env", ".envrc", ".flaskenv", ".npmrc", ".netrc", ".pypirc":
		return true
	}
	if name == "_netrc" || isStoreFileName(name) {
		return true
	}
	for _, stem := range [...]string{".env", ".envrc", ".dev.vars"} {
		if rest, ok := strings.CutPrefix(name, stem); ok && (rest == "" || strings.IndexByte(".-_~", rest[0]) >= 0) {
			return !otherEndings.has(ending)
		}
	}
	return false
}

func isStoreName(stem string) bool {
	if stem == "local.settings" {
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
