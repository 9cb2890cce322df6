package rootfs

import (
	"errors"
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/text/termsafe"
)

// open opens a path of the view. If that is a link, it opens the link itself.
func (b *builder) open(target string) (int, error) {
	return OpenWithoutLinks(b.root, "."+target, unix.O_NOFOLLOW)
}

func (b *builder) mountPoint(target string, folder bool) (int, error) {
	return b.enclosing(target).reach(b.open, target, folder)
}

// reach opens target, and makes it first where that is allowed. It goes from
// descriptor to descriptor, because another sandbox may be changing the folders.
func (r *region) reach(open func(string) (int, error), target string, folder bool) (int, error) {
	fd, err := open(r.target)
	if err != nil {
		return -1, err
	}
	for _, at := range r.steps(target) {
		next, err := ensure(fd, path.Base(at), folder || at != target, r.owner)
		// With no capability to pass a folder that a command has closed, open it again.
		if errors.Is(err, unix.EACCES) && r.owner == private && os.Chmod(DescriptorPath(fd), 0o700) == nil {
			next, err = ensure(fd, path.Base(at), folder || at != target, r.owner)
		}
		unix.Close(fd)
		if err != nil {
			return -1, fmt.Errorf("%s: %w", termsafe.Name(at), err)
		}
		fd = next
	}
	return fd, nil
}

// ensure opens a folder, or else anything that a file can be mounted on.
func ensure(dir int, name string, folder bool, owner owner) (int, error) {
	// A few rounds outlast another sandbox that is making the same mount point.
	for range 8 {
		fd, err := OpenWithoutLinks(dir, name, unix.O_NOFOLLOW)
		switch {
		case errors.Is(err, unix.ENOENT) && owner != host:
			err = create(dir, name, folder)
		case err == nil:
			if err = checkKind(fd, folder, owner); err == nil {
				return fd, nil
			}
			unix.Close(fd)
			if owner == private {
				err = moveAside(dir, name)
			}
		}
		if err != nil {
			return -1, err
		}
	}
	return -1, errors.New("a running command keeps changing it")
}

func checkKind(fd int, folder bool, owner owner) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	switch {
	case isLink(&stat) && (folder || owner == private):
		return errLink
	case folder && !isFolder(&stat):
		return unix.ENOTDIR
	case !folder && isFolder(&stat):
		return unix.EISDIR
	}
	return nil
}

func create(dir int, name string, folder bool) (err error) {
	if folder {
		err = unix.Mkdirat(dir, name, 0o755)
	} else {
		// A sandbox without this mount must not take an empty file for the real one.
		err = unix.Mknodat(dir, name, unix.S_IFREG, 0)
	}
	if errors.Is(err, unix.EEXIST) {
		return nil
	}
	return err
}

// moveAside keeps what a command left in the way under the first free name.
func moveAside(dir int, name string) error {
	const longestStem = 200
	for n := 1; ; n++ {
		aside := fmt.Sprintf("%s.moved-%d", name[:min(len(name), longestStem)], n)
		var stat unix.Stat_t
		if unix.Fstatat(dir, aside, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
			continue
		}
		err := unix.Renameat2(dir, name, dir, aside, unix.RENAME_NOREPLACE)
		if errors.Is(err, unix.EINVAL) {
			// Network filesystems lack the flag.
			err = unix.Renameat(dir, name, dir, aside)
		}
		if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EEXIST) {
			return nil
		}
		return err
	}
}
