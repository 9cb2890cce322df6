package plan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const maxPathLength = 4096

var quoteUnifier = strings.NewReplacer("‘", "'", "’", "'", "`", "'", `"`, "'")

// pathsIn returns the absolute paths that an error message may be about, the
// likeliest first.
func pathsIn(line, cwd string) (paths []string) {
	add := func(text string) {
		if text == "" || len(text) > maxPathLength {
			return
		}
		if !filepath.IsAbs(text) {
			text = filepath.Join(cwd, text)
		}
		if path := filepath.Clean(text); filepath.IsAbs(path) && !hostpath.IsRoot(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	line = strings.TrimSpace(line)
	pieces := strings.Split(quoteUnifier.Replace(strings.ReplaceAll(line, "n't", "nt")), "'")
	for i := len(pieces) - 2; i > 0; i-- {
		if i%2 == 1 {
			add(pieces[i])
		}
	}
	if len(paths) > 0 {
		return paths
	}
	// The form is "program: line 1: open PATH: error", or zsh's "zsh:1: error: PATH".
	fields := strings.Split(line, ": ")
	if len(fields) > 2 {
		fields = fields[1:]
	}
	for _, field := range slices.Backward(fields) {
		if isErrorText(field) {
			continue
		}
		if _, path, ok := strings.Cut(field, " /"); ok && field[0] != '/' {
			add("/" + path)
		} else if !strings.HasPrefix(field, "line ") {
			add(field)
		}
	}
	return paths
}

func isErrorText(field string) bool {
	return !strings.Contains(field, "/") && errorLine(strings.ToLower(field)).says(slices.Concat(readOnlyWords, missingWords, refusedWords)...)
}

// missingProgram returns the program that a shell says it did not find on PATH.
func missingProgram(line string) string {
	fields := strings.Split(strings.TrimSpace(line), ": ")
	if len(fields) < 3 {
		return ""
	}
	first, second := fields[len(fields)-2], fields[len(fields)-1]
	if first == "command not found" {
		first, second = second, first
	}
	if (second == "command not found" || second == "not found") && !strings.Contains(first, "/") {
		return first
	}
	return ""
}

// shellWord is a path as it can be pasted into a command line, and printed safely.
func shellWord(path string) string { return shellword.QuoteIfNeeded(termsafe.Line(path)) }
