package hook

import (
	"encoding/json"

	"github.com/tailscale/hujson"

	"github.com/parcai/parcai/internal/jsonedit"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// advice names what would keep an installed entry from working. Agents skip one in silence.
func (c Change) advice() (notices []problem.Notice) {
	agent := c.route.Agent
	if !canRead(agent, c.After) {
		notices = append(notices, problem.Notice{
			Message: agent + " may skip " + termsafe.Name(c.Path) + ", and then runs commands unconfined: the file is not plain JSON",
			Hint:    "take out its byte order mark, comments and trailing commas",
		})
	}
	if agent == Gemini && hooksAreOff(c.After) {
		notices = append(notices, problem.Notice{Message: "hooks are switched off, so commands still run unconfined", Hint: "set hooksConfig.enabled to true"})
	}
	if agent == Codex {
		notices = append(notices, problem.Notice{
			Message: "until you trust the hook, Codex skips it and runs commands unconfined",
			Hint:    "start codex, type /hooks and trust all of parcai's; do so again whenever they change",
		}, problem.Notice{
			Message: "Codex's own sandbox keeps commands from reaching parcaid, so they fail in it",
			Hint:    "once the hook is trusted, start codex with --sandbox danger-full-access",
		})
	}
	return notices
}

// canRead reports whether an agent is sure to read settings. Gemini also takes comments.
func canRead(agent string, settings []byte) bool {
	if agent != Gemini {
		return json.Valid(settings)
	}
	root, err := hujson.Parse(append(settings[:len(settings):len(settings)], '\n'))
	if err != nil {
		return false
	}
	for value := range root.All() {
		if items := jsonedit.ItemsOf(value); len(items) > 0 && jsonedit.CommaAfter(items[len(items)-1].Value) >= 0 {
			return false
		}
	}
	return true
}

func hooksAreOff(settings []byte) bool {
	d, err := jsonedit.Parse(settings)
	if err != nil {
		return false
	}
	chain, _ := d.Descend("hooksConfig", "enabled")
	return len(chain) == 3 && chain[2].Value.Kind() == 'f'
}
