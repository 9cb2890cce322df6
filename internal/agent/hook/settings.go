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
)

// contract is how an agent with a pre-tool hook calls it.
type contract struct{ event, tool, matcher string }

func contractOf(agent string) contract {
	if agent == Codex {
		return contract{event: "PreToolUse", tool: "Bash", matcher: "Bash"}
	}
	return contract{event: "BeforeTool", tool: "run_shell_command", matcher: "^run_shell_command$"}
}

func keysOf(agent string) []string {
	if agent == Claude {
		return []string{"env", PrefixVariable}
	}
	return []string{"hooks", contractOf(agent).event}
}

func isOurs(agent, entry string) bool {
	if agent == Claude {
		return filepath.Base(entry) == prefixName
	}
	return strings.Contains(entry, " hook answer "+agent+" --state ") && strings.HasSuffix(entry, orBlock)
}

// Strip returns an agent's settings without parcai's entries. Settings that cannot be read come back as they are.
func Strip(agent string, settings []byte) []byte {
	if stripped, err := without(agent, settings); err == nil {
		return stripped
	}
	return settings
}

func without(agent string, settings []byte) ([]byte, error) {
	for {
		d, err := parse(settings)
		if err != nil {
			return nil, err
		}
		chain, _, err := d.findOurs(agent)
		if errors.Is(err, errNoObject) || errors.Is(err, errNoList) {
			return settings, nil
		}
		if chain == nil {
			return settings, err
		}
		settings = d.prune(chain)
	}
}

// findOurs returns the way down to what goes when parcai's entry is removed, and the entry's text in it.
func (d *document) findOurs(agent string) (chain []*hujson.Value, entry *hujson.Value, err error) {
	keys := keysOf(agent)
	chain, err = d.descend(keys...)
	if len(chain) <= len(keys) {
		return nil, nil, err
	}
	found := chain[len(keys)]
	if agent == Claude {
		if isOurs(agent, textOf(found)) {
			return chain, found, nil
		}
		return nil, nil, nil
	}
	if found.Value.Kind() != '[' {
		return nil, nil, fmt.Errorf("its %q %w", keys[1], errNoList)
	}
	for _, group := range itemsOf(found) {
		hooks, _ := member(group.value, "hooks")
		if hooks == nil {
			continue
		}
		siblings := itemsOf(hooks)
		for _, hook := range siblings {
			entry, _ = member(hook.value, "command")
			if entry == nil || !isOurs(agent, textOf(entry)) {
				continue
			}
			if len(siblings) == 1 {
				return append(chain, group.value), entry, nil
			}
			return append(chain, group.value, hooks, hook.value), entry, nil
		}
	}
	return nil, nil, nil
}

type hookGroup struct {
	Matcher string      `json:"matcher"`
	Hooks   []hookEntry `json:"hooks"`
}

type hookEntry struct {
	Type    string `json:"type"`
	Command string `json:"command"`
}

// with returns the settings with parcai's entry: the prefix's path, or the hook's command.
func with(agent string, settings []byte, entry string) ([]byte, error) {
	d, err := parse(settings)
	if err != nil {
		return nil, err
	}
	_, old, err := d.findOurs(agent)
	switch {
	case err != nil:
		return nil, err
	case old != nil && textOf(old) == entry:
		return settings, nil
	case old != nil:
		return d.splice(old.StartOffset, old.EndOffset, encode(entry, "", "")), nil
	}
	keys := keysOf(agent)
	chain, _ := d.descend(keys...)
	deepest, missing := chain[len(chain)-1], keys[len(chain)-1:]
	group := hookGroup{contractOf(agent).matcher, []hookEntry{{"command", entry}}}
	var value any = []hookGroup{group}
	switch {
	case agent == Claude && len(missing) > 0:
		value = entry
	case agent == Claude && string(d.text[deepest.StartOffset:deepest.EndOffset]) == `""`:
		return d.splice(deepest.StartOffset, deepest.EndOffset, encode(entry, "", "")), nil
	case agent == Claude:
		return nil, foreignPrefix("it", textOf(deepest))
	case len(missing) == 0:
		return d.add(deepest, "", group), nil
	}
	for _, key := range slices.Backward(missing[1:]) {
		value = map[string]any{key: value}
	}
	return d.add(deepest, missing[0], value), nil
}

func foreignPrefix(where, prefix string) error {
	return problem.New("%s already sets %s to %q, and Claude Code takes only one", where, PrefixVariable, prefix).
		Hint("remove that first, or use `parcaictl run claude`")
}
