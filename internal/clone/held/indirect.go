package held

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Indirect is the ordinary-looking paths of a project that the host runs because
// something held names them. It is not safe for concurrent use.
type Indirect struct {
	project string
	// reasons is by paths relative to the project.
	reasons map[string]string
	// entered has the folders that were looked at, and whether the host has each.
	entered map[string]bool
	// ofUser is the relative hook folders in the settings that hold for every repository.
	ofUser []string
}

// FindIndirect follows the links among the held files at the top of the project
// and among git's hooks, and git's hooksPath and includes. project is a real path.
func FindIndirect(project string, git gitfile.Layout) *Indirect {
	x := &Indirect{project: project, reasons: map[string]string{}, entered: map[string]bool{}}
	for _, path := range find(project, topPatterns()) {
		x.add(path, "the target of a link that the host runs or loads")
	}
	for _, config := range userConfigs() {
		for _, folder := range x.readConfig(config, 0) {
			x.addHooks(from(project, folder))
			if !filepath.IsAbs(folder) {
				x.ofUser = append(x.ofUser, folder)
			}
		}
	}
	x.addCheckout(project, git)
	return x
}

// userConfigs lists the files from which git may take settings for every repository.
func userConfigs() []string {
	home, _ := os.UserHomeDir()
	return slices.DeleteFunc([]string{
		"/etc/gitconfig", os.Getenv("GIT_CONFIG_SYSTEM"), os.Getenv("GIT_CONFIG_GLOBAL"),
		filepath.Join(home, ".gitconfig"), filepath.Join(home, ".config/git/config"), filepath.Join(os.Getenv("XDG_CONFIG_HOME"), "git/config"),
	}, func(path string) bool { return !filepath.IsAbs(path) })
}

func (x *Indirect) add(path, reason string) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	inside, ok := relpath.Within(x.project, relpath.OnDisk(filepath.Clean(path)))
	if ok && inside != "." && Reason(Change{Path: inside}) == "" && !slices.Contains(strings.Split(inside, "/"), ".git") {
		x.reasons[inside] = reason
	}
}

func (x *Indirect) addHooks(folder string) {
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	for _, name := range hookNames {
		x.add(filepath.Join(folder, name), "a git hook")
	}
}

func (x *Indirect) addCheckout(top string, git gitfile.Layout) {
	if git.CommonDir == "" {
		return
	}
	x.addHooks(filepath.Join(git.CommonDir, "hooks"))
	for _, config := range []string{filepath.Join(git.CommonDir, "config"), filepath.Join(git.GitDir, "config.worktree")} {
		for _, folder := range x.readConfig(config, 0) {
			x.addHooks(from(top, folder))
		}
	}
}

// readConfig adds the files that one includes, under whatever condition, and returns the hook folders in them all.
func (x *Indirect) readConfig(config string, depth int) (hookFolders []string) {
	const deepest = 3
	for _, s := range gitfile.ReadConfig(config) {
		value := s.Value
		if rest, ok := strings.CutPrefix(value, "~/"); ok {
			home, _ := os.UserHomeDir()
			value = filepath.Join(home, rest)
		}
		switch {
		case s.Name() == "core.hookspath":
			hookFolders = append(hookFolders, value)
		case isInclude(s):
			included := from(filepath.Dir(config), value)
			x.add(included, "included in git's settings")
			if depth < deepest {
				hookFolders = append(hookFolders, x.readConfig(included, depth+1)...)
			}
		}
	}
	return hookFolders
}

// enter takes in the checkouts at and above a folder, such as submodules, and reports whether the host has it.
func (x *Indirect) enter(folder string) bool {
	if exists, known := x.entered[folder]; known || folder == "." {
		return exists || folder == "."
	}
	top := filepath.Join(x.project, folder)
	x.entered[folder] = false
	if x.enter(filepath.Dir(folder)) {
		info, err := os.Lstat(top)
		x.entered[folder] = err == nil && info.IsDir()
	}
	if x.entered[folder] {
		git, _ := gitfile.Locate(top)
		x.addCheckout(top, git)
	}
	return x.entered[folder]
}

// isUsersHook reports a hook of any repository that is or may come to be in the project.
func (x *Indirect) isUsersHook(c Change) bool {
	return slices.ContainsFunc(x.ofUser, func(folder string) bool {
		name, hooks := "/"+fold(c.Path), filepath.Join("/", fold(folder))
		return c.Link && strings.HasSuffix(name, hooks) ||
			strings.HasSuffix(filepath.Dir(name), hooks) && slices.Contains(hookNames, filepath.Base(name))
	})
}

var hookNames = strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
	commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update
	reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman post-index-change`)

func from(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// Reason says why the change is held, or returns "".
func (x *Indirect) Reason(c Change) string {
	if c.Deleted || c.Folder {
		return ""
	}
	if x.isUsersHook(c) {
		return "a git hook"
	}
	x.enter(filepath.Dir(c.Path))
	for path, reason := range x.reasons {
		if relpath.MayHold(path, c.Path) || c.Link && relpath.MayHold(c.Path, path) {
			return reason
		}
	}
	return ""
}
