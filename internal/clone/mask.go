package clone

import (
	"errors"
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/mask"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// With masking on, the clone takes a secret file's masked form for the host's
// version. It holds that itself and follows the host by copy, in an overlay too:
// a layer of fakes would miss a folder that a process already holds.

// likelySecretFiles are kept out of an overlay until they are masked, even if the host makes them later.
// In auto, that holds only for one that has had fakes, which an editor may be saving. So it does for that one's side files.
var likelySecretFiles = []string{".env", ".env.local", ".npmrc"}

// setMasks gives the areas the filters that the setup asks for.
func (c *Clone) setMasks() error {
	mode := mask.Off
	switch {
	case c.setup.Masking:
		mode = mask.Strict
	case c.setup.AutoMasking:
		mode = mask.Auto
	case !c.setup.HadFakes:
		return nil
	}
	vault, err := c.config.Vault()
	if err != nil {
		return err
	}
	for _, a := range c.inside() {
		finder, named := mask.NewGitFinder(a.path), []string(nil)
		if !a.git.IsGitDir {
			finder, named = mask.NewFinder(a.path, nil, c.setup.Hidden), c.setup.SecretFiles
		}
		if a.masks == nil {
			a.masks = mask.New(finder, a.host, vault, a.scratch)
		}
		a.masks.Set(mode, named)
	}
	return nil
}

// switchAutoMasking needs no process to end, since it hides no path and the view changes only through the mount.
func (c *Clone) switchAutoMasking(next setup) error {
	if next.AutoMasking == c.setup.AutoMasking && len(next.SecretFiles) == len(c.setup.SecretFiles) {
		return nil
	}
	previous := c.setup
	c.setup = next
	err := c.saveSetup()
	if err == nil {
		err = c.setMasks()
	}
	if err != nil {
		c.setup = previous
	}
	return err
}

// learnSecrets brings the masked files up to date with the host's news. Those that the
// clone holds in another form must now follow the host.
func (a *area) learnSecrets(project *area) {
	m := a.masks
	if m == nil {
		return
	}
	if a != project {
		m.Ignore(project.unignored)
	}
	if a.unhandled.Empty() && !m.NeedsUpdate() {
		return
	}
	a.exposed = true
	changed := m.Update(topsOf(a.unhandled))
	if a == project {
		a.unignored = m.Unignored()
		changed = m.Ignore(a.unignored) && m.Update(nil) || changed
	}
	if !changed {
		return
	}
	a.reshowDue = true
	for _, name := range m.Files() {
		a.written.Add(name) // A scan also has the indexes marked anew.
		e, own := a.ledger.Root.Find(name), a.own.Version(name)
		if own.Stamp.Type != nofollow.File || e.CloneChanged(own.Stamp) {
			continue
		}
		// A file that the host has changed follows in any case, and keeps its base until then.
		if host, shown := m.Masked(name); !e.HostChanged(host.Stamp) {
			same, _ := shown.Equal(own)
			e.Doubt = !same
		}
	}
}

// Remask makes the next Refresh mask every file anew, because the vault hides more, or less.
func (c *Clone) Remask() {
	for _, a := range c.inside() {
		a.masks.Outdate()
	}
}

// coverSecrets puts the masked files over the real ones that an overlay shows.
func (a *area) coverSecrets() error {
	m := a.masks
	if m == nil || !a.exposed {
		return nil
	}
	// First, since a folder that comes back may hold some.
	if err := a.shutOutUnsearched(); err != nil {
		return err
	}
	var writes []write
	for _, name := range slices.SortedFunc(slices.Values(m.Guarded()), relpath.Compare) {
		own, ownErr := a.own.Stat(name)
		shown, err := a.view.Stat(name)
		if err := errors.Join(ownErr, err); err != nil {
			return err
		}
		if host, masked := m.Masked(name); !own.Exists() && shown.Exists() {
			writes = append(writes, write{path: name, from: shown, to: host.Stamp, source: masked, unowned: true})
		}
	}
	err := a.rewrite(writes)
	for _, w := range writes {
		if own, _ := a.own.Stat(w.path); !w.done && !own.Exists() && err == nil {
			err = problem.New("cannot mask %s", a.shown(w.path)).Hint("try again")
		}
	}
	if m.IsOn() && !a.git.IsGitDir {
		err = errors.Join(err, a.shutOutLikelySecrets())
	}
	a.exposed = err != nil
	return err
}

// shutOutUnsearched keeps the folders that cannot be searched out of an overlay, for as long as that lasts.
func (a *area) shutOutUnsearched() (err error) {
	now := a.masks.Unsearched()
	if !a.layer.ShowsHost() || maps.Equal(now, a.unsearched) {
		return nil
	}
	for name := range a.unsearched {
		if !now[name] {
			err = errors.Join(err, a.layer.Include(name))
		}
	}
	for name := range now {
		if !a.layer.Excludes(name) {
			err = errors.Join(err, a.layer.Exclude(name))
		}
	}
	if err == nil {
		a.unsearched = now
	}
	return errors.Join(err, a.layer.Refresh())
}

func (a *area) shutOutLikelySecrets() error {
	var names []string
	for _, name := range likelySecretFiles {
		a.hadFakes[name] = a.hadFakes[name] || a.masks.Alters(name)
		if a.hadFakes[name] || a.masks.IsStrict() {
			names = append(names, name)
		}
		if a.hadFakes[name] {
			names = append(names, secrets.SideFiles(name)...)
		}
	}
	made := false
	for _, name := range names {
		if host, _ := a.host.Stat(name); !host.Exists() && !a.hidden[name] && a.layer.Delete(name) == nil {
			a.ledger.Root.Ensure(name).MarkSynced(stamp{}, stamp{})
			made, a.dirty = true, true
		}
	}
	if !made {
		return nil
	}
	return a.layer.Refresh()
}

// CheckMasks fails if masking is strict and a secret file could not be masked. Commands see such a file
// blank, and none should start.
func (c *Clone) CheckMasks() error {
	for _, a := range c.inside() {
		if err := a.masks.Check(a.layer.ShowsHost()); err != nil {
			return err
		}
	}
	return nil
}

// rememberSecretFiles stores the targets of links that the search has come upon.
func (c *Clone) rememberSecretFiles() error {
	if c.areas[0].masks == nil || len(c.areas[0].masks.Named()) == len(c.setup.SecretFiles) {
		return nil
	}
	c.setup.SecretFiles = c.areas[0].masks.Named()
	return c.saveSetup()
}

// warnOfSecretFiles tells of what will surprise someone who has just turned strict masking on.
func (c *Clone) warnOfSecretFiles() {
	files := relpath.SetOf(mask.Find(c.config.Project, c.setup.SecretFiles, c.setup.Hidden))
	if tracked := gitdir.Tracked(c.config.Git.GitDir, func(path []byte) bool { return files[string(path)] }); len(tracked) > 0 {
		c.notify("keep secrets out of git: `git rm --cached FILE`", "git tracks %s: commands can read what is committed",
			history.ListSome(slices.Sorted(maps.Keys(tracked))))
	}
	for _, name := range c.setup.SecretFiles {
		if host, _ := c.areas[0].host.Stat(name); !host.Exists() && !secrets.IsSecretFile(name) {
			c.notify("check the spelling; it is masked if it is made later", `"secrets" names %s, which does not exist`, name)
		}
	}
}

// Masking reports whether masking is strict. Once on, that stays on.
func (c *Clone) Masking() bool { return c.setup.Masking }

// Masks reports whether commands get fakes in either way.
func (c *Clone) Masks() bool { return c.setup.Masking || c.setup.AutoMasking }

// SecretFiles lists the files whose real content commands must not reach, relative to the project.
func (c *Clone) SecretFiles() []string { return c.areas[0].masks.Guarded() }

// unmasked returns what the host gets of a staged file. For a secret file or a git
// index that may be a scratch file, which the caller removes.
func (it *item) unmasked() (nofollow.Version, error) {
	if it.offer != nil {
		return it.offer.source, nil
	}
	content, differs, err := it.area.masks.Unmask(it.ownVersion())
	if err != nil {
		return nofollow.Version{}, err
	}
	if !differs {
		return it.unmarked()
	}
	like := it.own
	like.Size = int64(len(content))
	return it.area.scratch.Store(content, like)
}

// unmarked is the clone's version, with its fakes. A git index is as the host would get it, in a scratch file that the caller removes.
func (it *item) unmarked() (nofollow.Version, error) {
	if index := it.indexForHost(true); index != nil {
		return it.area.scratchIndex(index, it.own)
	}
	return it.ownVersion(), nil
}

// unmaskObstacle says why a staged secret file cannot get its real values back, or "".
func (it *item) unmaskObstacle() string {
	if it.offer == nil {
		if _, _, err := it.area.masks.Unmask(it.ownVersion()); err != nil {
			return err.Error()
		}
	}
	return ""
}

func (it *item) removesSecrets() bool {
	if it.offer != nil {
		return it.offer.losesSecrets
	}
	return it.area.masks.RemovesSecrets(it.ownVersion(), it.host)
}

func (it *item) spreadsSecrets() bool {
	a := it.area
	switch {
	case !a.masks.Covers(it.path):
		return false
	case it.offer != nil:
		return a.masks.Spreads(a.view, it.path, it.offer.text)
	case it.own.Type != nofollow.File:
		return false
	}
	content, err := it.ownVersion().Bytes(secrets.MaxFileSize)
	if err != nil {
		return it.own.Size <= secrets.MaxFileSize // It is being written, and may be readable by the time of the apply.
	}
	return a.masks.Spreads(a.view, it.path, content)
}
