package gitfile

import (
	"path"
	"path/filepath"
	"strings"
)

// GitDirPattern completes the pattern of a "gitdir:" condition that stands in the file configPath.
func GitDirPattern(pattern, realHome, configPath string) string {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	switch {
	case strings.HasPrefix(pattern, "~/"):
		return QuoteGlob(realHome) + pattern[1:]
	case strings.HasPrefix(pattern, "./"):
		return QuoteGlob(filepath.Dir(configPath)) + pattern[1:]
	case !filepath.IsAbs(pattern):
		return "**/" + pattern
	}
	return pattern
}

// MatchGitDir judges a completed pattern. kind is "gitdir" or "gitdir/i".
func MatchGitDir(kind, pattern, gitDir string) bool {
	if kind == "gitdir/i" {
		pattern, gitDir = strings.ToLower(pattern), strings.ToLower(gitDir)
	}
	return MatchGlob(pattern, gitDir)
}

// QuoteGlob returns the pattern that matches only this text.
func QuoteGlob(text string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(text)
}

// MatchGlob matches part by part, where ** stands for any number of parts.
func MatchGlob(pattern, text string) bool {
	parts := strings.Split(text, "/")
	reached := make([]bool, len(parts)+1) // whether the pattern so far can take that many parts
	reached[0] = true
	for glob := range strings.SplitSeq(strings.ReplaceAll(pattern, "[!", "[^"), "/") {
		next := make([]bool, len(reached))
		for i := range next {
			if glob == "**" {
				next[i] = reached[i] || i > 0 && next[i-1]
			} else if i > 0 && reached[i-1] {
				next[i], _ = path.Match(glob, parts[i-1])
			}
		}
		reached = next
	}
	return reached[len(parts)]
}
