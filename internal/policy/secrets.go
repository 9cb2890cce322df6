package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// masking is what a layer says of "secrets", from the loosest to the strictest.
type masking uint8

const (
	maskUnset masking = iota
	maskOff
	maskAuto
	maskAll
)

type secrets struct {
	masking masking
	// unmask names those that stay real.
	unmask []string
	// files are absolute, and lie below the layer's base.
	files []string
	hosts map[string]SecretBinding
}

// readSecrets takes true, false or "auto", or the shell script's file name or list of them.
func (l *layer) readSecrets(n node) error {
	switch n.kind() {
	case '[':
		return n.eachString(l.addSecretFile)
	case '"':
		name, err := n.str()
		if err != nil || strings.TrimSpace(name) == "" {
			return err
		}
		if fold(name) == "auto" {
			l.secrets.masking = maskAuto
			return nil
		}
		return n.blame(l.addSecretFile(name))
	}
	on, err := n.boolean()
	l.secrets.masking = maskOff
	if on {
		l.secrets.masking = maskAll
	}
	return err
}

// readUnmask takes names, and {"name": NAME, "project": FOLDER} for one that holds in that project alone.
func (l *layer) readUnmask(n node) error {
	return n.eachElement(`["DATABASE_URL"]`, func(entry node) error {
		if entry.kind() != '{' {
			return entry.withString(l.addUnmask)
		}
		const form = `write {"name": "DATABASE_URL", "project": "~/app"}`
		var name, project string
		err := entry.eachMember(fold, func(key string, at, value node) error {
			switch key {
			case "name":
				return word(&name, value)
			case "project":
				return l.readFileName(&project, value)
			}
			return at.blame(problem.New("unknown key %.40q", key).Hint(form))
		})
		switch {
		case err != nil:
			return err
		case name == "" || project == "":
			return entry.blame(problem.New(`"name" or "project" is missing`).Hint(form))
		case hostpath.Real(project) != l.origin.base:
			return nil
		}
		return entry.blame(l.addUnmask(name))
	})
}

func (l *layer) addUnmask(name string) error {
	name = strings.TrimSpace(name)
	if name == "" || strings.Contains(name, "*") {
		return problem.New("%.40q is not a secret's name", name).Hint(`use a name that ` + "`parcaictl secrets`" + ` lists; "secrets": false leaves all real`)
	}
	l.secrets.unmask = append(l.secrets.unmask, name)
	return nil
}

// widens reports whether they show a command more than the default does.
func (s secrets) widens() bool { return s.masking == maskOff || len(s.unmask) > 0 }

func (s secrets) describe(words map[string]string) {
	if s.masking == maskOff {
		words["secrets off"] = "show commands every secret in the project's files, with no masking"
	}
	for _, name := range s.unmask {
		words[fmt.Sprintf("unmask %q", name)] = "show commands the real " + termsafe.Name(name)
	}
}

func (s *secrets) withholdGrants() {
	s.unmask = nil
	if s.masking == maskOff {
		s.masking = maskUnset
	}
}

func (l *layer) addSecretFile(name string) error {
	if word := fold(name); word == "true" || word == "false" {
		return problem.New("%q in quotes would be a file's name", name).Hint("write %s without quotes", word)
	}
	// Like a denial, a name that misses its file would leave that file in sight.
	paths, err := l.origin.denial(name)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if !relpath.Holds(l.origin.base, path) {
			path = filepath.Join(hostpath.Real(filepath.Dir(path)), filepath.Base(path))
		}
		if path == l.origin.base || !relpath.Holds(l.origin.base, path) {
			return problem.New("%q is not a file in the project", name).
				Hint("only the project's files are masked; the sandbox shows no other unless it is granted")
		}
		l.secrets.files = append(l.secrets.files, path)
	}
	l.secrets.masking = maskAll
	return nil
}

func (l *layer) readSecretHosts(n node) error {
	l.secrets.hosts = map[string]SecretBinding{}
	return n.eachMember(strings.TrimSpace, func(name string, at, value node) (err error) {
		if name == "" {
			return at.blame(problem.New("a secret's name is empty").Hint("use a name that `parcaictl secrets` lists"))
		}
		l.secrets.hosts[name], err = value.binding()
		return err
	})
}

// binding reads a list of hosts, or {"hosts": [...], "bodies": true}.
func (n node) binding() (binding SecretBinding, err error) {
	if n.kind() != '{' {
		binding.Hosts, err = n.rules(hostrule.Parse)
		return binding, err
	}
	const form = `write {"hosts": ["api.example.com"], "bodies": true}`
	hasHosts := false
	err = n.eachMember(fold, func(name string, at, value node) (err error) {
		switch name {
		case "hosts":
			hasHosts = true
			binding.Hosts, err = value.rules(hostrule.Parse)
		case "bodies":
			binding.Bodies, err = value.boolean()
		default:
			err = at.blame(problem.New("unknown key %.40q", name).Hint(form))
		}
		return err
	})
	if err == nil && !hasHosts {
		err = n.blame(problem.New(`"hosts" is missing`).Hint(form))
	}
	return binding, err
}

func (l *Layers) resolveSecrets(p *Policy, all []*layer) {
	project := l.project.origin.base
	level, forced := maskAuto, l.admin.secrets.masking >= maskAuto
	for _, each := range all {
		if set := each.secrets.masking; set != maskUnset && level != maskAll && (set != maskOff || !forced) {
			level = set
		}
		if !forced || each == &l.admin {
			p.Unmask = append(p.Unmask, each.secrets.unmask...)
		}
		for _, path := range each.secrets.files {
			// An enclosing project's may lie beside this one.
			if name, ok := strings.CutPrefix(path, project+string(filepath.Separator)); ok {
				p.SecretFiles = append(p.SecretFiles, name)
			}
		}
	}
	p.Secrets, p.AutoSecrets = level == maskAll, level == maskAuto
	if forced {
		p.MaskingForcedBy = l.admin.file
	}
	slices.Sort(p.Unmask)
	p.Unmask = slices.Compact(p.Unmask)
	slices.Sort(p.SecretFiles)
	p.SecretFiles = slices.Compact(p.SecretFiles)
	p.SecretHosts = overlaid(l.user.secrets.hosts, l.admin.secrets.hosts)
	for name, binding := range p.SecretHosts {
		p.SecretHosts[name] = SecretBinding{slices.Clone(binding.Hosts), binding.Bodies}
	}
}
