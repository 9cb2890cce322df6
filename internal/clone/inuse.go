package clone

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/inuse"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/shellword"
)

// A process goes on writing to a file that was replaced, and those writes are lost. So
// no apply or undo replaces one that a process of the host has open for writing.

// databaseMarks are the files by which PostgreSQL, MySQL, MongoDB, LevelDB, RocksDB and LMDB know their folders.
var databaseMarks = [][]string{{"PG_VERSION"}, {"ibdata1"}, {"WiredTiger"}, {"CURRENT", "LOCK"}, {"data.mdb", "lock.mdb"}}

// hostFiles answers for one folder of the host's, during one pass.
type hostFiles struct {
	dir     *nofollow.Dir
	writers *inuse.Writers
	// databases has the database folder at or above each folder, and folderWriters who works in each of those.
	databases, folderWriters map[string]string
}

// hostFolders has the hostFiles of one pass.
type hostFolders map[*nofollow.Dir]*hostFiles

func (all hostFolders) of(dir *nofollow.Dir, writers *inuse.Writers) *hostFiles {
	if all[dir] == nil {
		all[dir] = &hostFiles{dir, writers, map[string]string{".": ""}, map[string]string{}}
	}
	return all[dir]
}

// databaseFolder returns the folder at or above another that is one database, or "".
func (h *hostFiles) databaseFolder(folder string) string {
	found, known := h.databases[folder]
	if known {
		return found
	}
	lacks := func(name string) bool { mark, _ := h.dir.Stat(path.Join(folder, name)); return !mark.Exists() }
	found = h.databaseFolder(path.Dir(folder))
	if found == "" && !lacks(".") && slices.ContainsFunc(databaseMarks, func(marks []string) bool { return !slices.ContainsFunc(marks, lacks) }) {
		found = folder
	}
	h.databases[folder] = found
	return found
}

// unitOf returns the database that a path belongs to, or else the path.
func (h *hostFiles) unitOf(name string) string {
	if folder := h.databaseFolder(path.Dir(name)); folder != "" {
		return folder
	}
	// DuckDB's log ends in .wal.
	database, _ := sqlitefile.Split(strings.TrimSuffix(name, ".wal"))
	if database != name {
		if found, _ := h.dir.Stat(database); found.Type == nofollow.File && sqlitefile.FitsSize(found.Size) {
			return database
		}
	}
	return name
}

// writer names a process that has a file open for writing, or any other of its database.
func (h *hostFiles) writer(name string, version stamp) (process, unit string) {
	unit = h.unitOf(name)
	if unit == name && version.Type != nofollow.File {
		return "", unit
	}
	if unit == name && !sqlitefile.FitsSize(version.Size) {
		return h.writers.Of(h.dir, name), unit
	}
	process, known := h.folderWriters[unit]
	if !known {
		for _, top := range sqlitefile.Files(unit) {
			_ = h.dir.Walk(top, func(file string, _ stamp) error {
				process = cmp.Or(process, h.writers.Of(h.dir, file))
				return nil
			})
		}
		h.folderWriters[unit] = process
	}
	return process, unit
}

// hostWriters returns a test of who on the host has an item's file open. For an
// automatic apply it also says how the command can work on that file.
func (c *Clone) hostWriters(options ApplyOptions) func(*item) string {
	const maxNotices = 3
	writers, hosts, told := &inuse.Writers{}, hostFolders{}, relpath.Set{}
	return func(it *item) string {
		process, unit := hosts.of(it.area.host, writers).writer(it.path, it.host)
		// A granted file can be written, but not deleted.
		isNew := it.own.Exists() && (it.entry.Notes().Advised == nil || !it.own.Same(*it.entry.Notes().Advised))
		if process != "" && options.Automatic && it.gitFolder == "" && isNew && !told[unit] && len(told) < maxNotices {
			told[unit] = true
			grant, _ := filepath.Rel(cmp.Or(options.Cwd, c.config.Project), path.Join(it.area.path, unit))
			c.notify("to work on the real file, run the command again with --rw "+shellword.QuoteIfNeeded(grant),
				"%s has %s open, so the command's version stays staged", process, it.area.shown(unit))
		}
		if process != "" {
			it.entry.Notes().Advised = new(it.own)
		}
		return process
	}
}

// refuseOpenFiles holds even under force, which could not set those later writes aside.
func (c *Clone) refuseOpenFiles(plan *history.Reversal) error {
	writers, hosts := &inuse.Writers{}, hostFolders{}
	for _, m := range plan.Real {
		if m.Root == "" {
			continue // The private home.
		}
		if process, unit := hosts.of(plan.RealFolder(m), writers).writer(m.Path, m.From.Stamp); process != "" {
			name := history.Place{Root: m.Root, Path: unit}.Shown(c.config.Project)
			return problem.New("%s has %s open for writing", process, name).Hint("stop that, and undo again")
		}
	}
	return nil
}
