package secrets

import (
	"path"
	"slices"
	"strings"
)

// IsGitConfig reports whether a relative name is that of a repository's, a submodule's or a worktree's settings.
func IsGitConfig(name string) bool {
	folder, base := path.Split(name)
	if base != "config" && base != "config.worktree" {
		return false
	}
	parts := strings.Split(strings.TrimSuffix(folder, "/"), "/")
	at := slices.Index(parts, ".git")
	if at < 0 {
		return false
	}
	// A branch may be called config too.
	inner := parts[at+1:]
	return len(inner) == 0 || len(inner) > 1 && (inner[0] == "modules" || inner[0] == "worktrees") && !slices.Contains(inner[2:], "refs")
}

var (
	gitSection = anchored(`\[[ \t]*([\w.-]+)(?:[ \t]+"((?:[^"\\]|\\.)*)")?[ \t]*\][ \t]*`)
	gitSetting = anchored(`([A-Za-z][\w-]*)[ \t]*=[ \t]*`)
)

// parseGitConfig passes over what it cannot read, as git then refuses the whole file.
func parseGitConfig(content string) ([]entry, error) {
	var entries []entry
	section, subsection, done := "", "", 0
	for line := range lines(content) {
		at := line.start
		if at < done {
			continue
		}
		if match := gitSection().FindStringSubmatchIndex(content[at:line.end]); match != nil {
			section, subsection = strings.ToLower(content[at+match[2]:at+match[3]]), ""
			if match[4] >= 0 {
				subsection = content[at+match[4] : at+match[5]]
				entries = append(entries, entry{text: literal(content, at+match[4], at+match[5]), name: section, byShape: true})
			}
			at += match[1]
		}
		match := gitSetting().FindStringSubmatch(content[at:line.end])
		if match == nil {
			continue
		}
		e := entry{name: section + "." + match[1], key: match[1], byShape: !IsSecretName(match[1]) || isGitKeyName(match[1])}
		if strings.Contains(subsection, "://") {
			e.addresses = []string{subsection}
		} else if subsection != "" {
			e.name = section + "." + subsection + "." + match[1]
		}
		e.text, done = gitValue(content, at+len(match[0]))
		entries = append(entries, e)
	}
	return withHeaders(entries), nil
}

// withHeaders names each extra header by its own name. One that is for no URL in particular goes to the remotes.
func withHeaders(entries []entry) []entry {
	var remotes []string
	for _, e := range entries {
		if strings.HasPrefix(e.name, "remote.") && strings.HasSuffix(strings.ToLower(e.key), "url") && strings.HasPrefix(e.value, "http") && len(remotes) < mostSites {
			remotes = append(remotes, e.value)
		}
	}
	for i := range entries {
		e := &entries[i]
		if header, _, ok := strings.Cut(e.value, ":"); ok && strings.EqualFold(e.key, "extraheader") {
			e.text, e.key, e.byShape = e.slice(len(header)+1, len(e.value)), header, false
			if e.addresses == nil {
				e.addresses = remotes
			}
		}
	}
	return entries
}

// isGitKeyName reports a setting that names a key or a file, and holds none.
func isGitKeyName(key string) bool {
	return slices.Contains([]string{"signingkey", "sslkey", "proxysslkey"}, strings.ToLower(key))
}

// gitValue reads up to a comment or the end of the line, which a backslash continues.
func gitValue(content string, at int) (value text, next int) {
	var read textBuilder
	for inQuotes := false; at < len(content); at++ {
		c, from := content[at], at
		switch {
		case c == '\n', !inQuotes && (c == '#' || c == ';'):
			return read.text().trimmed(), at
		case c == '"':
			inQuotes = !inQuotes
			continue
		case c == '\\' && at+1 < len(content):
			at++
			if strings.HasPrefix(content[at:], "\r\n") {
				at++
			}
			c = content[at]
			if c == '\n' {
				continue
			}
		}
		read.add(c, span{from, at + 1})
	}
	return read.text().trimmed(), at
}
