package clone

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// filesOf returns the real path of a checkout's files, or "" if it has none. gitDir is relative to the git folder.
func (a *area) filesOf(gitFolder, gitDir string) string {
	record := path.Join(gitFolder, gitDir)
	full := path.Join(a.path, record)
	switch {
	case full == a.config.Git.GitDir:
		return a.config.Project
	case gitDir == "." && !a.git.IsGitDir:
		return path.Dir(full)
	}
	for _, side := range []*nofollow.Dir{a.host, a.view} {
		if dotGit := a.recordedWorktree(side, record); dotGit != "" {
			return path.Dir(dotGit)
		}
		settings, _ := gitfile.ParseConfig(side.ReadSmall(path.Join(record, "config")))
		if i := slices.IndexFunc(settings, func(s gitfile.Setting) bool { return s.Name() == "core.worktree" }); i >= 0 {
			return gitdir.Resolve(full, settings[i].Value)
		}
	}
	if gitDir == "." {
		return path.Dir(full)
	}
	return ""
}

// isOutside reports a checkout of the host's whose files the clone does not hold.
func (a *area) isOutside(gitFolder, gitDir string) bool {
	top := a.filesOf(gitFolder, gitDir)
	if top == "" || relpath.Holds(a.config.Project, top) {
		return false
	}
	// One whose files are gone holds no branch.
	_, err := os.Lstat(top)
	return !nofollow.IsGone(err) && a.host.Version(path.Join(gitFolder, gitDir, "HEAD")).Stamp.Exists()
}

func (it *item) isHeadOutside() bool {
	if path.Base(it.path) != "HEAD" || it.area.git.InGitDir(it.path) != "HEAD" {
		return false
	}
	gitDir, _ := relpath.Within(it.gitFolder, path.Dir(it.path))
	return it.area.isOutside(it.gitFolder, gitDir)
}

func (k *comparison) isOutside(gitDir string) bool { return k.area.isOutside(k.folder, gitDir) }

// gitTree is a checkout whose files lie in the project.
type gitTree struct {
	gitmerge.Checkout
	*comparison
	// top is relative to the project.
	top string
}

func (k *comparison) trees() (trees []gitTree) {
	for _, checkout := range k.Checkouts {
		folder := k.area.filesOf(k.folder, checkout.GitDir)
		if top, inside := relpath.Within(k.project.path, folder); folder != "" && inside {
			trees = append(trees, gitTree{checkout, k, top})
		}
	}
	return trees
}

func (t gitTree) isApart() bool { return t.Apart != "" }

// between lists the project's paths that differ between two commits.
func (t gitTree) between(from, to gitmerge.Head) ([]string, error) {
	names, err := t.Paths(t.GitDir, from.Commit, to.Commit)
	for i, name := range names {
		names[i] = relpath.Join(t.top, name)
	}
	return names, err
}

// committed returns what a commit has at a path of the project.
func (t gitTree) committed(head gitmerge.Head, name string) (gitfile.Entry, error) {
	inside, _ := relpath.Within(t.top, name)
	return t.Entry(t.GitDir, head.Commit, inside)
}

// indexed returns what the clone's index has at a path of the project.
func (t gitTree) indexed(name string) gitfile.Entry {
	if t.indexes[t.GitDir] == nil {
		t.indexes[t.GitDir] = gitdir.HostIndex(t.area.own.Version(path.Join(t.folder, t.GitDir, "index")), t.area.host)
	}
	inside, _ := relpath.Within(t.top, name)
	return *cmp.Or(t.indexes[t.GitDir].Find(inside), &gitfile.Entry{})
}

// file makes a scratch file of an entry, which may be absent. It fails with errNoFile for a submodule, or what a partial clone lacks.
func (t gitTree) file(e gitfile.Entry) (nofollow.Version, error) {
	if e.Mode == 0 {
		return nofollow.Version{}, nil
	}
	content, err := t.Blob(t.GitDir, e.ID)
	if !e.IsFile() || errors.Is(err, gitfile.ErrNoObject) || errors.Is(err, gitfile.ErrTooLarge) {
		return nofollow.Version{}, errNoFile
	} else if err != nil {
		return nofollow.Version{}, err
	}
	content = t.project.masks.Conceal(content)
	if e.Mode == gitmerge.ModeLink {
		name := rand.Text()
		err := t.dir.MakeLink(name, string(content))
		return t.dir.Version(name), err
	}
	return t.store(content, e.Mode&0o755)
}

var errNoFile = errors.New("git has no content for it")

func (k *comparison) store(content []byte, mode uint32) (nofollow.Version, error) {
	return k.dir.Store(content, stamp{Mode: mode, Size: int64(len(content)), ModTime: nofollow.StampClock()})
}

// has reports whether git would take a working file of the clone's for an entry.
func (t gitTree) has(name string, file nofollow.Version, e gitfile.Entry) bool {
	if e.Mode == 0 || !file.Stamp.HasContent() {
		return e.Mode == 0 && !file.Stamp.HasContent()
	}
	if gitMode(file.Stamp) != e.Mode {
		return false
	}
	// The index vouches for a file that git has converted on the way.
	indexed, written := t.indexed(name), t.area.own.Version(path.Join(t.folder, t.GitDir, "index")).Stamp.ModTime
	if indexed.ID == e.ID && indexed.Stat.ModTime == gitfile.TimeOf(file.Stamp.ModTime) && indexed.Stat.Size == uint32(file.Stamp.Size) && file.Stamp.ModTime < written {
		return true
	}
	content, err := file.Open()
	if err != nil {
		return false
	}
	defer content.Close()
	same, _ := gitfile.IndexEntry{ID: []byte(e.ID)}.Holds(content, file.Stamp.Size)
	return same
}

func gitMode(file stamp) uint32 { return patchVersion(file, nil).Mode }
