package plan

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

const maxGitConfigFiles = 64

// ordinarySections are all that is copied from a file that the project chose, which
// could otherwise be any tool's.
var ordinarySections = []string{
	"add", "advice", "alias", "am", "apply", "author", "blame", "branch", "checkout", "clean", "clone", "color", "column", "commit",
	"committer", "core", "delta", "diff", "difftool", "feature", "fetch", "filter", "format", "gc", "grep", "help", "i18n", "index",
	"init", "interactive", "log", "merge", "mergetool", "pack", "pager", "pretty", "protocol", "pull", "push", "rebase", "rerere",
	"revert", "safe", "sequence", "stash", "status", "submodule", "tag", "url", "user", "versionsort", "worktree",
}

// gitFiles are the settings that name a file, which is copied along.
var gitFiles = []struct{ section, key, byDefault, copy string }{
	{"core", "excludesfile", "ignore", "gitignore"},
	{"core", "attributesfile", "attributes", "gitattributes"},
	{"commit", "template", "", "gitmessage"},
	{"blame", "ignorerevsfile", "", "gitignorerevs"},
	{"diff", "orderfile", "", "gitorder"},
	{"mailmap", "file", "", "gitmailmap"},
}

// gitReader copies the user's git settings.
type gitReader struct {
	*settingsReader
	// homeInside is how a copy names the private home.
	homeInside string
	// reading are the files whose includes are being followed.
	reading   []string
	filesRead int
}

func (r *settingsReader) copyGit() {
	g := gitReader{settingsReader: r, homeInside: "~"}
	if r.in.Capabilities.OwnPaths {
		g.homeInside, _ = r.host.resolve(r.in.privateHome())
	}
	xdg := r.in.gitFolderOfUser()
	var global []gitfile.Setting
	for _, file := range gitFiles {
		if file.byDefault == "" {
			continue
		}
		if path := g.copyAlong(xdg+"/"+file.byDefault, file.copy); path != "" {
			global = append(global, gitfile.Setting{Section: file.section, Key: file.key, Value: path})
		}
	}
	if only := r.in.Getenv("GIT_CONFIG_GLOBAL"); only != "" {
		global = append(global, g.include(only, false)...)
	} else {
		global = slices.Concat(global, g.include(xdg+"/config", false), g.include(r.in.Home+"/.gitconfig", false))
	}
	// Git would go on with its upkeep after the command has ended, and apply would find its folder busy.
	for _, section := range []string{"maintenance", "gc"} {
		global = append(global, gitfile.Setting{Section: section, Key: "autodetach", Value: "false"})
	}
	r.files[".gitconfig"] = gitfile.FormatConfig(global)
	if system := g.include(r.in.Getenv("GIT_CONFIG_SYSTEM"), false); len(system) > 0 {
		const name = ownFolder + "/gitconfig-system"
		r.files[name] = gitfile.FormatConfig(system)
		r.pointers = append(r.pointers, pointer{variables: []string{"GIT_CONFIG_SYSTEM"}, copy: name})
	}
}

func (in Input) gitFolderOfUser() string {
	if xdg := in.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(xdg) {
		return xdg + "/git"
	}
	return in.Home + "/.config/git"
}

// include returns a file's settings for the copy. A command may have written a file in
// the project, so neither that nor what it includes picks what else is copied or shown.
func (r *gitReader) include(name string, byProject bool) (kept []gitfile.Setting) {
	data, path := r.read(name)
	if data == nil || slices.Contains(r.reading, path) {
		return nil
	}
	r.filesRead++
	all, err := gitfile.ParseConfig(data)
	if r.filesRead > maxGitConfigFiles {
		err = errors.New("git's settings include too many files")
	}
	if err != nil {
		r.leaveOut(name, err)
		return nil
	}
	r.reading = append(r.reading, path)
	defer func() { r.reading = r.reading[:len(r.reading)-1] }()
	byProject = byProject || within(path, r.in.Project)
	for _, s := range all {
		switch {
		case s.IsInclude():
			kept = append(kept, r.follow(s, name, path, byProject)...)
		case byProject && !slices.Contains(ordinarySections, s.Section):
		default:
			kept = append(kept, r.setting(s, byProject)...)
		}
	}
	return kept
}

// follow puts an included file's settings in its place, or under a condition in a copy of their own.
func (r *gitReader) follow(s gitfile.Setting, name, path string, byProject bool) []gitfile.Setting {
	target := r.in.expand(s.Value)
	if !filepath.IsAbs(target) {
		folder, _ := filepath.Split(name)
		target = folder + target
	}
	included := r.include(target, byProject)
	if s.Section == "include" || len(included) == 0 {
		return included
	}
	s.Subsection = r.condition(s.Subsection, path)
	if s.Subsection == "" {
		return included
	}
	s.Value = r.add("gitinclude", gitfile.FormatConfig(included))
	return []gitfile.Setting{s}
}

func (r *gitReader) setting(s gitfile.Setting, byProject bool) []gitfile.Setting {
	path := r.in.expand(s.Value)
	if filepath.IsAbs(path) {
		for _, file := range gitFiles {
			if s.Section != file.section || s.Key != file.key {
				continue
			}
			if byProject {
				r.needs = append(r.needs, need{path, "git goes without its " + s.Name()})
			} else {
				s.Value = cmp.Or(r.copyAlong(path, file.copy), s.Value)
			}
			return []gitfile.Setting{s}
		}
		if folder := hooksNamedBy(s, path); folder != "" {
			r.needs = append(r.needs, need{folder, hooksSkipped})
			if !byProject {
				r.hooks = append(r.hooks, folder)
			}
			return []gitfile.Setting{s}
		}
	}
	if s, kept := r.cleaner.Git(s); kept {
		return []gitfile.Setting{s}
	}
	return nil
}

// copyAlong returns how git finds the copy of a file, or "" if there is none.
func (r *gitReader) copyAlong(name, to string) string {
	if content, _ := r.read(name); content != nil {
		return r.add(to, content)
	}
	return ""
}

func (r *gitReader) add(name string, content []byte) string {
	name = ownFolder + "/" + name
	free := name
	for i := 2; r.files[free] != nil; i++ {
		free = name + "-" + strconv.Itoa(i)
	}
	r.files[free] = content
	return r.homeInside + "/" + free
}

const hooksSkipped = "git skips the hooks there"

func hooksNamedBy(s gitfile.Setting, path string) string {
	switch s.Name() {
	case "core.hookspath":
		return filepath.Clean(path)
	case "init.templatedir":
		return filepath.Join(path, "hooks")
	}
	return ""
}

// addHooks shows a folder of git's hooks, and the programs that its links lead to.
func (b *builder) addHooks(folder string) {
	path, _ := b.host.resolve(folder)
	own, _ := b.host.resolve(b.in.gitFolderOfUser())
	// Git's own folder can hold credentials. Of that, as of a shared one, only the programs show.
	whole := path != own && b.addTool(ReadOnly, folder, RoleSettings)
	for _, entry := range b.host.list(path) {
		_, f := b.host.resolveIn(path, entry.Name())
		isLink := b.host.lstat(filepath.Join(path, entry.Name())).isLink()
		if f.mode.IsRegular() && f.mode&0o111 != 0 && (isLink || !whole) && !strings.HasPrefix(entry.Name(), ".") {
			b.addTool(ReadOnly, filepath.Join(folder, entry.Name()), RoleSettings)
		}
	}
}
