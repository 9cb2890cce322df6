package clone

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/gitmerge"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// ownGitFolder returns the project's git folder, and where that has the project's checkout.
func (c *Clone) ownGitFolder() (a *area, folder, gitDir string, err error) {
	git := c.config.Git
	for _, a := range c.inside() {
		if folder, inside := relpath.Within(a.path, git.CommonDir); git.CommonDir != "" && inside {
			gitDir, _ := relpath.Within(git.CommonDir, git.GitDir)
			return a, folder, gitDir, nil
		}
	}
	return nil, "", "", problem.New("--as-branch needs a git repository, and %s is the top of none", c.config.Project).Hint("apply without it")
}

// partAsBranch is part for --as-branch. It commits the picked working files first.
func (c *Clone) partAsBranch(picked picker, options ApplyOptions, p *parting) error {
	a, folder, gitDir, err := c.ownGitFolder()
	if err != nil {
		return err
	}
	// An overlay takes in the whole folder once it holds a part.
	if err := a.layer.CopyUp(path.Join(folder, "HEAD")); layer.IgnoreOutOfReach(err) != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	items, err := c.syncAll()
	if err != nil {
		return err
	}
	members := a.membersOf(items, folder)
	if len(members) == 0 {
		return problem.New("--as-branch cannot reach the git folder %s", a.shown(folder)).Hint("apply without it")
	}
	if obstacle := c.unfitGit(members, options); obstacle.Reason != 0 {
		p.left = append(p.left, Left{a.shown(folder), obstacle.Reason, obstacle.Detail})
		return nil
	}
	branch := &gitmerge.Branch{Name: options.AsBranch, GitDir: gitDir, Message: "Uncommitted work of the parcai session " + c.config.Session}
	committed, err := c.chooseFiles(items, picked, options, branch, p)
	if err != nil || len(committed) == 0 && a.gits.staged[folder] == nil {
		return err
	}
	k, err := c.compareGit(members, question{asBranch: branch})
	if err != nil {
		return err
	}
	defer k.close()
	return c.leaveCheckouts(k, items, committed, p)
}

// chooseFiles gives a branch the uncommitted work, and returns the paths that it has taken.
func (c *Clone) chooseFiles(items []*item, picked picker, options ApplyOptions, branch *gitmerge.Branch, p *parting) (relpath.Set, error) {
	a, folder, _, _ := c.ownGitFolder()
	k, err := c.compareGit(a.membersOf(items, folder), question{refsOnly: true})
	if err != nil {
		return nil, err
	}
	defer k.close()
	trees := k.trees()
	at := slices.IndexFunc(trees, func(t gitTree) bool { return t.GitDir == branch.GitDir })
	if at < 0 {
		return nil, problem.New("the sandbox's git folder no longer has the project's checkout").Hint("apply without --as-branch")
	}
	t, project := trees[at], c.areas[0]
	names, err := t.between(t.Base, t.Clone)
	if err != nil {
		return nil, err
	}
	candidates := filter(items, func(it *item) bool { return it.area == project && it.staged() && it.gitFolder == "" })
	// What was committed, and then put back as the host has it, is not staged.
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return project.isStaged(name) || project.isConcealed(name) }) {
		candidates = append(candidates, &item{area: project, path: name, own: project.view.Version(name).Stamp, entry: &track.Entry{}, heldKnown: true})
	}
	return c.takeFiles(t, filter(candidates, func(it *item) bool { return picked.has(it) && !project.liesInRepository(it.path) }), options, branch, p)
}

func (c *Clone) takeFiles(t gitTree, candidates []*item, options ApplyOptions, branch *gitmerge.Branch, p *parting) (relpath.Set, error) {
	treatments, err := c.treatmentsOf(t, candidates)
	if err != nil {
		return nil, err
	}
	open, taken := t.project.openFiles(), relpath.Set{}
	for _, it := range candidates {
		e, err := t.committed(t.Clone, it.path)
		if err != nil {
			return nil, err
		}
		file, treatment := t.project.view.Version(it.path), treatments[it.path]
		if e.Mode == 0 && t.indexed(it.path).Mode == 0 && treatment.Ignored || e.IsSubmodule() || t.has(it.path, file, e) {
			continue
		}
		if obstacle := it.unfitForCommit(options, open, treatment); obstacle.Reason != 0 {
			p.left = append(p.left, Left{it.line(), obstacle.Reason, obstacle.Detail})
			continue
		}
		taken[it.path] = true
		branch.Files = append(branch.Files, gitmerge.File{Path: it.path, Mode: gitMode(file.Stamp), Size: file.Stamp.Size, Open: file.Open})
	}
	return taken, nil
}

