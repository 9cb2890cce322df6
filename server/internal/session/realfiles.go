package session

import (
	"errors"
	"os"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// realFiles is what a sandbox's grants need from the session while it lives.
type realFiles struct {
	// mounted has the host's file for each mount point in the clone. Replacing one would take its mount away.
	mounted   map[string]os.FileInfo
	databases map[string]*sqlitefile.Hold
	// close follows the sandbox's end, or a failure to launch it.
	close func()
}

// openRealFiles comes before the launch.
func (s *Session) openRealFiles(view plan.Plan, inPlace bool) (files realFiles, err error) {
	var granted []string
	files = realFiles{mounted: map[string]os.FileInfo{}, databases: map[string]*sqlitefile.Hold{}}
	files.close = func() { s.closeRealFiles(files) }
	for _, mount := range view.Mounts {
		if inPlace || mount.Target == s.Project || !relpath.Holds(s.Project, mount.Target) {
			continue
		}
		files.mounted[mount.Target], _ = os.Lstat(mount.Target)
		if mount.Kind == plan.Writable && !mount.Private {
			granted = append(granted, mount.Target)
		}
	}
	if len(granted) > 0 {
		if err := s.clone.MakeWayFor(granted); err != nil {
			return files, err
		}
	}
	for _, path := range view.Databases() {
		hold, err := sqlitefile.Open(path)
		if err != nil {
			return files, err
		}
		if len(granted) > 0 {
			err = s.clone.Share(path)
		}
		if err != nil {
			return files, errors.Join(err, hold.Close())
		}
		files.databases[path] = hold
	}
	return files, nil
}

func (s *Session) closeRealFiles(files realFiles) {
	for path, hold := range files.databases {
		var err error
		if s.clone != nil {
			err = s.clone.Unshare(path)
		}
		if err = errors.Join(err, hold.Close()); err != nil {
			s.notify(problem.HintOf(err), "%v", err)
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
