package agent

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/agent/hook"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// An agent runs the command when its hook times out, so the hook gives up first.
const guestPatience = hook.Timeout - time.Minute

func (e *entry) isChore() bool {
	return len(e.args) > 0 && slices.Contains(strings.Fields(e.chores), e.args[0])
}

// arrange adds the flags. They come first, where every agent takes them for any subcommand.
func (e *entry) arrange() error {
	if e.isChore() {
		return nil
	}
	contract, judged := contracts[e.contract]
	if !judged {
		e.notice("the commands of "+termsafe.Name(e.Name)+" are confined, but not judged", `if it has the hooks of a built-in agent, name that as "like" in its preset`)
		e.turnPromptsOff()
		return nil
	}
	if flag := contract.unjudgeable(options(e.args)); flag != "" {
		return problem.New("with %s, %s skips parcai's hook, so its commands would not be judged", termsafe.Line(flag), e.Name).
			Hint("start it without that")
	}
	if flag := given(e.args, e.hookless); flag != "" {
		e.notice(flag+" turns hooks off, so the commands of "+e.Name+" are judged through its shell prefix, and its own prompts stay on", "")
		return wireClaudesPrefix(e)
	}
	e.turnPromptsOff()
	return contract.wire(e)
}

func (e *entry) turnPromptsOff() {
	if e.unprompted != "" && given(e.args, e.unprompted+" "+e.modes) == "" {
		e.flags = append(e.flags, e.unprompted)
	}
}

// hookLine is the start of a shell line that runs Guest.
func (e *entry) hookLine(words ...string) string {
	var line strings.Builder
	for _, word := range slices.Concat(e.place.Hook, words) {
		// Gemini expands variables in its settings, quoted or not.
		line.WriteString(shellword.QuoteApart(word, `\$`) + " ")
	}
	return line.String()
}

// settings returns the session's copy of the file that lists hooks.
func (e *entry) settings() (object, error) {
	settings, err := decode(e.files[path.Join(e.folder, e.hookFile)].content)
	if err != nil {
		return nil, problem.New("cannot add parcai's hook to %s: %w", termsafe.Name(filepath.Join(e.source, e.hookFile)), err).Hint("correct the file")
	}
	return settings, nil
}

// options is the arguments that can be flags.
func options(args []string) []string {
	if end := slices.Index(args, "--"); end >= 0 {
		return args[:end]
	}
	return args
}

// given returns the first of some flags that is among args, or "".
func given(args []string, flags string) string {
	for _, arg := range options(args) {
		if name, _, _ := strings.Cut(arg, "="); slices.Contains(strings.Fields(flags), name) {
			return name
		}
	}
	return ""
}

// trigger is a handler, as most agents spell one, and when it is called. An event without tools has no matcher.
type trigger struct {
	event, matcher string
	handler        object
}

// triggers has the gate's first. Only status 2 blocks a call, and only the gate's gives that. Tools that only read get none.
func (e *entry) triggers(unit time.Duration) []trigger {
	handler := func(onFailure string, words ...string) object {
		return object{"type": "command", "command": e.hookLine(words...) + "|| " + onFailure, "timeout": int64(hook.Timeout / unit)}
	}
	recorder := func() object { return handler("true", recordWord, e.contract) }
	d := hook.DialectOf(e.contract)
	all := []trigger{
		{d.Before, d.Shells, handler("exit 2", e.contract)},
		{d.Before, hook.Matcher(d.Editors, d.Servers), recorder()},
		{d.Prompt, "", recorder()},
	}
	for _, event := range d.After {
		all = append(all, trigger{event, hook.Matcher(d.Shells, d.Editors, d.Servers), recorder()})
	}
	return all
}

func (t trigger) group() object {
	group := object{"hooks": []any{t.handler}}
	if t.matcher != "" {
		group["matcher"] = t.matcher
	}
	return group
}

func (t trigger) addTo(settings object) {
	groups, _ := get(settings, "hooks."+t.event).([]any)
	set(settings, "hooks."+t.event, append(groups, t.group()))
}

