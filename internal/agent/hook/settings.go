// Package hook sends the shell commands of an agent that runs on the host into
// the sandbox. It edits the agents' settings, and speaks their contracts.
package hook

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/parcai/parcai/internal/jsonedit"
	"github.com/parcai/parcai/internal/problem"
)

// The agents' names.
const (
	Claude = "claude"
	Codex  = "codex"
	Gemini = "gemini"
)

const (
	// PrefixVariable names the program to which Claude Code hands its shell's work.
	PrefixVariable = "CLAUDE_CODE_SHELL_PREFIX"
	prefixName     = "parcai-shell-prefix"
	// orBlock is needed because an agent goes ahead after any other failure of a hook.
	orBlock = " || exit 2"
	orGoOn  = " 2>/dev/null || true"
)

// contract is how an agent with a pre-tool hook calls it.
type contract struct{ event, tool, matcher string }

func contractOf(agent string) contract {
	if agent == Codex {
		return contract{event: "PreToolUse", tool: "Bash", matcher: "Bash"}
	}
	return contract{event: "BeforeTool", tool: "run_shell_command", matcher: "^run_shell_command$"}
}

// entry is one thing of parcai's in the settings: a hook's command or, without an event, the prefix's path.
type entry struct{ event, matcher, text string }

func (e entry) keys() []string {
	if e.event == "" {
		return []string{"env", PrefixVariable}
	}
	return []string{"hooks", e.event}
}

func (e entry) group() hookGroup { return hookGroup{e.matcher, []hookEntry{{"command", e.text}}} }

// isVersion reports whether a hook's command is this one, whatever its paths and flags.
func (e entry) isVersion(agent, command string) bool {
	if strings.HasSuffix(e.text, orGoOn) {
		verb := " hook record "
		if strings.Contains(e.text, " hook ask "+agent+" --state ") {
			verb = " hook ask "
		}
		return strings.Contains(command, verb+agent+" --state ") && strings.HasSuffix(command, orGoOn)
	}
	return strings.Contains(command, " hook answer "+agent+" --state ") && strings.HasSuffix(command, orBlock)
}

func isOurPrefix(prefix string) bool { return filepath.Base(prefix) == prefixName }

// Strip returns an agent's settings without parcai's entries. Settings that cannot be read come back as they are.
func Strip(agent string, settings []byte) []byte {
	if PluginName(agent) != "" {
		return settings
	}
	if stripped, err := without(agent, settings); err == nil {
		return stripped
	}
	return settings
}

func without(agent string, settings []byte) (_ []byte, err error) {
	if PluginName(agent) != "" {
		return nil, checkPlugin(agent, settings)
	}
	for _, e := range slices.Backward(Route{Agent: agent}.entries("")) {
		if settings, err = withoutEntry(agent, settings, e); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

func withoutEntry(agent string, settings []byte, e entry) ([]byte, error) {
	for {
		d, err := jsonedit.Parse(settings)
		if err != nil {
			return nil, err
		}
		chain, _, err := findOurs(d, agent, e)
		if errors.Is(err, jsonedit.ErrNoObject) || errors.Is(err, jsonedit.ErrNoList) {
			return settings, nil
		}
		if chain == nil {
			return settings, err
		}
		settings = d.Prune(chain)
	}
}

// findOurs returns the way down to what goes when parcai's entry is removed, and the entry's text in it.
func findOurs(d *jsonedit.Document, agent string, e entry) (chain []*hujson.Value, text *hujson.Value, err error) {
	keys := e.keys()
	chain, err = d.Descend(keys...)
	if len(chain) <= len(keys) {
		return nil, nil, err
	}
	found := chain[len(keys)]
	if e.event == "" {
		if isOurPrefix(jsonedit.TextOf(found)) {
			return chain, found, nil
		}
		return nil, nil, nil
	}
	if found.Value.Kind() != '[' {
		return nil, nil, fmt.Errorf("its %q %w", keys[1], jsonedit.ErrNoList)
	}
	for _, group := range jsonedit.ItemsOf(found) {
		hooks, _ := jsonedit.Member(group.Value, "hooks")
		if hooks == nil {
			continue
		}
		siblings := jsonedit.ItemsOf(hooks)
		for _, hook := range siblings {
			text, _ = jsonedit.Member(hook.Value, "command")
			if text == nil || !e.isVersion(agent, jsonedit.TextOf(text)) {
				continue
			}
			if len(siblings) == 1 {
				return append(chain, group.Value), text, nil
			}
			return append(chain, group.Value, hooks, hook.Value), text, nil
		}
	}
	return nil, nil, nil
}

type hookGroup struct {
	Matcher string      `json:"matcher,omitempty"`
	Hooks   []hookEntry `json:"hooks"`
}

type hookEntry struct {
	Type    string `json:"type"`
	Command string `json:"command"`
}

// with returns the settings with one of parcai's entries.
func with(agent string, settings []byte, e entry) ([]byte, error) {
	d, err := jsonedit.Parse(settings)
	if err != nil {
		return nil, err
	}
	found, old, err := findOurs(d, agent, e)
	outgrown := outgrownMatcher(found, e)
	switch {
	case err != nil:
		return nil, err
	case outgrown != nil:
		return with(agent, d.Splice(outgrown.StartOffset, outgrown.EndOffset, jsonedit.Encode(e.matcher, "", "")), e)
	case old != nil && jsonedit.TextOf(old) == e.text:
		return settings, nil
	case old != nil:
		return d.Splice(old.StartOffset, old.EndOffset, jsonedit.Encode(e.text, "", "")), nil
	}
	keys := e.keys()
	chain, _ := d.Descend(keys...)
	deepest, missing := chain[len(chain)-1], keys[len(chain)-1:]
	group := e.group()
	var value any = []hookGroup{group}
	switch {
	case e.event == "" && len(missing) > 0:
		value = e.text
	case e.event == "" && string(d.Text[deepest.StartOffset:deepest.EndOffset]) == `""`:
		return d.Splice(deepest.StartOffset, deepest.EndOffset, jsonedit.Encode(e.text, "", "")), nil
	case e.event == "":
		return nil, foreignPrefix("it", jsonedit.TextOf(deepest))
	case len(missing) == 0:
		return d.Add(deepest, "", group), nil
	}
	for _, key := range slices.Backward(missing[1:]) {
		value = map[string]any{key: value}
	}
	return d.Add(deepest, missing[0], value), nil
}

// outgrownMatcher returns the matcher of an entry's own group, if an earlier parcai wrote it with fewer tools.
func outgrownMatcher(chain []*hujson.Value, e entry) *hujson.Value {
	if chain == nil || e.event == "" {
		return nil
	}
	matcher, _ := jsonedit.Member(chain[len(chain)-1], "matcher")
	if matcher == nil {
		return nil
	}
	if tools, whole := strings.CutSuffix(jsonedit.TextOf(matcher), ")$"); whole && strings.HasPrefix(e.matcher, tools+"|") {
		return matcher
	}
	return nil
}

func foreignPrefix(where, prefix string) error {
	return problem.New("%s already sets %s to %q, and Claude Code takes only one", where, PrefixVariable, prefix).
		Hint("remove that first, or use `parcaictl run claude`")
}
