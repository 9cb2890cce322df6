package gitmerge

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// indexPlan is a checkout's index on each side, which is read only if need be, and the result.
type indexPlan struct {
	sides        [3]*gitfile.Index
	cloneChanged bool
	// brought is the entries that the clone changed.
	brought []gitfile.Entry
	// With neither of these, the host's stays.
	takeClone bool
	merged    *gitfile.Index
}

func (k *checkout) readIndex(side int) (index *gitfile.Index, err error) {
	s := &k.repo.sides
	switch version := s[side].version(k.path("index")); {
	case k.index.sides[side] != nil:
		return k.index.sides[side], nil
	case !version.Stamp.Exists():
		index = gitfile.EmptyIndex(k.repo.format)
	case version.Stamp.Type != nofollow.File:
		err = errors.New("it is no plain file")
	default:
		index, err = gitfile.ReadIndex(version, s[side].dir, s[base].dir, s[host].dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the index of %s: %w", sideNames[side], err)
	}
	k.index.sides[side] = index
	return index, nil
}

// indexChanges returns a side's version of each path that it changed since the base.
func (k *checkout) indexChanges(side int) (changed []staged, err error) {
	if same, err := k.repo.sides.same(base, side, k.path("index")); same || err != nil {
		return nil, err
	}
	before, errBase := k.readIndex(base)
	after, err := k.readIndex(side)
	if err := cmp.Or(errBase, err); err != nil {
		return nil, err
	}
	for _, s := range byPath([3][]gitfile.Entry{before.Entries, after.Entries}) {
		if !s[0].same(s[1]) || s[0].skip() != s[1].skip() {
			changed = append(changed, s[1])
		}
	}
	return changed, nil
}

func (k *checkout) indexChanged(side int) (bool, error) {
	changed, err := k.indexChanges(side)
	return len(changed) > 0, err
}

func (k *checkout) compareIndexes() error {
	if !k.isOn(clone) {
		return nil
	}
	changed, err := k.indexChanges(clone)
	k.index.cloneChanged = len(changed) > 0
	for _, s := range changed {
		k.index.brought = append(k.index.brought, s...)
		if len(s) > 0 && s[0].IsSubmodule() {
			k.repo.named[s[0].ID] = true
		}
	}
	return err
}

func (k *checkout) mergeIndexes() (apart string, err error) {
	x := &k.index
	if !x.cloneChanged && k.Merged.Commit == k.Host.Commit {
		return "", nil
	}
	hostChanged, err := k.indexChanged(host)
	if err != nil || !hostChanged && k.Merged.Commit == k.Clone.Commit {
		x.takeClone = x.cloneChanged
		return "", err
	}
	var lists [3][]gitfile.Entry
	for side := range lists {
		index, err := k.readIndex(side)
		if err != nil {
			return "", err
		}
		lists[side] = index.Entries
	}
	g := k.repo.graph
	fromClone, errClone := g.paths(k.Clone.Commit, k.Merged.Commit)
	fromHost, err := g.paths(k.Host.Commit, k.Merged.Commit)
	err = cmp.Or(err, errClone)
	inHead := func(head Head, path string) staged {
		found, errHead := g.staged(head.Commit, path)
		err = cmp.Or(err, errHead)
		return found
	}
	mergeBlobs := func(b, c, h gitfile.ObjectID) gitfile.ObjectID {
		id, errMerge := k.repo.mergeBlobs(b, c, h)
		err = cmp.Or(err, errMerge)
		return id
	}
	entries, clash := mergeEntries(lists, relpath.SetOf(append(fromClone, fromHost...)), func(path string, s [3]staged) (staged, bool) {
		return settleEntry(s, inHead(k.Clone, path), inHead(k.Host, path), inHead(k.Merged, path), mergeBlobs)
	})
	if clash != "" {
		return "what the host has staged in " + clash + " cannot be merged with the clone's", err
	}
	x.merged = x.sides[host].With(entries)
	return "", err
}

// staged returns a commit's version of a path as an index would have it.
func (g *graph) staged(commit gitfile.ObjectID, path string) (staged, error) {
	name, wantsTree := strings.CutSuffix(path, "/")
	found, err := g.entry(commit, name)
	if found.ID == "" || found.IsTree != wantsTree {
		return nil, err
	}
	return staged{{Path: path, ID: found.ID, Mode: found.Mode}}, err
}

// mergeBlobs returns "" for what does not merge cleanly.
func (r *repo) mergeBlobs(ids ...gitfile.ObjectID) (gitfile.ObjectID, error) {
	var texts [3][]byte
	for i, id := range ids {
		var err error
		if texts[i], err = r.graph.objects.Blob(id); errors.Is(err, gitfile.ErrTooLarge) || errors.Is(err, gitfile.ErrNoObject) {
			return "", nil
		} else if texts[i] == nil {
			return "", err
		}
	}
	merged, clean := merge.Text(texts[base], texts[clone], texts[host])
	if !clean {
		return "", nil
	}
	return r.work.write(made, "blob", merged)
}

func (k *checkout) writeIndex() error {
	s, name := &k.repo.sides, k.path("index")
	switch {
	case k.index.takeClone:
		for _, file := range k.files {
			if strings.HasPrefix(file, sharedIndex) && !s[host].files[k.path(file)].Exists() {
				if err := s.take(k.path(file)); err != nil {
					return err
				}
			}
		}
		return s.take(name)
	case k.index.merged == nil:
		return nil
	}
	if err := gitfile.WriteFile(s[host].dir, name, k.index.merged.Encode()); err != nil {
		return err
	}
	// Git doubts the stat data of files as new as the index, and must go on doubting them.
	if old := s[host].files[name]; old.Exists() {
		return s[host].dir.SetModTime(name, old.ModTime)
	}
	return nil
}