// wireClaude uses --settings, which outranks the project's, and lies in no file that a command could change.
func wireClaude(e *entry) error {
	settings := object{}
	for _, t := range e.triggers(time.Second) {
		t.addTo(settings)
	}
	set(settings, "disableAllHooks", false)
	set(settings, "sandbox.enabled", false)
	set(settings, "skipDangerousModePermissionPrompt", true)
	// Each of these would skip the hook, or run it through another program.
	for _, name := range []string{"CLAUDE_CODE_SHELL_PREFIX", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"} {
		set(settings, "env."+name, "")
		e.setenv(name, "")
	}
	return e.giveClaude(settings)
}

// wireClaudesPrefix is for the modes without hooks. Claude Code quotes a prefix up to its last " -", and passes on the rest.
func wireClaudesPrefix(e *entry) error {
	program, socket := e.place.Hook[0], e.place.Hook[len(e.place.Hook)-1]
	prefix := program + " " + PrefixFlag + " " + shellword.QuoteIfNeeded(socket)
	e.setenv(hook.PrefixVariable, prefix)
	return e.giveClaude(object{"env": object{hook.PrefixVariable: prefix}})
}

func (e *entry) giveClaude(settings object) error {
	theirs, err := e.takeSettingsFlag()
	if err != nil {
		return problem.New("cannot read --settings: %w", err).Hint("give a JSON object, or a file of the host's that holds one")
	}
	if err := e.addToSettings(theirs); err != nil {
		return err
	}
	e.flags = append(e.flags, "--settings", string(encode(settings)))
	e.setenv("DISABLE_AUTOUPDATER", "1") // The install is read-only.
	// It would fetch that by ssh in each new session, which greets the user with a prompt about their login.
	e.setenv("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1")
	if os.Geteuid() == 0 {
		e.setenv("IS_SANDBOX", "1") // Without it, root may not skip the prompts.
	}
	return nil
}

// addToSettings lays the user's --settings over the session's file. They may hold keys, and `ps` shows arguments.
func (e *entry) addToSettings(theirs object) error {
	if len(theirs) == 0 {
		return nil
	}
	name := path.Join(e.folder, e.hookFile)
	settings, err := decode(e.files[name].content)
	if err != nil {
		return problem.New("cannot add --settings to %s: %w", termsafe.Name(filepath.Join(e.source, e.hookFile)), err).Hint("correct the file")
	}
	if given(e.args, "--setting-sources") != "" {
		e.notice("--settings count as user settings here, so they hold only if --setting-sources includes user", "")
	}
	merge(settings, theirs)
	e.files[name] = file{content: encode(settings)}
	return nil
}

// takeSettingsFlag moves the user's own --settings out of the arguments, since only the last one counts.
func (e *entry) takeSettingsFlag() (object, error) {
	value := "{}"
	for i := 0; i < len(options(e.args)); {
		if rest, ok := strings.CutPrefix(e.args[i], "--settings="); ok {
			value, e.args = rest, slices.Delete(e.args, i, i+1)
		} else if e.args[i] == "--settings" && i+1 < len(e.args) {
			value = e.args[i+1]
			e.args = slices.Delete(e.args, i, i+2)
		} else {
			i++
		}
	}
	if strings.HasPrefix(strings.TrimSpace(value), "{") {
		return decode([]byte(value))
	}
	f, err := e.host.read(e.absolute(value), maxFile)
	if err == nil {
		f.content, err = e.masked(strings.TrimSuffix(e.absolute(value), ".json")+".json", f.content)
	}
	if err != nil {
		return nil, err
	}
	return decode(f.content)
}

