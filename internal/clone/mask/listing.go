package mask

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// A search of a whole project comes before a session's first command, and before each one where the
// watcher is blind. A folder's change time tells whether its names are still the same, so it is listed only once.

// listing is what a search needs to know of one folder. It does not change once the search is over.
type listing struct {
	stamp folderStamp
	// settled says that any later change to the folder gives it another stamp.
	settled bool
	// closed says that it cannot be listed, though a command could read in it.
	closed bool
	// files is those with a secret file's name, and folders those that may hold one, sorted.
	files, folders []string
	// below has the listing of each of folders, or nil.
	below []*listing
}

type folderStamp struct {
	inode      uint64
	changeTime int64
}

// list returns a folder's listing, with none below it yet, or nil. It reads the folder unless earlier still holds.
func (f *Finder) list(name string, earlier *listing, began int64) *listing {
	onDisk := path.Join(f.root, name)
	stamp, isFolder := stampFolder(onDisk)
	if !isFolder {
		return nil
	}
	// What is named counts only for this finder, so those listings are not shared.
	named := f.mayHoldNamed(name)
	if !named && earlier != nil && earlier.settled && earlier.stamp == stamp {
		return &listing{stamp: stamp, settled: true, files: earlier.files, folders: earlier.folders}
	}
	entries, err := readFolder(onDisk)
	l := &listing{stamp: stamp, closed: errors.Is(err, fs.ErrPermission) && canBeEntered(onDisk)}
	l.settled = err == nil && !named && isSurelyBefore(stamp.changeTime, began)
	folder := f.inProject(name)
	isGitDir := isInGit(folder) && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == "HEAD" })
	for _, e := range entries {
		switch base := e.Name(); {
		case !e.IsDir() && (named && f.isSecret(relpath.Join(name, base)) || hasSecretName(relpath.Join(folder, base))):
			l.files = append(l.files, base)
		case e.IsDir() && mayHoldSecrets(base) && (!isGitDir || base == "modules" || base == "worktrees"):
			l.folders = append(l.folders, base)
		}
	}
	slices.Sort(l.folders)
	return l
}

func readFolder(name string) ([]fs.DirEntry, error) {
	folder, err := openFolder(name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.ReadDir(-1)
}

// child returns the listing of a folder in l, which may be nil.
func (l *listing) child(base string) *listing {
	if l != nil {
		if i, found := slices.BinarySearch(l.folders, base); found {
			return l.below[i]
		}
	}
	return nil
}

// recent has the listings of the last few projects, which all their sessions share.
var recent struct {
	sync.Mutex
	trees []tree
}

type tree struct {
	root string
	top  *listing
}

func recall(root string) *listing {
	recent.Lock()
	defer recent.Unlock()
	if i := slices.IndexFunc(recent.trees, func(t tree) bool { return t.root == root }); i >= 0 {
		return recent.trees[i].top
	}
	return nil
}

func remember(root string, top *listing) {
	const most = 8
	recent.Lock()
	defer recent.Unlock()
	others := slices.DeleteFunc(recent.trees, func(t tree) bool { return t.root == root })
	recent.trees = append([]tree{{root, top}}, others[:min(len(others), most-1)]...)
}

func (f *Finder) mayHoldNamed(folder string) bool {
	for other := range f.named {
		if folder == "." || relpath.MayHold(folder, other) {
			return true
		}
	}
	return f.named.MayCover(folder)
}

func isSurelyBefore(changeTime, moment int64) bool {
	if changeTime%int64(time.Second) == 0 {
		moment -= 2 * int64(time.Second) // The filesystem's clock is that coarse.
	}
	return changeTime < moment
}
