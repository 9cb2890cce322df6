package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/parcai/parcai/internal/jsonedit"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Change is what an install or an uninstall does to an agent's settings.
type Change struct {
	// Path is the settings file, with links followed.
	Path string
	// Before and After are nil where there is no file.
	Before, After []byte
	// Notices say what else the user must do or know.
	Notices []problem.Notice

	route Route
	// own is parcai's folder for these settings.
	own string
	// named is the settings file as the agent knows it, and files are parcai's own beside it.
	named string
	files map[string]string
	// receipt is nil for an uninstall.
	receipt *receipt
}

const receiptFile = "receipt.json"

// receipt lets an uninstall restore the very bytes, if nobody has changed the file since.
type receipt struct {
	// Original is nil if there was no file.
	Original  []byte
	Installed string
	// Settings is the file as the agent knows it.
	Settings string
}

func settingsPath(agent string, getenv func(string) string) string {
	switch home := getenv("HOME"); agent {
	case Claude:
		return filepath.Join(cmp.Or(getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "settings.json")
	case Codex:
		return filepath.Join(cmp.Or(getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "hooks.json")
	case Gemini:
		return filepath.Join(cmp.Or(getenv("GEMINI_CLI_HOME"), home), ".gemini", "settings.json")
	}
	return pluginPath(agent, getenv)
}

// Uninstall plans the removal of parcai's entry.
func (r Route) Uninstall(getenv func(string) string) (Change, error) {
	return r.UninstallFrom(settingsPath(r.Agent, getenv))
}

// UninstallFrom is Uninstall for one of SettingsFiles.
func (r Route) UninstallFrom(path string) (c Change, err error) {
	if !filepath.IsAbs(path) {
		return c, problem.New("cannot place %s's settings: %s is a relative path", r.Agent, termsafe.Name(path)).
			Hint("set HOME, and any variable that moves the agent's folder, such as CLAUDE_CONFIG_DIR, to an absolute path")
	}
	c = Change{Path: hostpath.Real(path), route: r, named: path, files: r.ownFiles(path)}
	c.own = r.State.Join("hooks", r.Agent+"-"+digest(c.Path))
	if c.Before, err = jsonedit.Read(c.Path); err == nil {
		c.After, err = without(r.Agent, c.Before)
	}
	if err != nil {
		return c, c.refusal(err)
	}
	var kept receipt
	if text, _ := os.ReadFile(c.receiptPath()); json.Unmarshal(text, &kept) == nil && kept.Installed == digest(string(c.Before)) {
		c.After = kept.Original
	}
	return c, nil
}

// Install plans the addition of parcai's entry, or brings it up to date.
func (r Route) Install(getenv func(string) string) (Change, error) {
	c, err := r.Uninstall(getenv)
	if err != nil {
		return c, err
	}
	if r.Agent == Claude {
		entry := prefixPath(c.named)
		if prefix := getenv(PrefixVariable); prefix != "" && !isOurPrefix(prefix) {
			return c, foreignPrefix("your environment", prefix)
		}
		if strings.Contains(entry, " -") {
			return c, problem.New(`Claude Code would take the " -" in %s for a flag`, termsafe.Name(entry)).Hint("set CLAUDE_CONFIG_DIR to another path")
		}
	}
	if PluginName(r.Agent) != "" {
		return c.withPlugin()
	}
	original := c.After
	c.After = c.Before
	for _, e := range r.entries(c.named) {
		if !utf8.ValidString(e.text) {
			return c, problem.New("JSON cannot hold %q, which is not UTF-8", e.text).Hint("move parcaictl or PARCAI_HOME to another path")
		}
		if c.After, err = with(r.Agent, c.After, e); err != nil {
			return c, c.refusal(err)
		}
	}
	c.receipt, c.Notices = &receipt{Original: original, Installed: digest(string(c.After)), Settings: c.named}, c.advice()
	return c, nil
}

func (c Change) refusal(err error) error {
	return problem.New("%s is left as it is: %w", termsafe.Name(c.Path), err).Hint("%s", cmp.Or(problem.HintOf(err), "mend the file, and run this again"))
}

func (c Change) receiptPath() string { return filepath.Join(c.own, receiptFile) }

// Changes reports whether the settings differ afterwards.
func (c Change) Changes() bool { return !bytes.Equal(c.Before, c.After) }

// Commit carries the change out. The settings never name a prefix that is not there.
func (c Change) Commit() error {
	var err error
	if c.receipt != nil {
		err = c.writeOwn()
	}
	if err == nil && c.Changes() {
		err = c.replace()
	}
	if err == nil && c.receipt == nil {
		err = c.removeOwn()
	}
	if err != nil {
		return problem.New("cannot change %s: %w", termsafe.Name(c.Path), err).Hint("%s", cmp.Or(problem.HintOf(err), "check that it and its folder can be written"))
	}
	return nil
}

func (c Change) writeOwn() error {
	if err := c.route.State.Create(); err != nil {
		return err
	}
	for path, content := range c.files {
		mode := fs.FileMode(0o600)
		if strings.HasPrefix(content, "#!") {
			mode = 0o700
		}
		if err := writeFile(path, []byte(content), mode); err != nil {
			return err
		}
	}
	return writeFile(c.receiptPath(), []byte(jsonedit.Encode(c.receipt, "", "")), 0o600)
}

func (c Change) removeOwn() error {
	for path := range c.files {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		// Rmdir leaves a link, and a folder that holds more.
		folder := filepath.Dir(path)
		for folder != filepath.Dir(c.named) && syscall.Rmdir(folder) == nil {
			folder = filepath.Dir(folder)
		}
	}
	return os.RemoveAll(c.own)
}

func (c Change) replace() error {
	if now, err := jsonedit.Read(c.Path); err != nil || !bytes.Equal(now, c.Before) {
		return cmp.Or(err, problem.New("another program has just written it").Hint("run this again"))
	}
	if info, err := os.Stat(c.Path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	if c.After == nil {
		return os.Remove(c.Path)
	}
	return jsonedit.Write(c.Path, c.After)
}
