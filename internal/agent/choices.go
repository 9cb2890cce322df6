package agent

import (
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// choice is a setting that the user may change in the agent, such as its model. It lasts in
// one session, and is only ever a name, so that no code outlives the file that it came in.
type choice struct {
	// Own is the value on the host, Given what the agent started with, and Chosen what it is to get next.
	Own, Given, Chosen string
}

var isName = lazy.Regexp(`^(\w[\w.:/@+\[\]-]{0,199})?$`)

func (p Preset) choicesFile(home privateHome) string {
	return filepath.Join(filepath.Dir(string(home)), "choices-"+p.Name)
}

func (p Preset) choicesIn(home privateHome) map[string]choice {
	all := map[string]choice{}
	_ = statefile.Read(p.choicesFile(home), &all) // Without it, the user's own settings hold.
	return all
}

// keepChoices notes what was changed since the agent started, before its settings are replaced or removed.
func (p Preset) keepChoices(home privateHome) error {
	all := p.choicesIn(home)
	f, err := home.read(path.Join(p.folder, p.choices.file))
	if err != nil || len(all) == 0 {
		return nil //nolint:nilerr // A file that is gone holds no choice.
	}
	for field, c := range all {
		if now, ok := p.choices.value(f.content, field); ok && now != c.Given && isName().MatchString(now) {
			all[field] = choice{c.Own, now, now}
		}
	}
	return statefile.Write(p.choicesFile(home), all)
}

// layChoices lays the session's choices over the user's settings. A later change on the host wins.
func (e *entry) layChoices() map[string]choice {
	name, all := path.Join(e.folder, e.choices.file), e.choicesIn(e.home)
	for field := range strings.FieldsSeq(e.choices.plain) {
		field = strings.Replace(field, "PROJECT", strconv.Quote(e.place.Project), 1)
		own, _ := e.choices.value(e.files[name].content, field)
		if c, had := all[field]; !had || c.Own != own {
			all[field] = choice{Own: own, Chosen: own}
		} else if c.Chosen != own {
			e.files[name] = file{content: e.choices.with(e.files[name].content, field, c.Chosen)}
		}
	}
	return all
}

// noteChoices records what the agent starts with, so that a flag for one run is not taken for a choice.
func (e *entry) noteChoices(all map[string]choice) error {
	for field, c := range all {
		c.Given, _ = e.choices.value(e.files[path.Join(e.folder, e.choices.file)].content, field)
		all[field] = c
	}
	return statefile.Write(e.choicesFile(e.home), all)
}

// value returns a field's text, which is "" if it has none. It fails for a file that cannot be read.
func (p part) value(content []byte, field string) (string, bool) {
	if path.Ext(p.file) == ".toml" {
		_, _, _, value := findInTOML(content, field)
		return value, true
	}
	settings, err := decode(content)
	value, _ := get(settings, field).(string)
	return value, err == nil
}

// with sets a field, or takes it out for "". A file that cannot be read stays as it is, for the agent to report.
func (p part) with(content []byte, field, value string) []byte {
	if path.Ext(p.file) == ".toml" {
		return withInTOML(content, field, value)
	}
	settings, err := decode(content)
	if err != nil {
		return content
	}
	set(settings, field, value)
	if value == "" {
		holder, name := settings, field
		if outer, inner, nested := strings.Cut(field, "."); nested {
			holder, name = settings[outer].(object), inner
		}
		delete(holder, name)
	}
	return encode(settings)
}

func splitField(field string) (table, key string) {
	dot := strings.LastIndexByte(field, '.')
	return field[:max(dot, 0)], field[dot+1:]
}

var tomlText = lazy.Regexp(`^\s*(\w+)\s*=\s*["']([^"']*)["']`)

// findInTOML reads the lines that Codex writes. start is the table's first line, and at the key's, or each is -1.
func findInTOML(content []byte, field string) (lines []string, start, at int, value string) {
	table, key := splitField(field)
	lines = strings.Split(strings.TrimPrefix(string(content), "\uFEFF"), "\n")
	if table != "" {
		start = 1 + slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "["+table+"]") })
		if start == 0 {
			return lines, -1, -1, ""
		}
	}
	for at = start; at < len(lines) && !strings.HasPrefix(strings.TrimSpace(lines[at]), "["); at++ {
		if found := tomlText().FindStringSubmatch(lines[at]); found != nil && found[1] == key {
			return lines, start, at, found[2]
		}
	}
	return lines, start, -1, ""
}

func withInTOML(content []byte, field, value string) []byte {
	table, key := splitField(field)
	lines, start, at, _ := findInTOML(content, field)
	line := key + " = " + strconv.Quote(value)
	_, last, _ := strings.Cut(table, ".")
	switch {
	case at >= 0 && value == "":
		lines = slices.Delete(lines, at, at+1)
	case at >= 0:
		lines[at] = line
	case start >= 0:
		lines = slices.Insert(lines, start, line)
	case !strings.Contains(string(content), last): // Else the table is there in another spelling, and may not come twice.
		lines = append(lines, "["+table+"]", line, "")
	}
	return []byte(strings.Join(lines, "\n"))
}
