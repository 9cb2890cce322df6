package secrets

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/problem"
)

// entry is a named value, secret or not.
type entry struct {
	text
	name    string // in JSON and YAML, the keys that lead to it, joined by dots
	key     string // the last part of the name
	certain bool   // its place marks it as a secret, whatever its name
	stored  bool   // it stands in a secret file, where looking random is enough
	byShape bool   // only the form of its value can mark a secret in it
	base64  bool   // programs decode it before they send it
	// addresses are the servers that the entry itself is for, as siteOf reads them.
	addresses   []string
	forRegistry bool // a package manager reads it
	commented   bool
	adrift      bool // its file is broken, so the keys that lead to it are in doubt
}

func named(name string, value text) entry { return entry{text: value, name: name, key: name} }

func anchored(pattern string) func() *regexp.Regexp { return lazy.Regexp(`^(?:` + pattern + `)`) }

func errorAt(content string, at int, cause string) error {
	return fmt.Errorf("line %d: %s", lineNumber(content, at), cause)
}

const byteOrderMark = "\ufeff"

// parse lists a file's entries. If lenient, it reads what it can of a file with a syntax error. No error quotes the content.
func parse(file, content string, lenient bool) ([]entry, error) {
	refuse := func(cause error, hint string) error {
		return problem.New("%w", cause).Hint(`%s, or hide the file with "deny"`, hint)
	}
	if len(content) > MaxFileSize {
		return nil, refuse(errors.New("it is larger than 1 MiB"), "move its secrets to a smaller file")
	}
	if at := strings.IndexByte(content, 0); at >= 0 || strings.HasPrefix(content, "\xff\xfe") || strings.HasPrefix(content, "\xfe\xff") {
		return nil, refuse(errorAt(content, max(at, 0), "this is UTF-16 or binary data"), "save it as UTF-8")
	}
	body := strings.TrimPrefix(content, byteOrderMark)
	entries, err := parserFor(file)(body)
	if err != nil && !lenient {
		return nil, refuse(err, "correct it")
	}
	entries = append(entries, commentedOut(body, entries)...)
	entries = append(entries, leftovers(body, entries, err != nil)...)
	if len(body) < len(content) {
		for i := range entries {
			entries[i].text = entries[i].within(literal(content, len(byteOrderMark), len(content)))
		}
	}
	return entries, nil
}

// parser returns what it could read together with the first error.
type parser func(content string) ([]entry, error)

// orElse reads a broken file with a rougher parser.
func (p parser) orElse(rough parser) parser {
	return func(content string) ([]entry, error) {
		entries, err := p(content)
		if err != nil {
			entries, _ = rough(content)
			for i := range entries {
				entries[i].adrift = true
			}
		}
		return entries, err
	}
}

func parserFor(file string) parser {
	name := originalName(path.Base(file))
	switch {
	case IsGitConfig(file):
		return parseGitConfig
	case railsKey(file) != "":
		return parseValues(railsKey(file))
	case name == ".yarnrc.yml":
		return parseYarnrc
	case name == "_netrc":
		return parseNetrc
	}
	switch path.Ext(name) {
	case ".json", ".jsonc":
		return parser(parseJSON).orElse(parseTables)
	case ".yaml", ".yml":
		return parser(parseYAMLOrTemplate).orElse(parseTemplate)
	case ".toml", ".tfvars":
		return parseTables
	case ".properties":
		return parseProperties
	case ".vault-token":
		return parseValues("VAULT_TOKEN")
	case ".git-credentials":
		return parseValues(unnamed)
	case ".npmrc":
		return parseNpmrc
	case ".pypirc", ".ini", ".sentryclirc":
		return parseINI
	case ".netrc":
		return parseNetrc
	case ".envrc", ".sh":
		return parseShell
	}
	if strings.HasPrefix(name, ".envrc") {
		return parseShell
	}
	return parseDotenv
}

// coverage marks bytes of a file.
type coverage []bool

func (c coverage) add(s span) {
	for i := s.start; i < s.end; i++ {
		c[i] = true
	}
}

func (c coverage) touches(s span) bool { return slices.Contains(c[s.start:s.end], true) }

var (
	commentedName = lazy.Regexp(`(?m)(?:^|[ \t])(?:#+|;+|//+|/?\*+)[# \t]*(?:- +)?(?:[A-Za-z]+(?: [A-Za-z]+){1,4}: +)?(?:export[ \t]+)?["']?([A-Za-z_][\w.-]*)["']?[ \t]*([=:])[ \t]*`)
	afterLabel    = anchored(`(?:export[ \t]+)?([A-Za-z_]\w*)=[^=\s]`)
	commentEnd    = anchored(`[ \t]*,?[ \t]*(?:$|#|//|\*/)`)
)

// commentedOut finds assignments in comments, in any format.
func commentedOut(content string, known []entry) []entry {
	taken := make(coverage, len(content))
	for _, e := range known {
		taken.add(e.span())
	}
	var entries []entry
	end := 0
	for _, match := range commentedName().FindAllStringSubmatchIndex(content, -1) {
		start := match[1]
		if taken.touches(span{match[0], min(start+1, len(content))}) {
			continue
		}
		if start > end {
			end = lineEnd(content, start)
		}
		line, name, colon := content[:end], content[match[2]:match[3]], content[match[4]] == ':'
		if inner := afterLabel().FindStringSubmatch(line[start:]); inner != nil && colon && !IsSecretName(name) {
			name, colon = inner[1], false // as in "old: API_KEY=..."
			start += strings.IndexByte(inner[0], '=') + 1
		}
		value, _, closed := quoted(line, start)
		if !closed {
			value = unquoted(line, start)
			if word := strings.IndexAny(value.value, " \t"); word >= 0 && colon && !commentEnd().MatchString(value.value[word:]) {
				continue // prose, as in "token: ask an administrator"
			}
		}
		taken.add(value.span())
		entries = append(entries, entry{text: value, name: name, key: name, commented: true})
	}
	return entries
}
