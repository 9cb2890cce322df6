package clone

import (
	"path"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/held"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/outside"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

type stamp = nofollow.Stamp

// item is one path that the clone holds itself, as a scan found it.
type item struct {
	area      *area
	path      string
	own, host stamp
	entry     *track.Entry
	state     track.State
	// gitFolder is the git folder that the path is or lies in, if any.
	gitFolder string
	// database is the SQLite database that the path is, or is a side file of, if that is staged.
	database string
	// gitStaged says that this git folder has staged changes.
	gitStaged bool
	// discarded says that the clone's version goes, whoever has it open.
	discarded bool
	// awaitsStep says that a conflict can be merged once the clone's version is recorded.
	awaitsStep bool
	// offer, if set, is applied in place of the clone's version. unmarkable says why a conflict has none with markers.
	offer      *offer
	unmarkable string
	// denied says that the policy hides the host's version, or something below it.
	denied bool
	tie    *tie
	// whole is the path, this or one above, that stands in messages for a tied item or one outside the project.
	whole string

	held      string
	heldKnown bool
}

// staged reports whether the item is a change that waits to be applied or discarded.
func (it *item) staged() bool { return it.state == track.Changed || it.state == track.Conflict }

// isSideFile reports a file that goes with a database, and is not listed by itself.
func (it *item) isSideFile() bool { return it.database != "" && it.database != it.path }

// removesFolder reports whether applying the item takes a folder away from the host.
func (it *item) removesFolder() bool { return it.host.IsFolder() && !it.own.IsFolder() }

// addsFolder reports whether applying the item gives the host a new folder.
func (it *item) addsFolder() bool { return it.own.IsFolder() && !it.host.IsFolder() }

func (it *item) ownVersion() nofollow.Version {
	return nofollow.Version{Dir: it.area.own, Name: it.path, Stamp: it.own}
}

// hostVersion is masked, if the path is a secret file.
func (it *item) hostVersion() nofollow.Version {
	return it.area.masks.Shown(nofollow.Version{Dir: it.area.host, Name: it.path, Stamp: it.host})
}

// concealHost forgets a version outside the project that no command has ever seen.
func (it *item) concealHost() {
	if it.area.outside != nil && it.state == track.Conflict {
		it.host = stamp{}
	}
}

// shown is the item's path relative to the project.
func (it *item) shown() string { return it.area.shown(it.path) }

// line is the path that stands for the item in a message.
func (it *item) line() string {
	if it.whole != "" {
		return it.area.shown(it.whole)
	}
	if it.gitFolder != "" && it.heldReason() == "" {
		return it.area.shown(it.gitFolder)
	}
	if it.database != "" {
		return it.area.shown(it.database)
	}
	return it.shown()
}

// heldReason says why the change waits for the user's consent, or "".
func (it *item) heldReason() string {
	switch {
	case it.area.outside != nil:
		return outside.Reason
	case it.tie == nil:
		return it.ownHeldReason()
	case it.ownHeldReason() == "":
		return it.tie.reason
	}
	return it.ownHeldReason() + "; " + it.tie.reason
}

// ownHeldReason is heldReason for the sake of the item alone.
func (it *item) ownHeldReason() string {
	if !it.heldKnown {
		const limit = 4 << 20
		reader := func(version nofollow.Version) func() ([]byte, error) {
			if !version.Stamp.HasContent() {
				return nil
			}
			return func() ([]byte, error) { return version.Bytes(limit) }
		}
		name := it.path
		if it.area.git.IsGitDir {
			name = path.Join(gitdir.Name, name)
		}
		change := held.Change{
			Path: name, Deleted: !it.own.Exists(), Folder: it.own.IsFolder(), Link: it.own.Type == nofollow.Link,
			Old: reader(it.hostVersion()), New: reader(it.offered()), InGitDir: func() string { return it.area.git.InGitDir(it.path) },
		}
		it.heldKnown, it.held = true, held.Reason(change)
		if it.held == "" && it.gitFolder == "" {
			it.held = it.area.indirect().Reason(change)
		}
		if it.held == "" && it.removesSecrets() {
			it.held = "removes the real values of secrets"
		}
		if it.held == "" && it.spreadsSecrets() {
			it.held = "puts the real values of secrets in a file that git does not ignore"
		}
	}
	return it.held
}

func filter(items []*item, keep func(*item) bool) []*item {
	var kept []*item
	for _, it := range items {
		if keep(it) {
			kept = append(kept, it)
		}
	}
	return kept
}