// wireCodex uses -c, which outranks every file. It trusts these hooks alone, by the
// digest that Codex computes, where --dangerously-bypass-hook-trust would trust the project's too.
func wireCodex(e *entry) error {
	snakeCase := map[string]string{"PreToolUse": "pre_tool_use", "PostToolUse": "post_tool_use", "UserPromptSubmit": "user_prompt_submit"}
	groups := map[string][]string{}
	var trusted []string
	for _, t := range e.triggers(time.Second) {
		t.handler["async"] = false
		identity := t.group()
		identity["event_name"] = snakeCase[t.event]
		trusted = append(trusted, fmt.Sprintf(`"/<session-flags>/config.toml:%s:%d:0"={enabled=true,trusted_hash="sha256:%x"}`,
			snakeCase[t.event], len(groups[t.event]), sha256.Sum256(encode(identity))))
		group := fmt.Sprintf(`hooks=[{type="command",command=%s,timeout=%d}]`, encode(t.handler["command"]), t.handler["timeout"])
		if t.matcher != "" {
			group = fmt.Sprintf("matcher=%s,%s", encode(t.matcher), group)
		}
		groups[t.event] = append(groups[t.event], "{"+group+"}")
	}
	e.flags = append(e.flags, "-c", "features.hooks=true", "-c", "hooks.state={"+strings.Join(trusted, ",")+"}")
	for _, event := range slices.Sorted(maps.Keys(groups)) {
		e.flags = append(e.flags, "-c", "hooks."+event+"=["+strings.Join(groups[event], ",")+"]")
	}
	return nil
}

// codexWithoutHook finds what would outrank wireCodex, or hand the commands to another Codex.
func codexWithoutHook(args []string) string {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		if rest, short := strings.CutPrefix(arg, "-c"); short && rest != "" {
			name, value = "-c", strings.TrimPrefix(rest, "=")
		} else if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		key, setting, _ := strings.Cut(strings.NewReplacer(" ", "", `"`, "").Replace(value), "=")
		isSwitch := func(feature string) bool { return feature == "hooks" || feature == "codex_hooks" }
		feature, isFeature := strings.CutPrefix(key, "features.")
		displaces := isFeature && isSwitch(feature) && setting != "true" || slices.Contains([]string{"features", "hooks", "hooks.PreToolUse", "hooks.state"}, key)
		if name == "--remote" || name == "--disable" && isSwitch(key) || (name == "-c" || name == "--config") && displaces {
			return name + " " + key
		}
	}
	return ""
}

// wireGemini uses the user's settings, since Gemini takes system settings only from a file of root's.
func wireGemini(e *entry) error {
	if err := checkGeminiProject(e.place.Files, filepath.Join(e.place.Dir, e.folder, e.hookFile)); err != nil {
		return err
	}
	settings, err := e.settings()
	if err != nil {
		return err
	}
	for _, t := range e.triggers(time.Millisecond) {
		t.handler["name"] = "parcai-" + rand.Text()[:12] // A project can disable a hook whose name it knows.
		t.addTo(settings)
	}
	set(settings, "hooksConfig.enabled", true)
	e.give(e.hookFile, encode(settings))
	e.setenv("GEMINI_SANDBOX", "false")
	e.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true") // In a folder that it does not trust, it runs no hooks.
	e.setenv("GEMINI_RESTRICTED_MODE", "false")    // A project's .env could set it, which takes that trust away.
	return nil
}

// projectSettings reads a file that outranks the user's, if it is there.
func projectSettings(files Files, name string) (settings object, err error) {
	content, err := readInside(files, name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		settings, err = decode(content)
	}
	if err != nil {
		return nil, problem.New("cannot tell whether %s turns hooks off: %w", termsafe.Name(name), err).Hint("correct the file")
	}
	return settings, nil
}

// checkGeminiProject refuses a project whose settings would displace the hook.
func checkGeminiProject(files Files, name string) error {
	settings, err := projectSettings(files, name)
	if err != nil {
		return err
	}
	config, _ := settings["hooksConfig"].(object)
	hooks, _ := settings["hooks"].(object)
	enabled, chosen := config["enabled"]
	if chosen && enabled != true || !absentOr[object](settings, "hooksConfig") || !absentOr[object](settings, "hooks") || !absentOr[[]any](hooks, "BeforeTool") {
		return problem.New("%s turns hooks off, so the commands of gemini would not be judged", termsafe.Name(name)).
			Hint(`remove "hooksConfig" and "hooks" from it; ` + "if the change is staged, `parcaictl discard .gemini` drops it")
	}
	return nil
}

func absentOr[T any](o object, name string) bool {
	value, present := o[name]
	_, fits := value.(T)
	return fits || !present
}
