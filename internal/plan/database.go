package plan

import (
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// isDatabase also takes an empty file that is named like one.
func isDatabase(path string) bool {
	root, name := hostpath.SplitRoot(path)
	top, err := nofollow.Open(root)
	if err != nil {
		return false
	}
	defer top.Close()
	if found, _ := top.Stat(name); found.Type == nofollow.File && found.Size == 0 {
		return slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, filepath.Ext(name))
	}
	return sqlitefile.IsAt(top, name)
}

// addSideFiles shows those of a granted database, without which a command misses
// commits, or makes its own where nobody else finds them.
func (b *builder) addSideFiles(database Mount) {
	for _, side := range sqlitefile.Sides {
		path := database.Source + side
		if b.secrets.hide(path) {
			continue
		}
		switch f := b.host.lstat(path); {
		case side == sqlitefile.Journal && !b.in.Capabilities.OwnPaths: // A commit deletes it, which a mount forbids.
		case database.Kind == Writable:
			// They are made before the launch.
			b.mounts[path] = Mount{Kind: Writable, Target: path, Source: path, Role: RoleSideFile, Why: database.Why}
		case f.isOrdinary():
			b.bind(path, database)
		}
	}
}

// Databases lists the real databases whose side files have to exist while the sandbox does.
func (p Plan) Databases() (paths []string) {
	for _, m := range p.Mounts {
		if database, side := sqlitefile.Split(m.Source); m.Role == RoleSideFile && side == sqlitefile.WAL {
			paths = append(paths, database)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}
