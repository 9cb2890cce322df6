package toolconf

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"
)

// npmLine is one that sets something, or else a section's header as its key.
type npmLine struct {
	key, value string
	assigns    bool
}

// Npm cleans a file of npm or pnpm. Like them, it passes over a line that sets nothing.
func Npm(c *Cleaner, text string) ([]byte, error) {
	var lines []npmLine
	values := map[string]string{}
	for line := range strings.SplitSeq(text, "\n") {
		line = strings.TrimSpace(line)
		key, value, assigns := strings.Cut(line, "=")
		key, value = unquote(npmText(strings.TrimSpace(key))), strings.TrimSpace(value)
		switch {
		case isComment(line):
		case section().MatchString(line):
			lines = append(lines, npmLine{key: section().FindString(line)})
		case !assigns && bareKey().MatchString(key):
			lines = append(lines, npmLine{key: key + "=true"})
		case assigns:
			lines, values[key] = append(lines, npmLine{key, value, true}), unquote(npmText(value))
		}
	}
	var out []byte
	logins := c.npmLogins(lines, values)
	for _, line := range lines {
		if fake, ok := logins[line.key]; ok {
			out = fmt.Appendf(out, "%s=%s\n", line.key, npmQuoted(fake))
		} else if !line.assigns {
			out = fmt.Appendln(out, line.key)
		} else if value, kept := c.npmSetting(line); kept {
			out = fmt.Appendf(out, "%s=%s\n", line.key, value)
		}
	}
	return out, nil
}

func npmText(written string) string { return strings.TrimSpace(npmValue().FindString(written)) }

func npmQuoted(value string) string {
	if strings.ContainsAny(value, `;#"'\ `) {
		return respell(`""`, value)
	}
	return value
}

func (c *Cleaner) npmSetting(line npmLine) (string, bool) {
	written := npmText(line.value)
	// What looks like a comment may be the rest of a password.
	if plain := CleanURLs(line.value); npmText(plain) != CleanURLs(written) {
		written = npmText(plain)
		c.Logins++
	}
	cleaned, kept := c.scoped(line.key, unquote(written))
	if !kept {
		return "", false
	}
	return respell(written, cleaned), true
}

// npmLogins returns the fakes for a file's logins, by key.
func (c *Cleaner) npmLogins(lines []npmLine, values map[string]string) map[string]string {
	fakes := map[string]string{}
	for _, line := range lines {
		at := strings.LastIndexByte(line.key, ':') + 1
		scope, name, value := line.key[:at], line.key[at:], values[line.key]
		if c.Stand == nil || !strings.HasPrefix(name, "_") || cleanKey(line.key) != line.key {
			continue
		}
		fake, ok, registry := "", false, npmRegistry(strings.TrimSuffix(scope, ":"), values)
		switch name {
		case "_authToken":
			fake, ok = c.token(registry, value)
		case "_auth":
			fake, ok = c.encodedPair(registry, value)
		case "_password":
			var user string
			if password, err := base64.StdEncoding.DecodeString(value); err == nil {
				user, fake, ok = c.pair(registry, values[scope+"username"], string(password))
			}
			fake = base64.StdEncoding.EncodeToString([]byte(fake))
			if ok {
				fakes[scope+"username"] = user
			}
		}
		if ok {
			fakes[line.key] = fake
		}
	}
	return fakes
}

// npmRegistry returns the address that a key's scope stands for, with the scheme that the file uses for that host.
func npmRegistry(scope string, values map[string]string) string {
	if scope == "" {
		return cmp.Or(values["registry"], "https://registry.npmjs.org")
	}
	to, scheme := parseRegistry(scope), ""
	if to == nil || to.Scheme != "" {
		return scope
	}
	for key, value := range values {
		if !strings.HasSuffix(key, "registry") {
			continue
		}
		if named := parseRegistry(value); named != nil && named.Host == to.Host {
			scheme = max(scheme, named.Scheme)
		}
	}
	to.Scheme = scheme
	return to.String()
}
