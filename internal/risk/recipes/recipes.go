// Package recipes finds the scripts that a task runner would run: those of a package, a Makefile
// or a justfile. It runs nothing, so a value that only a program could give is unknown.
package recipes

import (
	"maps"
	"path"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

const (
	unknownName = "_unknown_to_parcai"
	// unknown stands in a script for what cannot be worked out. It is a variable, to which step gives no known value.
	unknown = "${" + unknownName + "}"
	// maxDepth is the most includes, variables or recipes inside each other.
	maxDepth = 64
	// stepWork is what Files.Spend is charged for one small step, beyond its bytes.
	stepWork = 16
)

func isKnown(text string) bool { return !strings.Contains(text, unknown) }

// textOf is a word as a recipe would hold it.
func textOf(word script.Word) string {
	if word.Unknown != "" {
		return word.Certain() + unknown
	}
	return word.Text
}

// wordOf is the reverse of textOf.
func wordOf(text string) script.Word {
	before, _, found := strings.Cut(text, unknown)
	if !found {
		return script.Literal(text)
	}
	word := script.Unknown(strings.ReplaceAll(text, unknown, "$(...)"), "the recipe works it out as it runs")
	word.Known = len(before)
	return word
}

// environment is the variables of a recipe's scripts, given those that it sets.
func environment(set map[string]script.Word) map[string]script.Word {
	env := map[string]script.Word{unknownName: wordOf(unknown)}
	maps.Copy(env, set)
	return env
}

// step is one script of a recipe, which runs in dir with the variables that environment returned.
func step(text, dir, file, part string, env map[string]script.Word) script.Inner {
	return script.Inner{
		Script: new(script.Literal(text)), Dialect: script.Bash, Dir: new(script.Literal(dir)), Env: env,
		Via: script.Recipe, In: file, Part: part,
	}
}

// first reads the first of some files that a folder has. One that is too long has no text.
func first(files script.Files, dir string, names ...string) (file, text string, found bool) {
	for _, name := range names {
		file = from(dir, name)
		if content, found := files.Read(file); found && content.Cut {
			return file, "", true
		} else if found {
			return file, content.Text, true
		}
	}
	return "", "", false
}

// nearest is first for a folder and then those above it.
func nearest(files script.Files, dir string, names ...string) (file, text string, found bool) {
	for {
		file, text, found = first(files, dir, names...)
		if found || dir == "/" {
			return file, text, found
		}
		dir = path.Dir(dir)
	}
}

// from is the path that a name means in a folder.
func from(dir, name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// cutWord splits text at its first blanks.
func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if at := strings.IndexAny(text, " \t"); at >= 0 {
		return text[:at], strings.TrimSpace(text[at:])
	}
	return text, ""
}

// logicalLine splits off a line, with those that a backslash joins to it.
func logicalLine(text string) (line, rest string) {
	for end := 0; ; end++ {
		next := strings.IndexByte(text[end:], '\n')
		if next < 0 {
			return text, ""
		}
		end += next
		if backslashes := end - len(strings.TrimRight(text[:end], `\`)); backslashes%2 == 0 {
			return text[:end], text[end+1:]
		}
	}
}
