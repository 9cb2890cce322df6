package session

import (
	"errors"
	"os"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// realFiles is what a sandbox's grants need while it lives.
type realFiles struct {
	// mounted has the host's file for each mount point in the clone. Replacing one would take its mount away.
	mounted   map[string]os.FileInfo
	databases map[string]*sqlitefile.Hold
	// sharer is the clone that shares the databases, if one does.
	sharer *clone.Clone
}

// open comes before the launch.
func (f *realFiles) open(c *clone.Clone, view plan.Plan, project string, inPlace bool) error {
	var granted []string
	f.mounted, f.databases = map[string]os.FileInfo{}, map[string]*sqlitefile.Hold{}
	for _, mount := range view.Mounts {
		if inPlace || mount.Target == project || !relpath.Holds(project, mount.Target) {
			continue
		}
		f.mounted[mount.Target], _ = os.Lstat(mount.Target)
		if mount.Kind == plan.Writable && !mount.Private {
			granted = append(granted, mount.Target)
		}
	}
	if len(granted) > 0 {
		f.sharer = c
		if err := c.MakeWayFor(granted); err != nil {
			return err
		}
	}
	for _, path := range view.Databases() {
		hold, err := sqlitefile.Open(path)
		if err != nil {
			return err
		}
		if f.sharer != nil {
			err = c.Share(path)
		}
		if err != nil {
			return errors.Join(err, hold.Close())
		}
		f.databases[path] = hold
	}
	return nil
}

// close follows the sandbox's end, or a failure to launch it.
func (f *realFiles) close(to *notices) {
	for path, hold := range f.databases {
		var err error
		if f.sharer != nil {
			err = f.sharer.Unshare(path)
		}
		if err = errors.Join(err, hold.Close()); err != nil {
			to.tell(problem.HintOf(err), "%v", err)
		}
	}
}

// leaveDatabases stops the empty sandboxes that have a real database. Kept warm, one
// would hold side files that the host's last connection has to delete.
func (p *pool) leaveDatabases() {
	p.stopSandboxes(func(box *sandbox) bool { return len(box.real.databases) > 0 && !p.occupied(box) })
}

// leaveReplacedFiles stops the empty sandboxes that have a mount on a file which the host
// has replaced. Through any remount, the overlay would go on showing the earlier one.
func (p *pool) leaveReplacedFiles() {
	p.stopSandboxes(func(box *sandbox) bool {
		for path, mounted := range box.real.mounted {
			if now, _ := os.Lstat(path); mounted != nil && !os.SameFile(now, mounted) {
				return len(box.real.databases) == 0 && !p.occupied(box)
			}
		}
		return false
	})
}
