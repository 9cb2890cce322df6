package hook

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Folders finds what an agent keeps on the host, and expects its commands to find.
// It never names the agent's own folder whole, which has its login and its conversations.
type Folders struct {
	agent, home, own string
	// temporary is Claude Code's folder in /tmp.
	temporary string
}

// FoldersOf reads where an agent keeps its files from its variables.
func FoldersOf(agent string, getenv func(string) string) Folders {
	own := filepath.Dir(settingsPath(agent, getenv))
	if PluginName(agent) != "" {
		own = filepath.Dir(own)
	}
	return Folders{
		agent: agent, home: getenv("HOME"), own: own,
		temporary: filepath.Join(cmp.Or(getenv("CLAUDE_CODE_TMPDIR"), getenv("TMPDIR"), "/tmp"), "claude-"+strconv.Itoa(os.Getuid())),
	}
}

// Skills returns the folders of the user's skills and plugins.
func (f Folders) Skills(project string) (shown []string) {
	skills := []string{filepath.Join(f.own, "skills"), filepath.Join(f.home, ".agents", "skills")}
	for _, extension := range entriesOf(filepath.Join(f.own, "extensions")) {
		// An extension's keys lie beside its skills.
		skills = append(skills, filepath.Join(f.own, "extensions", extension.Name(), "skills"))
	}
	folders := append(slices.Clone(skills), filepath.Join(f.own, "plugins", "cache"), filepath.Join(f.own, "plugins", "marketplaces"))
	for _, folder := range skills {
		for _, skill := range entriesOf(folder) {
			if skill.Type()&os.ModeSymlink == 0 {
				continue
			}
			if _, err := os.Stat(filepath.Join(folder, skill.Name(), "SKILL.md")); err == nil {
				folders = append(folders, filepath.Join(folder, skill.Name()))
			}
		}
	}
	return slices.DeleteFunc(folders, func(folder string) bool { return !f.mayShow(project, folder) })
}

func entriesOf(folder string) []os.DirEntry {
	entries, _ := os.ReadDir(folder)
	return entries
}

// mayShow refuses a folder that a command could redirect, or that leads to much more than its name says.
func (f Folders) mayShow(project, folder string) bool {
	if !filepath.IsAbs(folder) || !isFolder(folder) {
		return false
	}
	target, err := hostpath.Follow(folder, func(name string) (string, error) {
		if relpath.Holds(project, name) {
			return "", errors.New("it leads through the project")
		}
		text, _ := os.Readlink(name)
		return text, nil
	})
	return err == nil && !slices.ContainsFunc([]string{project, f.home, f.own}, func(wide string) bool { return relpath.Holds(target, hostpath.Real(wide)) })
}

// Outputs returns the folders of saved tool results and of background tasks' output that a command names.
// Each conversation has its own, so showing them always would part it from the processes of earlier ones.
func (f Folders) Outputs(project, command string) []string {
	switch f.agent {
	case Claude:
		return append(named(command, f.temporary, "*/*/tasks"), named(command, filepath.Join(f.own, "projects"), "*/*/tool-results")...)
	case Gemini:
		// Unlike a conversation's id, the name of another project's folder can be guessed.
		return slices.DeleteFunc(named(command, filepath.Join(f.own, "tmp"), "*/tool-outputs"), func(folder string) bool {
			root, err := os.ReadFile(filepath.Join(folder, "..", ".project_root"))
			return err != nil || !relpath.Holds(project, hostpath.Real(strings.TrimSpace(string(root))))
		})
	}
	return nil
}

// Scratch returns the agent's folder for scratch files if a command or a path names it, or "".
func (f Folders) Scratch(text string) string {
	var found []string
	switch f.agent {
	case Claude:
		found = named(text, f.temporary, "*/*/scratchpad")
	case Gemini:
		// It runs what lies in bin.
		found = slices.DeleteFunc(named(text, filepath.Join(f.own, "tmp"), "*"), func(folder string) bool { return filepath.Base(folder) == "bin" })
	}
	return cmp.Or(found...)
}

// named returns the real folders below root that match a pattern, and that a text names.
// Only root's last name has to stand there, since the text may spell the home in many ways.
func named(text, root, pattern string) (folders []string) {
	start := "/" + filepath.Base(root) + "/"
	if !strings.Contains(text, start) || !strings.Contains(text, pattern[strings.LastIndex(pattern, "*")+1:]) {
		return nil
	}
	for _, match := range regexp.MustCompile(regexp.QuoteMeta(start)+"("+strings.ReplaceAll(pattern, "*", `[\w-]+`)+")").FindAllStringSubmatch(text, -1) {
		folder := filepath.Join(root, match[1])
		if isFolder(folder) && hostpath.Real(folder) == filepath.Join(hostpath.Real(root), match[1]) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// MayBeScratch reports a file that commands may have a version of their own of.
func (f Folders) MayBeScratch(path string) bool {
	return relpath.Holds("/tmp", path) || relpath.Holds("/var/tmp", path) || f.Scratch(path) != ""
}
