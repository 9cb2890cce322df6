package rootfs

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// builder leaves its few lasting descriptors to the exec that follows it.
type builder struct {
	layout
	spec Spec
	root int
	// masks holds a file and a folder that nobody may open.
	masks int
	// underProc is the folder that /proc covers.
	underProc int
	skeletons []int
}

// Enter builds the view and makes it the root of the caller's mount namespace,
// which must be its own. It returns the paths that can change under it.
func Enter(spec Spec) ([]protocol.Watch, error) {
	unix.Umask(0)
	b := &builder{spec: spec}
	if err := b.begin(); err != nil {
		return nil, diagnose.At(diagnose.Mounts, err)
	}
	if err := b.addProc(); err != nil {
		return nil, diagnose.At(diagnose.Proc, err)
	}
	if err := b.addDev(); err != nil {
		return nil, diagnose.At(diagnose.Mounts, fmt.Errorf("cannot make /dev: %w", err))
	}
	if err := b.mountAll(b, spec.Plan); err != nil {
		return nil, err
	}
	for r, folders := range b.pins() {
		if err := b.pin(r, folders); err != nil {
			return nil, fmt.Errorf("cannot pin the folders of %s: %w", termsafe.Name(r.target), err)
		}
	}
	return b.watches(), diagnose.At(diagnose.Mounts, b.pivot())
}

func (b *builder) begin() (err error) {
	// A later mount of the host's would arrive writable, even in a read-only tree.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	// No grant of a folder above the scratch folder carries the overlays along.
	if err := unix.Mount("", b.spec.Scratch, "", unix.MS_UNBINDABLE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	if b.masks, err = b.scratchFilesystem("masks"); err != nil {
		return err
	}
	if err := errors.Join(unix.Mkdirat(b.masks, "folder", 0), unix.Mknodat(b.masks, "file", unix.S_IFREG, 0)); err != nil {
		return err
	}
	if b.root, err = b.scratchFilesystem("root"); err != nil {
		return err
	}
	b.skeletons = append(b.skeletons, b.root)
	b.add(region{target: "/", owner: skeleton})
	return nil
}

func (b *builder) scratchFilesystem(name string) (int, error) {
	at := filepath.Join(b.spec.Scratch, name)
	if err := os.MkdirAll(at, 0o700); err != nil {
		return -1, err
	}
	if err := unix.Mount("parcai", at, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=0755"); err != nil {
		return -1, os.NewSyscallError("mount", err)
	}
	return OpenWithoutLinks(unix.AT_FDCWD, at, unix.O_DIRECTORY)
}

func (b *builder) apply(m plan.Mount) error {
	switch m.Kind {
	case plan.ReadOnly, plan.Socket:
		return b.show(region{target: m.Target}, m.Source, m.Inode, readOnly)
	case plan.Device:
		return b.show(region{target: m.Target}, m.Source, m.Inode, asDevice)
	case plan.Writable:
		r := region{target: m.Target, writable: true}
		if m.Private {
			r.owner = private
		}
		return b.show(r, m.Source, m.Inode, inert)
	case plan.CopyOnWrite:
		return b.show(region{target: m.Target, owner: overlay, writable: true}, b.spec.Overlays[m.Source], 0, inert)
	case plan.Skeleton:
		return b.addSkeleton(m.Target)
	case plan.Link:
		return b.addLink(m.Target, m.Source)
	default:
		return b.hide(m.Target)
	}
}

// show binds a host path.
func (b *builder) show(r region, source string, inode, attributes uint64) (err error) {
	if r.source, err = OpenWithoutLinks(unix.AT_FDCWD, source, 0); err != nil {
		return fmt.Errorf("%s: %w", termsafe.Name(source), err)
	}
	var stat unix.Stat_t
	if err := unix.Fstat(r.source, &stat); err != nil {
		return err
	}
	if !r.writable || !isFolder(&stat) {
		defer unix.Close(r.source)
	}
	if inode != 0 && stat.Ino != inode {
		return stale(source)
	}
	point, err := b.mountPoint(r.target, isFolder(&stat))
	if err != nil {
		return err
	}
	defer unix.Close(point)
	b.add(r)
	return bind(r.source, "", point, attributes)
}

// addFilesystem mounts a new filesystem, and returns its root.
func (b *builder) addFilesystem(r region, kind string, attributes int, options ...string) (int, error) {
	tree, err := newFilesystem(kind, attributes, options...)
	if err != nil {
		return -1, err
	}
	point, err := b.mountPoint(r.target, true)
	if err != nil {
		return -1, err
	}
	defer unix.Close(point)
	r.source = tree
	b.add(r)
	return tree, attach(tree, point)
}

func (b *builder) addSkeleton(target string) error {
	tree, err := b.addFilesystem(region{target: target, owner: skeleton}, "tmpfs", inert, "mode=0755")
	b.skeletons = append(b.skeletons, tree)
	return err
}

func (b *builder) addLink(target, text string) error {
	parent, err := b.mountPoint(path.Dir(target), true)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	return unix.Symlinkat(text, parent, path.Base(target))
}

// pin keeps folders of a writable mount from being renamed or removed. The kernel
// refuses both for a folder that has a mount on it anywhere in the namespace. So
// those mounts go in a second, unreachable view, where they split nothing.
func (b *builder) pin(r *region, folders []string) error {
	name := ".pins-" + strconv.Itoa(r.order)
	point, err := ensure(b.underProc, name, true, skeleton)
	if err != nil {
		return err
	}
	defer unix.Close(point)
	view, err := cloneTree(r.source, "", readOnly)
	if err != nil {
		return err
	}
	defer unix.Close(view)
	if err := attach(view, point); err != nil {
		return err
	}
	for _, folder := range folders {
		pinned, err := OpenWithoutLinks(view, folder, unix.O_DIRECTORY)
		if err != nil {
			return err
		}
		err = bind(b.masks, "folder", pinned, readOnly)
		unix.Close(pinned)
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) pivot() error {
	for _, tree := range b.skeletons {
		if err := seal(tree); err != nil {
			return err
		}
	}
	if err := unix.Fchdir(b.root); err != nil {
		return os.NewSyscallError("fchdir", err)
	}
	// This stacks the old root on the new one, so it needs no folder of its own.
	if err := unix.PivotRoot(".", "."); err != nil {
		return os.NewSyscallError("pivot_root", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return os.NewSyscallError("umount", err)
	}
	return os.Chdir("/")
}
