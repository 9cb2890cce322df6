package session

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/wholefile"
)

// realMasks has masked copies of the secret files that commands would otherwise get from the host: in place, or under a grant.
type realMasks struct {
	finder *clone.SecretFinder
	shape  clone.Shape
	// stamps are those of the files from which copies was made, or nil if they must be made anew.
	stamps map[string]nofollow.Stamp
	copies map[string]string
}

// cover gives an input its MaskedFiles, which are kept in dir. c is nil in place.
func (r *realMasks) cover(vault *secrets.Vault, dir string, c *clone.Clone, git gitfile.Layout, input *plan.Input) ([]problem.Notice, error) {
	paths := map[string]string{}
	for _, name := range r.shown(c, input) {
		paths[name] = filepath.Join(input.Project, name)
	}
	if c == nil && git.CommonDir != "" {
		paths[".git/config"] = filepath.Join(git.CommonDir, "config")
	}
	if len(paths) == 0 {
		return nil, nil
	}
	stamps := map[string]nofollow.Stamp{}
	for _, path := range paths {
		stamps[path] = stampOf(path)
	}
	var notices []problem.Notice
	if !maps.EqualFunc(stamps, r.stamps, nofollow.Stamp.Same) {
		var masked map[string][]byte
		masked, notices = maskFiles(vault, input.Project, paths)
		r.stamps, r.copies = nil, map[string]string{}
		for name, content := range masked {
			var err error
			if r.copies[paths[name]], err = storeCopy(dir, content, stamps[paths[name]]); err != nil {
				return nil, problem.New("cannot mask %s, so nothing runs: %w", name, err).Hint("check that the disk has room")
			}
		}
		r.stamps = stamps
	}
	input.MaskedFiles = r.copies
	return notices, nil
}

func stampOf(path string) (stamp nofollow.Stamp) {
	_ = inFolderOf(path, func(folder *nofollow.Dir, base string) (err error) { stamp, err = folder.Stat(base); return err })
	return stamp
}

// tellOfUncovered names the files that the host has saved under a command. A mount falls off a
// file that is replaced, and the inode cannot tell, since the next save may get the same again.
func (r *Run) tellOfUncovered() {
	if r.view == nil || r.view.plan.OwnPaths {
		return
	}
	var names []string
	for _, path := range slices.Sorted(maps.Keys(r.view.input.MaskedFiles)) {
		if r.view.plan.MountAt(path).Role != plan.RoleMasked || secrets.IsBuffer(path) {
			continue
		}
		if now := stampOf(path); now.Exists() && !now.Same(r.covered[path]) {
			name, _ := filepath.Rel(r.session.Project, path)
			names = append(names, name)
		}
	}
	if names != nil {
		r.session.notices.tell("new commands get fakes again; in the clone, without --in-place or --rw, running ones do too",
			"the host saved %s while the command ran, so it may have seen the real values", history.ListSome(names))
	}
}

// shown lists the project's secret files that a command would get from the host. It denies the folders that cannot be searched for them.
func (r *realMasks) shown(c *clone.Clone, input *plan.Input) []string {
	if c != nil {
		if len(input.Policy.RW) == 0 {
			return nil
		}
		return slices.DeleteFunc(c.SecretFiles(), func(name string) bool {
			return !slices.ContainsFunc(input.Policy.RW, func(grant policy.Path) bool {
				return relpath.Holds(hostpath.Real(grant.Path), filepath.Join(input.Project, name))
			})
		})
	}
	if shape := ShapeOf(*input); r.finder == nil || !reflect.DeepEqual(shape, r.shape) {
		r.close()
		r.finder, r.shape = clone.NewSecretFinder(input.Project, shape), shape
	}
	names := r.finder.Files()
	for _, folder := range r.finder.Closed() {
		input.Policy.Deny = append(slices.Clip(input.Policy.Deny), policy.Path{Path: filepath.Join(input.Project, folder), From: "masking, which cannot search it"})
	}
	return names
}

func (r *realMasks) close() {
	if r.finder != nil {
		r.finder.Close()
	}
	*r = realMasks{}
}

// storeCopy names a copy by its content and its original, so that a file which the host has replaced makes another plan.
// The inode alone may be used again.
func storeCopy(dir string, content []byte, original nofollow.Stamp) (string, error) {
	digest := sha256.Sum256(fmt.Appendf(slices.Clip(content), "%d %d %d", original.Inode, original.ChangeTime, original.Mode))
	path := filepath.Join(dir, hex.EncodeToString(digest[:16]))
	if info, err := os.Lstat(path); err == nil && info.Size() == int64(len(content)) {
		return path, nil // A sandbox may have it mounted.
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return path, wholefile.Write(path, content, func(file *os.File) error { return file.Chmod(fs.FileMode(original.Mode).Perm()) })
}

// maskFiles teaches the vault some files, given as their paths by their names in the project. It returns
// the masked form of those that it alters. One that cannot be masked is blank.
func maskFiles(vault *secrets.Vault, project string, paths map[string]string) (masked map[string][]byte, notices []problem.Notice) {
	masked, contents, names := map[string][]byte{}, map[string][]byte{}, slices.Sorted(maps.Keys(paths))
	committed := clone.Committed(project, names)
	for _, name := range names {
		err := inFolderOf(paths[name], func(folder *nofollow.Dir, base string) (err error) {
			contents[name], err = readPlainFile(folder, base, secrets.MaxFileSize)
			return err
		})
		if err == nil && contents[name] != nil {
			_, err = vault.MaskTracked(name, contents[name], committed[name])
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			masked[name], contents[name] = nil, nil
			notices = append(notices, problem.Notice{Message: "cannot mask " + name + ": " + err.Error(), Hint: "correct the file, or deny it"})
		}
	}
	// Again, since one file may mention another's secret.
	for _, name := range names {
		if contents[name] == nil {
			continue
		}
		if shown, _ := vault.MaskTracked(name, contents[name], committed[name]); !bytes.Equal(shown, contents[name]) {
			masked[name] = shown
		}
	}
	return masked, notices
}

func inFolderOf(path string, use func(folder *nofollow.Dir, base string) error) error {
	folder, err := nofollow.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(folder, filepath.Base(path))
}
