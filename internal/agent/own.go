package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// Choose is Find with the presets that the user wrote, which come first.
func Choose(argv0 string, own []policy.Agent) (Preset, error) {
	for _, a := range slices.Backward(own) {
		if a.Name == filepath.Base(argv0) {
			return presetOf(a)
		}
	}
	preset, _ := Find(argv0)
	return preset, nil
}

// presetOf lays the user's words over the built-in preset that they start from, if any.
func presetOf(a policy.Agent) (Preset, error) {
	p, known := Find(cmp.Or(a.Like, a.Name))
	switch {
	case !known && a.Like != "":
		return p, problem.New("%s: no built-in preset is called %.40q", a.From, a.Like).Hint("use one of: %s", strings.Join(names(), ", "))
	case !known && a.Folder == "":
		return p, problem.New("%s: the preset of %.40q names no folder", a.From, a.Name).Hint(`add "folder", or "like" with one of: %s`, strings.Join(names(), ", "))
	}
	// Presets that share a folder share its records, and so a name.
	if a.Folder != "" && a.Folder != p.folder {
		if _, builtIn := Find(a.Name); builtIn || slices.ContainsFunc(presets, func(other Preset) bool { return other.folder == a.Folder }) {
			return p, problem.New("%s: a built-in preset's name and folder go together", a.From).Hint(`take "folder" out, or change both`)
		}
		p.Name, p.folder, p.variable, p.below, p.own = a.Name, a.Folder, "", "", &a
		// The vendor and the account of another program are not this one's.
		p.hosts, p.logins = "", slices.DeleteFunc(slices.Clone(p.logins), func(login part) bool { return login.inHome || login.folder != "" })
		if p.profile.inHome {
			p.profile = part{}
		}
	}
	if a.Variable != "" {
		p.variable, p.below = a.Variable, ""
	}
	p.hosts += " " + strings.Join(a.Hosts, " ")
	p.brought = slices.Concat(a.Settings, p.brought)
	p.unprompted = cmp.Or(a.Unprompted, p.unprompted)
	return p, nil
}

func names() (all []string) {
	for _, p := range presets {
		all = append(all, p.Name)
	}
	return all
}

const ownPrefix = "preset-"

// noteOwn lets a later daemon clear up after a preset that the user's file may no longer have.
func (p Preset) noteOwn(home privateHome) error {
	if p.own == nil {
		return nil
	}
	return statefile.Write(filepath.Join(filepath.Dir(string(home)), ownPrefix+p.Name), p.own)
}

// ownIn returns the user's presets that have run in a session.
func ownIn(home string) (all []Preset) {
	entries, _ := os.ReadDir(filepath.Dir(home))
	for _, entry := range entries {
		var a policy.Agent
		if !strings.HasPrefix(entry.Name(), ownPrefix) || statefile.Read(filepath.Join(filepath.Dir(home), entry.Name()), &a) != nil {
			continue
		}
		if p, err := presetOf(a); err == nil {
			all = append(all, p)
		}
	}
	return all
}
