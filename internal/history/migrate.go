package history

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/history/blob"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// firstContents is what a step of format 1 stored, in the file "contents". Each Blob is a file in the step's folder.
type firstContents struct {
	Changes []struct {
		Root, Path, Blob, Index, Content string
		Own, Base                        stamp
		Doubt, Masked                    bool
	}
	Files []struct {
		// Index and Sum are of Successor, which took the place of Stamp.
		Root, Path, Blob, Index, Sum string
		Stamp, Successor             stamp
		Contested                    bool
		Attributes                   nofollow.Attributes
	}
	CloneScope, HomeScope, RealScope []string
}

// migrate rewrites the steps of format 1. The files that they keep stay where they are.
func (h *History) migrate() error {
	for _, step := range h.Steps() {
		file := filepath.Join(h.Dir(step.ID), "contents")
		var old firstContents
		err := statefile.Read(file, &old)
		if nofollow.IsGone(err) {
			continue
		}
		if err != nil {
			_ = h.Damaged(step.ID, err)
			continue
		}
		if err := statefile.WriteDurably(filepath.Join(h.Dir(step.ID), changesFile), h.convert(step, old)); err != nil {
			return err
		}
		if err := errors.Join(h.steps.Sync(strconv.FormatUint(step.ID, 10)), h.Revise(step)); err != nil {
			return err
		}
		if err := os.Remove(file); err != nil {
			return err
		}
	}
	return nil
}

func (h *History) convert(step timeline.Step, old firstContents) Contents {
	contents := Contents{Scope: Scope{old.CloneScope, old.HomeScope, old.RealScope}}
	kept := func(version stamp, name string) Version {
		if !version.HasContent() {
			return Version{Stamp: version}
		}
		return Version{Stamp: version, Kept: path.Join(strconv.FormatUint(step.ID, 10), name)}
	}
	for _, was := range old.Changes {
		base := Base{Version{Stamp: was.Base, Index: was.Index}, was.Doubt, was.Content}
		change := Change{h.placeInView(was.Root, was.Path), kept(was.Own, was.Blob).On(&base), base.Version}
		change.Before.Masked = was.Masked
		contents.View = append(contents.View, change)
	}
	for _, was := range old.Files {
		change := Change{h.placeInView(was.Root, was.Path), kept(was.Stamp, was.Blob), Version{Stamp: was.Successor, Index: was.Index, Blob: blob.Ref{Sum: was.Sum}}}
		change.Before.Attributes = was.Attributes
		contents.Real = append(contents.Real, change)
		// The undo of such an apply stages its changes again.
		if step.Kind == timeline.Apply && !step.Automatic {
			base := Base{Version: Version{Stamp: was.Stamp}, Doubt: was.Contested}
			contents.View = append(contents.View, Change{change.Place, change.After.On(&base), change.After})
		}
	}
	return contents
}

func (h *History) placeInView(root, name string) Place {
	if root == h.GitDir && root != "" {
		return Place{Root: root, Path: name, Unit: ".", Object: strings.HasPrefix(name+"/", "objects/")}
	}
	place := PlaceOf(root, name)
	place.Outside = root != h.Project
	return place
}
