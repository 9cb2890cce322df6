package rootfs

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

func isLink(stat *unix.Stat_t) bool { return stat.Mode&unix.S_IFMT == unix.S_IFLNK }

// open opens what the region will show at target. If that is a link, it opens the link.
func (r *region) open(target string) (int, error) {
	if target == r.target {
		return unix.FcntlInt(uintptr(r.source), unix.F_DUPFD_CLOEXEC, 0)
	}
	return OpenWithoutLinks(r.source, "."+target[len(r.target):], unix.O_NOFOLLOW)
}

// lstat describes what the view will have at target.
func (c *Recipe) lstat(target string) (stat unix.Stat_t, err error) {
	r := c.enclosing(target)
	if r.source == virtual {
		kind, made := c.made[madeKey{r, target}]
		if target == r.target {
			kind = unix.S_IFDIR
		} else if !made {
			return stat, unix.ENOENT
		}
		return unix.Stat_t{Mode: kind | 0o755}, nil
	}
	fd, err := r.open(target)
	if err != nil {
		return stat, err
	}
	defer unix.Close(fd)
	return stat, unix.Fstat(fd, &stat)
}

// mountPoint leaves bwrap nothing to make or follow on the host. bwrap cannot mount
// on a link, so for one that no command can change it returns where that leads.
func (c *Recipe) mountPoint(target string, folder bool) (string, error) {
	for range hostpath.MaxLinks {
		r := c.enclosing(target)
		if r.source == virtual {
			return target, c.makeVirtual(r, target, folder)
		}
		text, err := r.prepare(target, folder)
		if err != nil || text == "" {
			return target, err
		}
		if r.writable {
			return "", problem.New("%s is a symbolic link, which bwrap cannot cover", termsafe.Name(target)).
				Hint("replace the link with a file, or use the namespaces backend")
		}
		if !path.IsAbs(text) {
			text = path.Dir(target) + "/" + text
		}
		target = path.Clean(text)
	}
	return "", unix.ELOOP
}

// steps lists the paths from below the region's own down to target.
func (r *region) steps(target string) (steps []string) {
	for at := target; at != r.target; at = path.Dir(at) {
		steps = append(steps, at)
	}
	slices.Reverse(steps)
	return steps
}

func (c *Recipe) makeVirtual(r *region, target string, folder bool) error {
	for _, at := range r.steps(target) {
		want := uint32(unix.S_IFDIR)
		if at == target && !folder {
			want = unix.S_IFREG
		}
		switch kind, made := c.made[madeKey{r, at}]; {
		case !made:
			c.made[madeKey{r, at}] = want
		case kind == unix.S_IFLNK:
			return fmt.Errorf("%s: %w", termsafe.Name(at), errLink)
		case want == unix.S_IFDIR && kind != want:
			return fmt.Errorf("%s: %w", termsafe.Name(at), unix.ENOTDIR)
		case kind == unix.S_IFDIR && kind != want:
			return fmt.Errorf("%s: %w", termsafe.Name(at), unix.EISDIR)
		}
	}
	return nil
}

// prepare makes target where that is allowed. If it is a link, it returns the text.
func (r *region) prepare(target string, folder bool) (link string, _ error) {
	fd, err := r.reach(r.open, target, folder)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	text := make([]byte, unix.PathMax)
	n, _ := unix.Readlinkat(fd, "", text)
	return string(text[:max(n, 0)]), nil
}

func (c *Recipe) addLink(target, text string) error {
	r := c.enclosing(target)
	if _, err := c.lstat(target); err == nil {
		return unix.EEXIST
	}
	if text == "" || strings.Contains(text, "\x00") {
		return unix.EINVAL
	}
	if err := c.makeVirtual(r, path.Dir(target), true); err != nil {
		return err
	}
	c.made[madeKey{r, target}] = unix.S_IFLNK
	c.option("--symlink", text, target)
	return nil
}

// hide covers target. If it does not exist, that is recorded, to be watched.
func (c *Recipe) hide(target string) error {
	stat, err := c.lstat(target)
	switch {
	case errors.Is(err, unix.EACCES):
		// By chmod, or in a user namespace, a command could pass the folder that is in the way.
		return c.hide(path.Dir(target))
	case IsAbsent(err):
		c.add(region{target: target, absent: true})
	case err != nil:
		return err
	case isLink(&stat):
		c.Gaps = append(c.Gaps, termsafe.Name(target)+" is a symbolic link, which bwrap cannot cover: what it leads to is hidden only if a rule names that too")
	case isFolder(&stat):
		c.mount(region{target: target}, c.folderMask)
	default:
		c.mount(region{target: target}, c.fileMask)
	}
	return nil
}

func (c *Recipe) list(folder string) (targets []string, _ error) {
	r := c.enclosing(folder)
	if r.source != virtual {
		return listFolder(r.open, folder)
	}
	for key := range c.made {
		if key.in == r && path.Dir(key.path) == folder {
			targets = append(targets, key.path)
		}
	}
	return targets, nil
}
