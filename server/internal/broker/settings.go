package broker

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/wholefile"
)

// Files remembers git's config files for as long as they stay the same. The zero value is ready.
type Files struct{ known sync.Map }

type parsedFile struct {
	info     fs.FileInfo
	settings gitfile.Settings
}

func (f *Files) read(path string) gitfile.Settings {
	// A file can change again within one tick of the clock that stamps it.
	const settled = 2 * time.Second
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	known, _ := f.known.Load(path)
	if old, ok := known.(parsedFile); ok && os.SameFile(old.info, info) && old.info.Size() == info.Size() && old.info.ModTime().Equal(info.ModTime()) {
		return old.settings
	}
	settings := gitfile.ReadConfig(path)
	if time.Since(info.ModTime()) > settled {
		f.known.Store(path, parsedFile{info, settings})
	}
	return settings
}

// Load reads the project's settings. It runs no program.
func (h *Host) Load(files *Files) {
	h.files = files
	h.Settings = h.SettingsOf(h.Git)
}

// SettingsOf returns what git on the host would go by in one of the project's repositories,
// or outside any. It passes over every file that a command can write unasked.
func (h *Host) SettingsOf(repository gitfile.Layout) gitfile.Settings {
	settings, _ := h.AllSettingsOf(repository)
	return settings
}

// UsersSettings are the project's, without the repository's own files.
func (h *Host) UsersSettings() gitfile.Settings {
	wary := *h
	wary.Granted = h.writablePlaces()
	return wary.SettingsOf(h.Git)
}

// AllSettingsOf is SettingsOf, and also names the files that it passed over.
func (h *Host) AllSettingsOf(repository gitfile.Layout) (settings gitfile.Settings, passedOver []string) {
	r := settingsReader{Host: h, repository: repository}
	settings = r.all()
	if r.asksForRemotes {
		for _, s := range settings {
			if s.Section == "remote" && s.Key == "url" {
				r.remotes = append(r.remotes, s.Value)
			}
		}
		settings = r.all()
	}
	return settings, r.passedOver
}

// Modules returns the settings in the .gitmodules of a work tree, which a command may have written.
func (h *Host) Modules(workTree string) gitfile.Settings {
	return h.files.read(filepath.Join(workTree, ".gitmodules"))
}

type settingsReader struct {
	*Host
	repository     gitfile.Layout
	remotes        []string
	asksForRemotes bool
	passedOver     []string
}

func (r *settingsReader) all() (settings gitfile.Settings) {
	for _, path := range r.userFiles() {
		settings = append(settings, r.userFile(path, 0)...)
	}
	if r.repository.GitDir != "" {
		// An apply holds these two for any change that is not harmless.
		for _, path := range []string{filepath.Join(r.repository.CommonDir, "config"), filepath.Join(r.repository.GitDir, "config.worktree")} {
			if own := r.files.read(path); own != nil && (len(r.Granted) == 0 || !leadsThrough(path, r.Granted)) {
				settings = append(settings, r.withIncludes(own, path, 0)...)
			}
		}
	}
	count, _ := strconv.Atoi(r.Getenv("GIT_CONFIG_COUNT"))
	for i := range min(count, len(r.Environ)) {
		number := strconv.Itoa(i)
		settings = append(settings, gitfile.SettingNamed(r.Getenv("GIT_CONFIG_KEY_"+number), r.Getenv("GIT_CONFIG_VALUE_"+number)))
	}
	return settings
}

func (r *settingsReader) userFiles() (paths []string) {
	switch system := r.Getenv("GIT_CONFIG_SYSTEM"); {
	case gitfile.IsTrue(r.Getenv("GIT_CONFIG_NOSYSTEM")):
	case system != "":
		paths = []string{system}
	case runtime.GOOS == "darwin":
		paths = []string{"/Library/Developer/CommandLineTools/usr/share/git-core/gitconfig", "/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig"}
	default:
		paths = []string{"/etc/gitconfig"}
	}
	if only := r.Getenv("GIT_CONFIG_GLOBAL"); only != "" {
		return append(paths, only)
	}
	return append(paths, cmp.Or(r.Getenv("XDG_CONFIG_HOME"), r.Home+"/.config")+"/git/config", r.Home+"/.gitconfig")
}

func (r *settingsReader) userFile(path string, depth int) gitfile.Settings {
	const gitsDeepestInclude = 10
	settings := r.files.read(path)
	if settings == nil || depth > gitsDeepestInclude {
		return nil
	}
	if r.Writable(path) {
		r.passedOver = append(r.passedOver, path)
		return nil
	}
	return r.withIncludes(settings, path, depth)
}

func (r *settingsReader) withIncludes(settings gitfile.Settings, path string, depth int) (all gitfile.Settings) {
	for _, s := range settings {
		if !s.IsInclude() {
			all = append(all, s)
			continue
		}
		if s.Section == "includeif" && !r.holds(s.Subsection, path) {
			continue
		}
		target := r.Expand(s.Value)
		if !filepath.IsAbs(target) {
			folder, _ := filepath.Split(path)
			target = folder + target
		}
		all = append(all, r.userFile(target, depth+1)...)
	}
	return all
}

// holds judges the condition of an includeIf.
func (r *settingsReader) holds(condition, configPath string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	switch kind {
	case "gitdir", "gitdir/i":
		home, _ := filepath.EvalSymlinks(r.Home)
		return r.repository.GitDir != "" && gitfile.MatchGitDir(kind, gitfile.GitDirPattern(pattern, home, configPath), r.repository.GitDir)
	case "onbranch":
		const maxHead = 8192
		head, _ := wholefile.Read(filepath.Join(r.repository.GitDir, "HEAD"), maxHead)
		if strings.HasSuffix(pattern, "/") {
			pattern += "**"
		}
		return r.repository.GitDir != "" && gitfile.MatchGlob("refs/heads/"+pattern, gitfile.HeadRef(head))
	case "hasconfig":
		pattern, ofRemotes := strings.CutPrefix(pattern, "remote.*.url:")
		r.asksForRemotes = true
		return ofRemotes && slices.ContainsFunc(r.remotes, func(url string) bool { return gitfile.MatchGlob(pattern, url) })
	}
	return false
}
