package holder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/dirmove"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/executor/internal/wire"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	overlayFlags = unix.MS_NOSUID | unix.MS_NODEV
	// Whatever the kernel's defaults, the upper folder holds whole files under their own names.
	overlayOptions = "userxattr,index=off,metacopy=off,redirect_dir=nofollow"
)

func (h *holder) overlayPath(name string) string { return filepath.Join(h.scratch, "overlays", name) }

// mount returns the overlay's root folder.
func (h *holder) mount(o plan.Overlay) ([]int, error) {
	if o.Name != filepath.Base(o.Name) || !filepath.IsLocal(o.Name) || o.Name == "." || len(o.Lower) == 0 {
		return nil, fmt.Errorf("the overlay %q needs a plain name and a lower folder", o.Name)
	}
	at := h.overlayPath(o.Name)
	old, mounted := h.overlays[o.Name]
	if mounted && (!slices.Equal(old.Lower, o.Lower) || old.Upper != o.Upper || old.Work != o.Work) {
		return nil, fmt.Errorf("the overlay %q is already mounted with other layers", o.Name)
	}
	if !mounted {
		if err := mountOverlay(o, at); err != nil {
			return nil, fmt.Errorf("cannot mount an overlay of %s: %w", termsafe.Name(o.Lower[len(o.Lower)-1]), err)
		}
		if err := h.recover(o); err != nil {
			return nil, errors.Join(err, unix.Unmount(at, 0))
		}
		h.overlays[o.Name] = o
	}
	root, err := unix.Open(at, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot open the overlay %q: %w", o.Name, err)
	}
	return []int{root}, nil
}

// recover makes whole a folder whose rename a killed supervisor was preparing.
func (h *holder) recover(o plan.Overlay) error {
	root, err := unix.Open(h.overlayPath(o.Name), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("cannot open the overlay %q: %w", o.Name, err)
	}
	defer unix.Close(root)
	journal, err := protocol.OpenJournal(o)
	if err != nil {
		return err
	}
	defer journal.Close()
	return dirmove.Recover(root, journal)
}

func mountOverlay(o plan.Overlay, at string) error {
	// Layers go by descriptor, so that no byte of a path is read as an option.
	var fds []int
	defer func() { wire.CloseAll(fds) }()
	var lower []string
	for _, path := range o.Lower {
		fd, err := rootfs.OpenWithoutLinks(unix.AT_FDCWD, path, unix.O_DIRECTORY)
		if err != nil {
			return fmt.Errorf("%s: %w", termsafe.Name(path), err)
		}
		fds, lower = append(fds, fd), append(lower, rootfs.DescriptorPath(fd))
	}
	for _, path := range []string{o.Upper, o.Work} {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return err
		}
		fd, err := unix.Open(path, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("%s: %w", termsafe.Name(path), err)
		}
		fds = append(fds, fd)
	}
	upper, work := rootfs.DescriptorPath(fds[len(lower)]), rootfs.DescriptorPath(fds[len(lower)+1])
	// The kernel would mount it all the same, and fail when a folder is replaced.
	if _, err := unix.Getxattr(upper, "user.overlay.opaque", nil); errors.Is(err, unix.ENOTSUP) {
		return fmt.Errorf("the filesystem of %s has no extended attributes", termsafe.Name(o.Upper))
	}
	if err := os.MkdirAll(at, 0o700); err != nil {
		return err
	}
	options := fmt.Sprintf("%s,lowerdir=%s,upperdir=%s,workdir=%s", overlayOptions, strings.Join(lower, ":"), upper, work)
	if err := unix.Mount("parcai", at, "overlay", overlayFlags, options); err != nil {
		return explainOverlay(err)
	}
	// Given a work folder that it cannot use, the kernel mounts read-only.
	var fs unix.Statfs_t
	if err := unix.Statfs(at, &fs); err != nil || fs.Flags&unix.ST_RDONLY != 0 {
		_ = unix.Unmount(at, unix.MNT_DETACH)
		return fmt.Errorf("the kernel cannot write in %s", termsafe.Name(o.Work))
	}
	return nil
}

func explainOverlay(err error) error {
	switch {
	case errors.Is(err, unix.ENODEV):
		return fmt.Errorf("the kernel has no overlayfs (%w)", err)
	case errors.Is(err, unix.ELOOP):
		return fmt.Errorf("one layer lies inside another (%w)", err)
	case errors.Is(err, unix.EINVAL):
		return fmt.Errorf("something is mounted below it, or a layer's filesystem cannot serve (%w)", err)
	}
	return err
}

// refresh remounts, which drops every cached name that is not in use.
func (h *holder) refresh(name string) error {
	if _, mounted := h.overlays[name]; !mounted {
		return fmt.Errorf("the overlay %q is not mounted", name)
	}
	if err := unix.Mount("", h.overlayPath(name), "", unix.MS_REMOUNT|overlayFlags, ""); err != nil {
		return fmt.Errorf("cannot refresh the overlay %q: %w", name, err)
	}
	return nil
}

// unmount is never lazy: an overlay that lived on unseen would break the next one.
func (h *holder) unmount(name string) error {
	if _, mounted := h.overlays[name]; !mounted {
		return nil
	}
	for _, s := range h.sandboxes {
		if slices.Contains(s.overlays, name) {
			return fmt.Errorf("cannot unmount the overlay %q while a sandbox shows it: %w", name, unix.EBUSY)
		}
	}
	err := unix.Unmount(h.overlayPath(name), 0)
	// A child that the daemon is starting holds its descriptors until it execs.
	for tries := 0; errors.Is(err, unix.EBUSY) && tries < 50; tries++ {
		time.Sleep(5 * time.Millisecond)
		err = unix.Unmount(h.overlayPath(name), 0)
	}
	if err != nil {
		return fmt.Errorf("cannot unmount the overlay %q: %w", name, err)
	}
	delete(h.overlays, name)
	return nil
}
