package gitmerge

import (
	"fmt"
	"slices"

	"github.com/parcai/parcai/internal/gitfile"
)

const maxConfigSize = 4 << 20

func (s side) readConfig(name string) (text []byte, settings []gitfile.Setting, err error) {
	if text, err = gitfile.ReadFile(s.dir, name, maxConfigSize); err != nil {
		return nil, nil, err
	}
	settings, err = gitfile.ParseConfig(text)
	return text, settings, err
}

// configChanges lists the keys that the clone changed. It takes them, unless the host's value stays.
func configChanges(sides [3][]gitfile.Setting) (taken, refused []string) {
	var values [3]map[string][]string
	var names []string
	for i, settings := range sides {
		values[i] = map[string][]string{}
		for _, s := range settings {
			values[i][s.Name()], names = append(values[i][s.Name()], s.Value), append(names, s.Name())
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		b, c, h := values[base][name], values[clone][name], values[host][name]
		// The host's refs stay stored as they are.
		isStorage := name == "extensions.refstorage" || name == "core.repositoryformatversion" && slices.Compare(c, h) < 0
		switch {
		case slices.Equal(c, b) || slices.Equal(c, h):
		case slices.Equal(h, b) && (!isStorage || len(sides[host]) == 0):
			taken = append(taken, name)
		default:
			refused = append(refused, name)
		}
	}
	return taken, refused
}

func (s *sides) readConfigs(name string) (texts [3][]byte, settings [3][]gitfile.Setting, err error) {
	for i := range s {
		if texts[i], settings[i], err = s[i].readConfig(name); err != nil {
			return texts, settings, fmt.Errorf("cannot read %q in %s: %w", name, sideNames[i], err)
		}
	}
	return texts, settings, nil
}

func (s *sides) mergeConfig(name string) error {
	texts, settings, err := s.readConfigs(name)
	if err != nil {
		return err
	}
	taken, refused := configChanges(settings)
	if len(refused) == 0 && slices.Equal(texts[base], texts[host]) {
		return s.mergeFile(name)
	}
	if len(taken) == 0 {
		return nil
	}
	isTaken := func(s gitfile.Setting) bool { _, found := slices.BinarySearch(taken, s.Name()); return found }
	added := slices.DeleteFunc(settings[clone], func(s gitfile.Setting) bool { return !isTaken(s) })
	return gitfile.WriteFile(s[host].dir, name, gitfile.EditConfig(texts[host], isTaken, added))
}
