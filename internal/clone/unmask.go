package clone

import (
	"errors"
	"fmt"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// unmasked returns what the host gets of a staged file. For a secret file or a git
// index that may be a scratch file, which the caller removes.
func (it *item) unmasked() (nofollow.Version, error) {
	if index := it.indexForHost(true); index != nil {
		return it.area.scratchIndex(index, it.own)
	}
	if it.own.Type != nofollow.File || !it.area.masks.covers(it.path) {
		return it.ownVersion(), nil
	}
	content, err := it.unmaskedBytes()
	if err != nil {
		return nofollow.Version{}, err
	}
	return it.area.scratchFile(content, it.own)
}

func (it *item) unmaskedBytes() ([]byte, error) {
	if file := it.area.masks.files[it.path]; file != nil && file.failure != nil {
		return nil, errors.New("the host's version could not be masked, so commands saw it blank")
	}
	content, err := it.ownVersion().Bytes(secrets.MaxFileSize)
	if err != nil {
		return nil, err
	}
	return it.area.masks.vault.UnmaskFile(it.path, content)
}

// unmaskObstacle says why a staged secret file cannot get its real values back, or "".
func (it *item) unmaskObstacle() string {
	if it.own.Type == nofollow.File && it.area.masks.covers(it.path) {
		if _, err := it.unmaskedBytes(); err != nil {
			return err.Error()
		}
	}
	return ""
}

// maskKept masks a version that was kept with its real values. They are learned
// under a name of their own, beside those of the host's present file. The caller
// removes the result.
func (a *area) maskKept(name string, kept nofollow.Version) (nofollow.Version, error) {
	content, err := kept.Bytes(secrets.MaxFileSize)
	if err == nil {
		content, err = a.masks.vault.MaskFile("(undone)/"+name, content)
	}
	if err != nil {
		return kept, problem.New("cannot mask the kept version of %s: %w", name, err)
	}
	return a.scratchFile(content, kept.Stamp)
}

// keepRealValues sets aside the files that a step kept before they were masked. The
// view gets only fakes of them, and the vault forgets what those stand for when it closes.
func (u *undoing) keepRealValues() error {
	var names []string
	aside, err := u.record(u.asideStep(), nil, func(dir *nofollow.Dir, kept *contents) error {
		for _, change := range u.kept.Changes {
			if a := u.areas[0]; change.Root != a.path || !a.needsMasking(change) {
				continue
			}
			blob, err := blobVersion(u.dir, change.Blob)
			if err == nil {
				err = blob.LinkTo(dir, change.Blob)
			}
			if err != nil {
				return err
			}
			kept.Changes, names = append(kept.Changes, change), append(names, change.Path)
		}
		return nil
	})
	if err != nil {
		return problem.New("step %d stays, since the real values in it could not be set aside: %w", u.step.ID, err)
	}
	u.notify(fmt.Sprintf("apply that now; once the session has stopped, `parcaictl undo %d` must come first", aside.ID),
		"%s came back with fakes, and only step %d has the real values", listSome(names), aside.ID)
	return nil
}

// removesSecrets reports a change that takes a real value out of a secret file of the
// host's. What a command has moved or stashed of it holds only fakes.
func (it *item) removesSecrets() bool {
	m := it.area.masks
	if !it.host.HasContent() || !m.covers(it.path) {
		return false
	}
	if it.own.Type != nofollow.File || it.host.Type != nofollow.File {
		return m.files[it.path] == nil || m.alters(it.path)
	}
	it.heldReads = true
	// A file that cannot be unmasked is not applied at all.
	restored, err := it.unmaskedBytes()
	return err == nil && m.vault.Loses(it.path, restored)
}
