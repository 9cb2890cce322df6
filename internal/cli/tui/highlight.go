package tui

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/alecthomas/chroma/v2"
)

// A language is as much of a grammar as one line of a patch can use. Chroma's own lexers
// are all read when their package is initialised, which each sandbox would wait for.
type language struct{ suffixes, comment, keywords string }

const (
	slashes = `//.*|/\*.*?(\*/|$)`
	hash    = `(?<!\S)#.*`
	shared  = "if else for while return break continue true false "
)

var languages = []language{
	{".go", slashes, shared + "package import func var const type struct interface map chan go defer select switch case default range nil"},
	{".js .jsx .mjs .cjs .ts .tsx .vue .svelte", slashes, shared + "import export from default function const let var class extends new async await try catch finally throw switch case of in typeof interface type enum this null undefined"},
	{".rs", slashes, shared + "use mod pub fn let mut const static struct enum impl trait match loop in as async await where self Self unsafe"},
	{".c .h .cc .cpp .hpp .java .kt .cs .swift .scala .php .dart .proto", slashes, shared + "import package using namespace class struct enum interface public private protected static final const void int char bool new try catch throw switch case default fun func function val var let this null"},
	{".py .pyi", hash, shared + "import from as def class elif in is not and or with try except finally raise lambda yield async await pass None True False"},
	{".rb .ex .exs", hash, shared + "require def defmodule class module do end elsif unless case when begin rescue yield self nil"},
	{".sh .bash .zsh .envrc Makefile Dockerfile", hash, shared + "then elif fi do done case esac in function export local FROM RUN COPY ENV CMD"},
	{".sql", `--.*`, "SELECT FROM WHERE INSERT INTO VALUES UPDATE SET DELETE CREATE ALTER DROP TABLE INDEX JOIN ON AND OR NOT NULL"},
	{".json .jsonc .css .scss", slashes, "true false null"},
	{".yaml .yml .toml .ini .tf", hash, "true false null"},
}

// lexers holds each language's lexer from its first use on.
var lexers sync.Map

func lexerFor(file string) chroma.Lexer {
	for _, l := range languages {
		if suffixes := strings.Fields(l.suffixes); !slices.Contains(suffixes, path.Ext(file)) && !slices.Contains(suffixes, path.Base(file)) {
			continue
		}
		lexer, known := lexers.Load(l)
		if !known {
			lexer = chroma.Coalesce(chroma.MustNewLexer(&chroma.Config{}, l.rules))
			lexers.Store(l, lexer)
		}
		return lexer.(chroma.Lexer)
	}
	return nil
}

func (l language) rules() chroma.Rules {
	return chroma.Rules{"root": {
		{Pattern: l.comment, Type: chroma.Comment},
		{Pattern: `"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|` + "`[^`]*`", Type: chroma.String},
		{Pattern: chroma.Words("", `\b`, strings.Fields(l.keywords)...), Type: chroma.Keyword},
		{Pattern: `\d[\w.]*`, Type: chroma.Number},
		{Pattern: `\w+(?=\()`, Type: chroma.NameFunction},
		{Pattern: `\w+|\s+|.`, Type: chroma.Text},
	}}
}

// tokens cuts a line of a file into parts that add up to it.
func tokens(file, text string) []chroma.Token {
	if lexer := lexerFor(file); lexer != nil {
		if parts, err := chroma.Tokenise(lexer, nil, text); err == nil {
			return parts
		}
	}
	return []chroma.Token{{Type: chroma.Text, Value: text}}
}
