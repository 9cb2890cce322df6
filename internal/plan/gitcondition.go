package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// holds reports whether an includeIf condition is true of the project.
func (r *gitReader) holds(condition, configPath string) bool {
	layout := r.projectLayout()
	kind, pattern, _ := strings.Cut(condition, ":")
	switch kind {
	case "gitdir":
		return matchGlob(r.gitDirPattern(pattern, configPath), layout.GitDir)
	case "gitdir/i":
		return matchGlob(strings.ToLower(r.gitDirPattern(pattern, configPath)), strings.ToLower(layout.GitDir))
	case "hasconfig":
		pattern, ok := strings.CutPrefix(pattern, "remote.*.url:")
		settings, _ := gitfile.ParseConfig(readRegular(layout.CommonDir + "/config"))
		return ok && slices.ContainsFunc(settings, func(s gitfile.Setting) bool {
			return s.Section == "remote" && s.Key == "url" && matchGlob(pattern, s.Value)
		})
	}
	return false
}

// projectLayout looks once, however many conditions there are.
func (r *gitReader) projectLayout() gitfile.Layout {
	if r.layout.GitDir != "" {
		return r.layout
	}
	var err error
	if r.layout, err = gitfile.Locate(r.in.Project); err != nil || r.layout.GitDir == "" {
		r.layout.GitDir = r.in.Project + "/.git" // where `git init` will put it
		r.layout.CommonDir = r.layout.GitDir
	}
	return r.layout
}

func (r *gitReader) gitDirPattern(pattern, configPath string) string {
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	switch {
	case strings.HasPrefix(pattern, "~/"):
		home, _ := r.host.resolve(r.in.Home)
		return globQuoter.Replace(home) + pattern[1:]
	case strings.HasPrefix(pattern, "./"):
		return globQuoter.Replace(parent(configPath)) + pattern[1:]
	case !strings.HasPrefix(pattern, "/"):
		return "**/" + pattern
	}
	return pattern
}

var globQuoter = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// matchGlob matches part by part, where ** stands for any number of parts.
func matchGlob(pattern, text string) bool {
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
