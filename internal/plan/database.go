package plan

import (
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/sqlitefile"
)

// isDatabase reports an SQLite database, or an empty file that is named like one.
func isDatabase(path string) bool {
	file, size := openRegular(path)
	if file == nil {
		return false
	}
	defer file.Close()
	if size == 0 {
		return slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, filepath.Ext(path))
	}
	return sqlitefile.IsDatabase(file)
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
			b.mounts[path] = Mount{Kind: Writable, Target: path, Source: path, Why: database.Why}
		case f.isOrdinary():
			b.bind(path, database)
		}
	}
}

// Databases lists the real databases whose side files have to exist while the sandbox does.
func (p Plan) Databases() (paths []string) {
	for _, m := range p.Mounts {
		if database, side := sqlitefile.Split(m.Source); side == sqlitefile.WAL && m.Kind == Writable && !m.Private && m.Inode == 0 {
			paths = append(paths, database)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}
