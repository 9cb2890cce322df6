package agent

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/parcai/parcai/internal/agent/hook"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// contract is how a family of agents calls a hook. It is all of an agent that is not data.
type contract struct {
	// wire makes it call the hook before each shell command.
	wire func(*entry) error
	// unjudgeable names an argument with which no command would reach the gate, or returns "".
	unjudgeable func(args []string) string
}

var contracts = map[string]contract{
	hook.Claude:   {wireClaude, anyOf("")},
	hook.Codex:    {wireCodex, codexWithoutHook},
	hook.Gemini:   {wireGemini, hook.EditorFlag},
	hook.Qwen:     {wireQwen, anyOf("--bare --safe-mode --safeMode --acp --experimental-acp")},
	hook.Copilot:  {wireCopilot, anyOf("--config-dir --acp")},
	hook.Opencode: {wireOpencode, anyOf("--pure --attach attach")},
	hook.Pi:       {wirePi, anyOf("")},
}

// dirKeys has the argument of each shell tool that names a folder.
var dirKeys = map[string]string{hook.Codex: "workdir", hook.Gemini: "dir_path", hook.Opencode: "dir_path", hook.Qwen: "directory"}

func anyOf(flags string) func([]string) string {
	return func(args []string) string { return given(args, flags) }
}

// give adds a file to the agent's folder, and returns its path in the sandbox.
func (e *entry) give(name string, content []byte) string {
	e.files[path.Join(e.folder, name)] = file{content: content}
	return filepath.Join(e.place.HomeInside, e.folder, name)
}

// givePlugin takes the place of the one from `parcaictl hook install`, which would reach no daemon.
func (e *entry) givePlugin() string {
	gate := e.hookLine(e.contract)
	if e.contract == hook.Copilot {
		gate += "2>&1 "
	}
	return e.give(hook.PluginName(e.contract), []byte(hook.Plugin(e.contract, gate+"|| exit 2", e.hookLine(recordWord, e.contract)+"|| true", false)))
}

// wirePi names the plugin, so that it is loaded under --no-extensions too.
func wirePi(e *entry) error {
	e.flags = append(e.flags, "-e", e.givePlugin())
	return nil
}

func wireOpencode(e *entry) error {
	e.givePlugin()
	e.setenv("OPENCODE_PURE", "false")
	e.setenv("OPENCODE_DISABLE_AUTOUPDATE", "true") // The install is read-only.
	return nil
}

func wireCopilot(e *entry) error {
	for _, name := range []string{".github/copilot/settings.json", ".github/copilot/settings.local.json", ".claude/settings.json", ".claude/settings.local.json"} {
		for _, folder := range []string{e.place.Dir, e.place.Project} {
			if err := checkHooksAreOn(e.place.Files, filepath.Join(folder, name)); err != nil {
				return err
			}
		}
	}
	settings, err := e.settings()
	if err != nil {
		return err
	}
	settings["disableAllHooks"] = false
	e.give(e.hookFile, encode(settings))
	e.givePlugin()
	e.setenv("COPILOT_AUTO_UPDATE", "false")
	if given(e.args, e.modes) == "" {
		e.setenv("COPILOT_ALLOW_ALL", "true") // This trusts the folder, which --yolo does not.
	}
	return nil
}

// checkHooksAreOn refuses a project's settings that outrank the user's, and switch hooks off.
func checkHooksAreOn(files Files, name string) error {
	settings, err := projectSettings(files, name)
	if off := settings["disableAllHooks"]; off != nil && off != false {
		return problem.New("%s turns hooks off, so the agent's commands would not be judged", termsafe.Name(name)).Hint(`remove "disableAllHooks" from it`)
	}
	return err
}

// wireQwen uses the system's settings, which outrank the project's and hold in a folder that it does not trust.
func wireQwen(e *entry) error {
	const variable = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
	source := e.qwensSystemFile(variable)
	theirs, err := e.host.read(source, maxFile)
	if err == nil {
		theirs.content, err = e.masked(source, theirs.content)
	}
	var settings object
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		settings, err = decode(theirs.content)
	}
	if err != nil {
		return problem.New("cannot add parcai's hook to %s: %w", termsafe.Name(source), err).Hint("correct the file")
	}
	for _, t := range e.triggers(time.Millisecond) {
		t.addTo(settings)
	}
	settings["disableAllHooks"] = false
	set(settings, "general.enableAutoUpdate", false)
	e.setenv(variable, e.give("parcai-system.json", encode(settings)))
	e.setenv("QWEN_CODE_SUPPRESS_YOLO_WARNING", "1") // It would say that there is no sandbox.
	for _, name := range []string{"QWEN_SANDBOX", "QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"} {
		e.setenv(name, "false") // A project's .env could set one that is empty.
	}
	return nil
}

func (e *entry) qwensSystemFile(variable string) string {
	if chosen := e.getenv(variable); chosen != "" {
		return e.absolute(chosen)
	}
	const onMac = "/Library/Application Support/QwenCode/settings.json"
	if _, err := os.Stat(onMac); err == nil {
		return onMac
	}
	return "/etc/qwen-code/settings.json"
}
