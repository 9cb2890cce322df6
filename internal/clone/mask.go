package clone

import (
	"bytes"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// With masking on, the clone takes a secret file's masked form for the host's
// version. It holds that itself and follows the host by copy, in an overlay too:
// a layer of fakes would miss a folder that a process already holds.

// likelySecretFiles are kept out of an overlay until they are masked, even if the host makes them later.
var likelySecretFiles = []string{".env", ".env.local", ".npmrc"}

// masks is an area's secret files. A nil one masks nothing.
type masks struct {
	secretFinder
	vault *secrets.Vault
	files map[string]*maskedFile
	// exposed says that an overlay may be showing a real one.
	exposed bool
}

type maskedFile struct {
	host       stamp
	shown      nofollow.Version
	hasSecrets bool
	// failure says why shown is blank.
	failure error
}

func (m *masks) covers(name string) bool {
	return m != nil && (m.files[name] != nil || m.isSecret(name))
}

// alters reports a file that commands see otherwise than the host has it.
func (m *masks) alters(name string) bool {
	return m != nil && m.files[name] != nil && (m.files[name].hasSecrets || m.files[name].failure != nil)
}

// shownVersion is the host's version of a path as commands may see it.
func (a *area) shownVersion(name string, host stamp) nofollow.Version {
	if host.Type != nofollow.File || !a.masks.covers(name) {
		return nofollow.Version{Dir: a.host, Name: name, Stamp: host}
	}
	if file := a.masks.files[name]; file == nil || !file.host.Same(host) {
		a.mask(name, host)
	}
	return a.masks.files[name].shown
}

func (a *area) mask(name string, host stamp) {
	a.dropMask(name)
	file := &maskedFile{host: host}
	content, err := nofollow.Version{Dir: a.host, Name: name, Stamp: host}.Bytes(secrets.MaxFileSize)
	if original := content; err == nil {
		content, err = a.masks.vault.MaskFile(name, original)
		file.hasSecrets = !bytes.Equal(content, original)
	}
	if file.failure = err; err != nil {
		content = nil
	}
	// If this fails, the version is of no file, and nothing is copied from it.
	file.shown, err = a.scratchFile(content, host)
	file.failure = errors.Join(file.failure, err)
	a.masks.files[name] = file
}

func (a *area) dropMask(name string) {
	if file := a.masks.files[name]; file != nil {
		_ = a.scratch.Unlink(file.shown.Name)
		delete(a.masks.files, name)
	}
}

// scratchFile stores content as a file with the size, mode and time of like.
func (a *area) scratchFile(content []byte, like stamp) (nofollow.Version, error) {
	version := nofollow.Version{Dir: a.scratch, Name: "masked-" + rand.Text(), Stamp: like}
	path := filepath.Join(a.scratch.Path(), version.Name)
	err := os.WriteFile(path, content, 0o600)
	if err == nil {
		err = errors.Join(os.Truncate(path, like.Size), a.scratch.Chmod(version.Name, like.Mode), a.scratch.SetModTime(version.Name, like.ModTime))
	}
	if err == nil {
		version.Stamp, err = a.scratch.Stat(version.Name)
	}
	if err != nil {
		_ = a.scratch.Unlink(version.Name)
	}
	return version, err
}

// learnSecrets brings the masked files up to date with the host's news, and returns
// those that the clone holds in another form, which must now follow the host.
func (a *area) learnSecrets() (outdated []string) {
	m := a.masks
	if m == nil || a.unhandled.Empty() {
		return nil
	}
	tops := slices.Collect(maps.Keys(a.unhandled.Paths))
	if a.unhandled.Incomplete {
		tops = []string{"."}
	}
	found := setOf(slices.Collect(maps.Keys(m.files)))
	m.search(tops, found)
	changed, hostNames := 0, a.host.Speller()
	for name := range found {
		switch host, _ := hostNames.Stat(name); {
		case host.Type != nofollow.File:
			a.dropMask(name)
			m.vault.Forget(name)
		case m.files[name] == nil || !m.files[name].host.Same(host):
			changed++
			a.mask(name, host)
		}
	}
	if m.exposed = true; changed == 0 {
		return nil
	}
	for _, name := range slices.Collect(maps.Keys(m.files)) {
		// Again, since one file may mention another's secret.
		if len(m.files) > 1 {
			a.mask(name, m.files[name].host)
		}
		e := a.ledger.Root.find(name)
		if own, _ := a.own.Stat(name); e != nil && own.Type == nofollow.File && !e.cloneChanged(own) {
			if same, _ := m.files[name].shown.Equal(nofollow.Version{Dir: a.own, Name: name, Stamp: own}); !same {
				e.Doubt, outdated = true, append(outdated, name)
			}
		}
	}
	return outdated
}

// Remask makes the next Refresh mask every file anew, because the vault knows more.
func (c *Clone) Remask() {
	a := c.areas[0]
	for name, file := range a.masks.files {
		file.host = stamp{}
		a.unhandled.Add(name, watch.Written)
	}
}

// coverSecrets puts the masked files over the real ones that an overlay shows.
func (a *area) coverSecrets() error {
	m := a.masks
	if m == nil || !m.exposed {
		return nil
	}
	var writes []write
	for _, name := range slices.SortedFunc(maps.Keys(m.files), relpath.Compare) {
		own, ownErr := a.own.Stat(name)
		shown, err := a.view.Stat(name)
		if err := errors.Join(ownErr, err); err != nil {
			return err
		}
		if file := m.files[name]; !own.Exists() && shown.Exists() {
			writes = append(writes, write{path: name, from: shown, to: file.host, source: file.shown, unowned: true})
		}
	}
	err := a.rewrite(writes)
	for _, w := range writes {
		if w.done {
			a.markTakenOver(w)
		} else if own, _ := a.own.Stat(w.path); !own.Exists() && err == nil {
			err = problem.New("cannot mask %s", w.path).Hint("try again")
		}
	}
	err = errors.Join(err, a.shutOutLikelySecrets())
	m.exposed = err != nil
	return err
}

func (a *area) shutOutLikelySecrets() error {
	made := false
	for _, name := range likelySecretFiles {
		if host, _ := a.host.Stat(name); !host.Exists() && !a.hidden[name] && a.layer.Delete(name) == nil {
			a.ledger.Root.ensure(name).markSynced(stamp{}, stamp{})
			made, a.dirty = true, true
		}
	}
	if !made {
		return nil
	}
	return a.layer.Refresh()
}

// CheckMasks fails if a secret file could not be masked. Commands see such a file
// blank, and none should start.
func (c *Clone) CheckMasks() error {
	for folder := range c.areas[0].masks.closed {
		if c.areas[0].layer.ShowsHost() {
			return problem.New("cannot look for secrets in %s, so nothing runs: it cannot be listed", folder).Hint("make it readable, or hide it with --deny")
		}
	}
	for _, name := range c.SecretFiles() {
		if err := c.areas[0].masks.files[name].failure; err != nil {
			return problem.New("cannot mask %s, so nothing runs: %w", name, err).Hint("correct the file, or hide it with --deny")
		}
	}
	return nil
}

// rememberSecretFiles stores the targets of links that the search has come upon.
func (c *Clone) rememberSecretFiles() error {
	if !c.setup.Masking || len(c.areas[0].masks.named) == len(c.setup.SecretFiles) {
		return nil
	}
	c.setup.SecretFiles = slices.Sorted(maps.Keys(c.areas[0].masks.named))
	return c.saveSetup()
}

// warnOfSecretFiles tells of what will surprise someone who has just turned masking on.
func (c *Clone) warnOfSecretFiles() {
	files := setOf(FindSecretFiles(c.config.Project, Shape{Hidden: c.setup.Hidden, SecretFiles: c.setup.SecretFiles}))
	if tracked := readIndex(c.config.Git.GitDir, func(path []byte) bool { return files[string(path)] }); len(tracked) > 0 {
		c.notify("keep secrets out of git: `git rm --cached FILE`", "git tracks %s: commands can read what is committed",
			listSome(slices.Sorted(maps.Keys(tracked))))
	}
	for _, name := range c.setup.SecretFiles {
		if host, _ := c.areas[0].host.Stat(name); !host.Exists() && !secrets.IsSecretFile(name) {
			c.notify("check the spelling; it is masked if it is made later", `"secrets" names %s, which does not exist`, name)
		}
	}
}

// Masking reports whether secret files are masked. Once on, that stays on.
func (c *Clone) Masking() bool { return c.setup.Masking }

// SecretFiles lists the masked files, relative to the project.
func (c *Clone) SecretFiles() []string {
	if !c.setup.Masking {
		return nil
	}
	return slices.Sorted(maps.Keys(c.areas[0].masks.files))
}
