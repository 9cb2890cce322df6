package history

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/statefile"
)

const gitName = ".git"

// gitStores are the parts of a git folder in which what a command added may stay,
// because it changes nothing about the checkout and others may rely on it.
var gitStores = []string{"objects", "lfs", "modules", "worktrees"}

// NoteRealWrites records what a command that could write real files since started did
// to those in recent checkpoints, so that Undo does not take it for the host's work.
func (h *History) NoteRealWrites(started time.Time) (err error) {
	// The newest is always looked at, and so is the user's own newest.
	const mostSteps, mostFiles = 8, 10_000
	const clockTick = 10 * time.Millisecond
	steps, files, seenRequested := 0, 0, false
	for _, step := range h.Steps() {
		if !step.HasRealFiles {
			continue
		}
		steps, files = steps+1, files+step.Count
		if steps == 1 || !step.Automatic && !seenRequested || steps <= mostSteps && files <= mostFiles {
			err = errors.Join(err, h.noteWrites(step.ID, started.Add(-clockTick).UnixNano()))
		}
		seenRequested = seenRequested || !step.Automatic
	}
	return err
}

func (h *History) noteWrites(step uint64, since int64) error {
	dir, kept, err := h.OpenStep(step)
	if err != nil {
		return err
	}
	defer dir.Close()
	roots := h.newRoots()
	defer roots.close()
	kept.Files = append(kept.Files, roots.addedToGitFolders(kept.Files, since)...)
	noted := false
	for i, file := range kept.Files {
		if file.Root == "" {
			continue
		}
		if now, err := roots.stat(file.Root, file.Path); err == nil && !now.Like(file.Successor) && now.ChangeTime > since {
			kept.Files[i].succeed(nofollow.Version{Dir: roots.open[file.Root], Name: file.Path, Stamp: now})
			noted = true
		}
	}
	if !noted {
		return nil
	}
	return statefile.WriteDurably(filepath.Join(dir.Path(), contentsFile), kept)
}

// succeed notes the version that an undo may replace without asking. A git index
// that was only refreshed counts as the same.
func (file *File) succeed(now nofollow.Version) {
	file.Successor, file.Index = now.Stamp, ""
	if now.Stamp.Type == nofollow.File && path.Base(file.Path) == "index" && strings.Contains(path.Join(file.Root, file.Path), "/"+gitName+"/") {
		file.Index = gitfile.IndexDigest(now)
	}
}

// addedToGitFolders returns, as having been absent, what is new in the kept git
// folders. Were it to stay, a new ref or MERGE_HEAD would overrule what is put back.
func (r *roots) addedToGitFolders(files []File, since int64) (added []File) {
	var known map[[2]string]bool
	for _, folder := range files {
		if folder.Root == "" || !folder.Stamp.IsFolder() || path.Base(folder.Path) != gitName {
			continue
		}
		if known == nil {
			known = make(map[[2]string]bool, len(files))
			for _, file := range files {
				known[[2]string{file.Root, file.Path}] = true
			}
		}
		// What cannot be listed cannot be removed either.
		_ = r.walk(folder.Root, folder.Path, func(file File) error {
			if path.Dir(file.Path) == folder.Path && slices.Contains(gitStores, path.Base(file.Path)) {
				return fs.SkipDir
			}
			if !known[[2]string{file.Root, file.Path}] && file.Stamp.ChangeTime > since {
				added = append(added, File{Root: file.Root, Path: file.Path})
			}
			return nil
		})
	}
	return added
}
