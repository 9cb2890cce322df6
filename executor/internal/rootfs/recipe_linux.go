package rootfs

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/protocol"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	// virtual is the source of a filesystem that does not exist until bwrap makes it.
	virtual = -1
)

// Recipe is a view as options for bwrap. bwrap goes by paths and follows links, so
// every path is walked here first, and the result must pass Verify.
type Recipe struct {
	Options []string
	// Files are for bwrap to inherit, in order.
	Files []*os.File
	// Program runs this binary in the view.
	Program  string
	Expected []Expected
	Watches  []protocol.Watch
	Gaps     []string

	layout
	firstFD int
	// masks is a folder that holds a file and a folder that nobody may open.
	masks                string
	fileMask, folderMask source
	// sources are by descriptor.
	sources map[int]source
	made    map[madeKey]uint32
}

// source is something of the host's that is held open, and bwrap's name for it.
type source struct {
	fd   int
	name string
	stat unix.Stat_t
}

// madeKey names a file in a virtual filesystem.
type madeKey struct {
	in   *region
	path string
}

// NewRecipe also makes the mount points that the plan needs in the session's folders.
// bwrap will have Files from the descriptor firstFD on. Close the recipe once it is done.
func NewRecipe(p plan.Plan, scratch string, firstFD int) (*Recipe, error) {
	c := &Recipe{firstFD: firstFD, sources: map[int]source{}, made: map[madeKey]uint32{}}
	if err := c.write(p, scratch); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close frees what bwrap needed. Mounts outlive the masks that they show.
func (c *Recipe) Close() {
	for _, file := range c.Files {
		file.Close()
	}
	if c.masks != "" {
		_ = os.RemoveAll(c.masks)
	}
}

func (c *Recipe) write(p plan.Plan, scratch string) error {
	if len(p.Overlays) > 0 || slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool { return m.Kind == plan.CopyOnWrite }) {
		return problem.New("the bubblewrap backend cannot show a folder copy-on-write").Hint("use the copy clone, or the namespaces backend")
	}
	if err := c.makeMasks(scratch); err != nil {
		return fmt.Errorf("cannot use the session's scratch folder: %w", err)
	}
	c.add(region{target: "/", owner: skeleton, source: virtual})
	if err := c.addSystem(); err != nil {
		return fmt.Errorf("cannot make /proc and /dev: %w", err)
	}
	if err := c.mountAll(c, p); err != nil {
		return err
	}
	c.finish()
	return nil
}

func (c *Recipe) option(words ...string) { c.Options = append(c.Options, words...) }

// hold opens a host path until Close.
func (c *Recipe) hold(name string) (source, error) {
	fd, err := OpenWithoutLinks(unix.AT_FDCWD, name, 0)
	if err != nil {
		return source{}, fmt.Errorf("%s: %w", termsafe.Name(name), err)
	}
	return c.keep(fd)
}

func (c *Recipe) keep(fd int) (source, error) {
	s := source{fd: fd, name: DescriptorPath(c.firstFD + len(c.Files))}
	c.Files = append(c.Files, os.NewFile(uintptr(fd), s.name))
	err := unix.Fstat(fd, &s.stat)
	c.sources[fd] = s
	return s, err
}

func (c *Recipe) makeMasks(scratch string) (err error) {
	if scratch, err = RealScratch(scratch); err != nil {
		return err
	}
	if c.masks, err = os.MkdirTemp(scratch, "masks-"); err != nil {
		return err
	}
	if err := os.Mkdir(c.masks+"/folder", 0); err != nil {
		return err
	}
	if err := os.WriteFile(c.masks+"/file", nil, 0); err != nil {
		return err
	}
	if c.folderMask, err = c.hold(c.masks + "/folder"); err != nil {
		return err
	}
	c.fileMask, err = c.hold(c.masks + "/file")
	return err
}

func (c *Recipe) addSystem() error {
	c.option("--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm")
	c.add(region{target: "/dev", owner: skeleton, source: virtual})
	for _, name := range devices {
		c.made[madeKey{c.topmost["/dev"], "/dev/" + name}] = unix.S_IFCHR
	}
	c.add(region{target: "/dev/shm", owner: private, writable: true, source: virtual})
	if err := c.addProgram(); err != nil {
		return err
	}
	// The host's /proc stands in for the new one, which differs in its processes.
	proc, err := c.hold("/proc")
	if err != nil {
		return err
	}
	c.add(region{target: "/proc", source: proc.fd})
	return guardProc(c, func(target string) error {
		c.option("--ro-bind", target, target)
		return nil
	})
}

// addProgram keeps a command from reaching a writable binary through /proc.
func (c *Recipe) addProgram() error {
	fd, err := unix.Open("/proc/self/exe", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	self, err := c.keep(fd)
	if err != nil {
		return err
	}
	// A binary that an upgrade has deleted cannot be mounted, and is not worth writing.
	c.Program = self.name
	if self.stat.Nlink > 0 {
		c.Program = protocol.ProgramPath
		c.mount(region{target: protocol.ProgramPath}, self)
	}
	return nil
}

func (c *Recipe) apply(m plan.Mount) error {
	switch m.Kind {
	case plan.ReadOnly, plan.Writable, plan.Socket, plan.Device:
		return c.show(m)
	case plan.Skeleton:
		if _, err := c.mountPoint(m.Target, true); err != nil {
			return err
		}
		c.option("--tmpfs", m.Target)
		c.add(region{target: m.Target, owner: skeleton, source: virtual})
		return nil
	case plan.Link:
		return c.addLink(m.Target, m.Source)
	default:
		return c.hide(m.Target)
	}
}

func (c *Recipe) show(m plan.Mount) error {
	s, err := c.hold(m.Source)
	if err != nil {
		return err
	}
	if m.Inode != 0 && s.stat.Ino != m.Inode {
		return stale(m.Source)
	}
	// bwrap cannot show a device read-only.
	r := region{writable: m.Kind == plan.Writable || m.Kind == plan.Device}
	if r.writable && m.Private {
		r.owner = private
	}
	if r.target, err = c.mountPoint(m.Target, isFolder(&s.stat)); err != nil {
		return err
	}
	c.mount(r, s)
	return nil
}

func (c *Recipe) mount(r region, s source) {
	option := "--ro-bind"
	if r.writable {
		option = "--bind"
	}
	if s.stat.Mode&unix.S_IFMT == unix.S_IFCHR && r.writable {
		option = "--dev-bind"
	}
	c.option(option, s.name, r.target)
	r.source = s.fd
	c.add(r)
}

func (c *Recipe) finish() {
	// As in builder.pin, the pins go in second views, which /proc then covers.
	var pins []string
	for r, folders := range c.pins() {
		if r.source == virtual {
			continue
		}
		view := "/proc/.pins-" + strconv.Itoa(r.order)
		pins = append(pins, "--ro-bind", c.sources[r.source].name, view)
		for _, folder := range folders {
			pins = append(pins, "--ro-bind", c.folderMask.name, path.Join(view, folder))
		}
	}
	c.Options = append(pins, c.Options...)
	for _, r := range c.regions {
		switch {
		case r.absent || r.target == "/proc" || c.enclosing(r.target) != r:
		case r.owner == skeleton:
			c.option("--remount-ro", r.target)
		case r.source != virtual:
			stat := c.sources[r.source].stat
			c.Expected = append(c.Expected, Expected{Target: r.target, Device: stat.Dev, Inode: stat.Ino, Writable: r.writable})
		}
	}
	c.Watches = c.watches()
}
