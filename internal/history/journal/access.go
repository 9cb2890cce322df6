package journal

import (
	"maps"
	"os"
	"syscall"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// parent is what a folder passes on to a new file.
type parent struct {
	nofollow.Stamp
	acl string
}

func (t *Transaction) describeParents(edits []Edit, above map[place]nofollow.Stamp) map[place]parent {
	parents := map[place]parent{}
	for _, edit := range edits {
		at := nearestPlace(above, edit)
		if _, known := parents[at]; !known && edit.After.HasContent() {
			parents[at] = parent{above[at], t.roots[at.root].Attributes(at.path)[nofollow.DefaultACL]}
		}
	}
	return parents
}

// stageCopy copies a new version, with the owner, attributes and ACL that it would have
// had if written in place. Where it cannot have those, its group gets no more than others.
func (t *Transaction) stageCopy(edit *Edit, stage *nofollow.Dir, name string, parent parent) error {
	mode := edit.After.Mode
	if err := edit.Source.CopyTo(stage, name, mode); err != nil {
		return err
	}
	wholeAccess := inheritOwner(stage, name, *edit, parent)
	if edit.After.Type != nofollow.File {
		return nil
	}
	wanted := edit.Source.Dir.Attributes(edit.Source.Name)
	switch {
	case edit.Share:
	case edit.Before.Type == nofollow.File:
		wanted = succeeding(t.roots[edit.Root].Attributes(edit.Path), wanted)
	case parent.acl != "" && wanted[nofollow.AccessACL] == "":
		wanted = succeeding(nofollow.Attributes{nofollow.AccessACL: parent.acl}, wanted)
	}
	if !maps.Equal(stage.Attributes(name), wanted) {
		edit.AfterAttributes = wanted
		wholeAccess = stage.SetAttributes(name, wanted, mode) == nil && wholeAccess
	}
	if !wholeAccess {
		return stage.Chmod(name, mode&^0o070|mode&(mode<<3)&0o070)
	}
	return nil
}

// succeeding merges a file's attributes into those of the one that it replaces. The old ACL
// stays, since a sandbox cannot name the users in it, and so loses it at any rewrite.
func succeeding(old, own nofollow.Attributes) nofollow.Attributes {
	merged := nofollow.Attributes{}
	maps.Copy(merged, old)
	maps.Copy(merged, own)
	if acl, has := old[nofollow.AccessACL]; has {
		merged[nofollow.AccessACL] = acl
	}
	return merged
}

// inheritOwner does as much as this user may, and reports whether the group is right.
func inheritOwner(stage *nofollow.Dir, name string, edit Edit, parent parent) bool {
	owner := edit.Before
	switch {
	case edit.Share:
		owner = edit.After
	case !owner.HasContent():
		return parent.Mode&syscall.S_ISGID == 0 || stage.Chown(name, -1, int(parent.GID)) == nil
	}
	return giveTo(stage, name, owner)
}

func giveTo(dir *nofollow.Dir, name string, owner nofollow.Stamp) (groupIsRight bool) {
	uid, gid := int(owner.UID), int(owner.GID)
	return uid == os.Geteuid() && gid == os.Getegid() || dir.Chown(name, uid, gid) == nil || dir.Chown(name, -1, gid) == nil
}

func makeFolder(root *nofollow.Dir, s step) error {
	if err := root.Mkdir(s.Path, s.Stamp.Mode); err != nil {
		return err
	}
	// A stamp without an inode is of no folder that ever had an owner.
	if s.Stamp.Inode != 0 {
		giveTo(root, s.Path, s.Stamp)
	}
	if len(s.Attributes) == 0 {
		return nil
	}
	made, err := root.Stat(s.Path)
	if err != nil {
		return err
	}
	return root.SetAttributes(s.Path, s.Attributes, made.Mode)
}
