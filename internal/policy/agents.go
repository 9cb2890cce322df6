package policy

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/problem"
)

// Agent is a preset that the user wrote for `parcaictl run`.
type Agent struct {
	// Name is the program's, and Like names a built-in preset to start from.
	Name, Like string
	// Folder holds its state, in the home. Variable moves that folder.
	Folder, Variable string
	// Settings are patterns of what is brought in from the folder.
	Hosts, Settings []string
	// Unprompted is the flag that turns its own prompts off.
	Unprompted string
	// From is the file and line.
	From string
}

// Agents returns the presets of the user and then the administrator. A later one outranks an earlier.
func (l *Layers) Agents() []Agent {
	return append(append([]Agent{}, l.user.agents...), l.admin.agents...)
}

func (l *layer) readAgents(n node) error {
	return n.eachMember(strings.TrimSpace, func(name string, at, value node) error {
		if name == "" || strings.ContainsAny(name, "/ \t\r\n\x00") {
			return at.blame(problem.New("%.40q is not a program's name", name).Hint("write the name without its folder"))
		}
		agent := Agent{Name: name, From: at.place()}
		err := value.eachMember(fold, agent.readMember)
		l.agents = append(l.agents, agent)
		return err
	})
}

func (a *Agent) readMember(name string, at, value node) error {
	switch name {
	case "like":
		return word(&a.Like, value)
	case "unprompted":
		return word(&a.Unprompted, value)
	case "variable":
		return value.withString(func(text string) error {
			a.Variable = strings.TrimSpace(text)
			if strings.ContainsAny(a.Variable, "= \t\r\n$\x00") {
				return problem.New("%.40q is not a variable's name", text).Hint("write one such as TOOL_HOME")
			}
			return nil
		})
	case "folder":
		return value.withString(func(text string) (err error) {
			a.Folder, err = below(strings.TrimPrefix(strings.TrimSpace(text), "~/"), "your home", "~/.tool")
			return err
		})
	case "settings":
		return value.eachString(func(text string) error {
			pattern, err := below(strings.TrimSpace(text), "the agent's folder", "*.json")
			a.Settings = append(a.Settings, pattern)
			return err
		})
	case "hosts":
		return value.eachString(func(text string) error {
			a.Hosts = append(a.Hosts, strings.TrimSpace(text))
			_, err := hostrule.Parse(strings.TrimSpace(text))
			return err
		})
	}
	return at.blame(problem.New("unknown key %.40q", name).Hint("use like, folder, variable, settings, hosts or unprompted"))
}

// below cleans a path or a pattern, which must stay inside a folder.
func below(text, folder, example string) (string, error) {
	clean := path.Clean(text)
	if _, err := path.Match(clean, ""); err != nil || !filepath.IsLocal(clean) || clean == "." || clean == "~" {
		return "", problem.New("%.40q is not a path inside %s", text, folder).Hint("write one such as %q", example)
	}
	return clean, nil
}