// treatmentsOf goes by the host's rules as well as the view's, so that a command's edit of them lets nothing in.
func (c *Clone) treatmentsOf(t gitTree, items []*item) (map[string]gitmerge.Treatment, error) {
	names := make([]string, len(items))
	for i, it := range items {
		names[i] = it.path
	}
	found := map[string]gitmerge.Treatment{}
	for _, sides := range [][2]*nofollow.Dir{{t.project.view, t.area.view}, {t.project.host, t.area.host}} {
		outer := func(key, name string) []byte {
			return slices.Concat(c.usersGitFile(key), []byte("\n"), sides[1].ReadSmall(path.Join(t.folder, "info", name)))
		}
		rules := gitmerge.Rules{Read: sides[0].ReadSmall, Excludes: outer("core.excludesfile", "exclude"), Attributes: outer("core.attributesfile", "attributes")}
		treatments, err := t.Treatments(t.GitDir, rules, names)
		if err != nil {
			return nil, err
		}
		for name, one := range treatments {
			other := found[name]
			found[name] = gitmerge.Treatment{Ignored: one.Ignored || other.Ignored, Filtered: one.Filtered || other.Filtered, Text: one.Text || other.Text}
		}
	}
	return found, nil
}

// usersGitFile returns the private home's copy of a file that one of the user's git settings names.
func (c *Clone) usersGitFile(key string) (content []byte) {
	home, err := nofollow.Open(c.config.Home)
	if err != nil {
		return nil
	}
	defer home.Close()
	settings, _ := gitfile.ParseConfig(home.ReadSmall(".gitconfig"))
	for _, s := range settings {
		if name, inside := relpath.Within(c.config.Home, strings.Replace(s.Value, "~", c.config.Home, 1)); s.Name() == key && inside {
			content = home.ReadSmall(name)
		}
	}
	return content
}

// liesInRepository reports a path in a submodule, or in another repository in the project.
func (a *area) liesInRepository(name string) bool {
	for folder := range relpath.Above(name) {
		if dotGit := path.Join(folder, gitdir.Name); folder != "." && (a.view.Version(dotGit).Stamp.Exists() || a.host.Version(dotGit).Stamp.Exists()) {
			return true
		}
	}
	return false
}

// unfitForCommit says why a working file cannot go on a branch.
func (it *item) unfitForCommit(options ApplyOptions, open map[string]bool, treatment gitmerge.Treatment) Left {
	masks := it.area.masks
	switch {
	case it.denied:
		return Left{Reason: Denied, Detail: deniedDetail}
	case masks.Guards(it.path) || it.holdsFake():
		return Left{Reason: Denied, Detail: "has masked secrets, which are never committed; apply it without --as-branch"}
	case it.isConverted(treatment):
		return Left{Reason: Denied, Detail: "git has to filter or convert it; commit it in the sandbox"}
	case !options.IncludeHeld && it.heldReason() != "":
		return Left{Reason: Held, Detail: it.heldReason()}
	case it.state == track.Conflict && !it.entry.Pinned && options.Prefer != CloneSide:
		return Left{Reason: Conflict, Detail: "changed on the host too"}
	case open[it.path] || it.database != "" && it.area.view.Version(it.database+sqlitefile.WAL).Stamp.Exists():
		return Left{Reason: Busy, Detail: "still being written"}
	}
	return Left{}
}

// holdsFake takes a file that cannot be read for one that does, and with strict masking a huge one too.
func (it *item) holdsFake() bool {
	const largest = 1 << 30
	if it.area.masks == nil || !it.own.HasContent() || it.own.Size > largest && !it.area.masks.IsStrict() {
		return false
	}
	content, err := it.area.view.Version(it.path).Bytes(largest)
	return err != nil || it.area.masks.HoldsFake(content)
}

// isConverted reports a file that git would not commit as it is.
func (it *item) isConverted(treatment gitmerge.Treatment) bool {
	if it.own.Type != nofollow.File || !treatment.Filtered && !treatment.Text {
		return false
	}
	content, _ := it.area.view.Version(it.path).Bytes(merge.MaxSize)
	return treatment.Filtered || merge.IsText(content) && bytes.Contains(content, []byte("\r\n"))
}
