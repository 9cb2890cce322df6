// Package journal edits real folders wholly or not at all, and keeps what it replaces.
//
// New versions are first copied to a stage on the same filesystem. Then a list
// of steps is written down and carried out. Every step is a single system call
// whose effect can be seen and reversed, so an interrupted list is rolled back
// by looking at the disk.
package journal

import (
	"path"
	"slices"

	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// Edit changes one path. A folder that goes must have edits for all that it
// holds, and a new path must have its parent.
type Edit struct {
	// Root is an absolute folder, and Path lies below it.
	Root, Path    string
	Before, After nofollow.Stamp
	// Source holds the new file or link, which gets the mode and time of After.
	Source nofollow.Version
	// Share lets the new version be a hard link to Source.
	Share bool
	// For a program that reads meanwhile: edits are made in the order of Rank, AtOnce replaces a file in
	// one rename, and a new file that Stays is not rolled back. A rank must not part an edit from those that it needs.
	Rank          int
	AtOnce, Stays bool
	// AfterAttributes are those of a new folder. Prepare fills in BeforeAttributes for one
	// that goes, and AfterAttributes for a file that gets others than its Source has.
	BeforeAttributes, AfterAttributes nofollow.Attributes
}

// action values are stored, so they never change.
type action uint8

const (
	take  action = iota + 1 // move the old version to the stage
	put                     // move the new version from the stage
	mkdir                   // make the folder Stamp
	rmdir                   // remove the empty folder Stamp
	chmod                   // change a folder's mode from Stamp's to Mode
)

type step struct {
	Action     action
	Root, Path string
	Stamp      nofollow.Stamp
	Mode       uint32
	Attributes nofollow.Attributes
	// Edit names the staged file, and Stage is the stage that holds it.
	Edit, Stage int
	// AtOnce makes take a link, and put replace what that has left. A put that Stays is never reversed.
	AtOnce, Stays bool
}

type place struct{ root, path string }

const ownerAll = 0o700

func opened(folder nofollow.Stamp) nofollow.Stamp {
	folder.Mode |= ownerAll
	return folder
}

// planSteps orders the work: open read-only folders, remove from the bottom up,
// create from the top down, then give folders their final modes. above holds the
// existing folders above the edits.
func planSteps(edits []Edit, above map[place]nofollow.Stamp) []step {
	before, after := map[place]nofollow.Stamp{}, map[place]nofollow.Stamp{}
	for at, folder := range above {
		before[at], after[at] = folder, folder
	}
	var removals, creations []step
	for i, edit := range edits {
		at := place{edit.Root, edit.Path}
		before[at], after[at] = edit.Before, edit.After
		base := step{Root: edit.Root, Path: edit.Path, Edit: i, Stays: edit.Stays}
		base.AtOnce = edit.AtOnce && edit.Before.HasContent() && edit.After.HasContent()
		if edit.Before.IsFolder() && edit.After.IsFolder() {
			continue
		}
		switch old := base.of(edit.Before, edit.BeforeAttributes, take, rmdir); {
		case old.Action == take && edit.Before.Exists() && edit.After.Exists():
			creations = append(creations, old) // Last of all, so that the path is hardly ever missing.
		case edit.Before.Exists():
			removals = append(removals, old)
		}
		if edit.After.Exists() {
			creations = append(creations, base.of(edit.After, edit.AfterAttributes, put, mkdir))
		}
	}
	var openings, closings []step
	for at, old := range before {
		current := opened(after[at])
		if old.IsFolder() {
			current = opened(old)
			if old.Mode != current.Mode {
				openings = append(openings, step{Action: chmod, Root: at.root, Path: at.path, Stamp: old, Mode: current.Mode})
			}
		}
		if final := after[at]; final.IsFolder() && final.Mode != current.Mode {
			closings = append(closings, step{Action: chmod, Root: at.root, Path: at.path, Stamp: current, Mode: final.Mode})
		}
	}
	work := slices.Concat(bottomUp(removals), topDown(creations))
	slices.SortStableFunc(work, func(a, b step) int { return edits[a.Edit].Rank - edits[b.Edit].Rank })
	return slices.Concat(topDown(openings), work, bottomUp(closings))
}

func (s step) of(stamp nofollow.Stamp, attributes nofollow.Attributes, forFile, forFolder action) step {
	s.Action, s.Stamp = forFile, stamp
	if stamp.IsFolder() {
		s.Action, s.Stamp, s.Attributes = forFolder, opened(stamp), attributes
	}
	return s
}

func topDown(steps []step) []step {
	slices.SortStableFunc(steps, func(a, b step) int {
		if a.Root == b.Root && a.Path != "." && b.Path != "." {
			return relpath.Compare(a.Path, b.Path)
		}
		return relpath.Compare(path.Join(a.Root, a.Path), path.Join(b.Root, b.Path))
	})
	return steps
}

func bottomUp(steps []step) []step {
	slices.Reverse(topDown(steps))
	return steps
}
