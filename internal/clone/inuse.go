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

// hostFiles answers for the host's files during one pass.
type hostFiles struct {
	processes inuse.Writers
	// databaseAt has the database folder at or above each folder, and writerOf a process that writes each database.
	databaseAt, writerOf map[hostPath]string
}

type hostPath struct {
	dir  *nofollow.Dir
	name string
}

func newHostFiles() *hostFiles {
	return &hostFiles{databaseAt: map[hostPath]string{}, writerOf: map[hostPath]string{}}
}

// databaseFolder returns the folder at or above another that is one database, or "".
func (h *hostFiles) databaseFolder(dir *nofollow.Dir, folder string) string {
	found, known := h.databaseAt[hostPath{dir, folder}]
	if known || folder == "." {
		return found
	}
	lacks := func(name string) bool { mark, _ := dir.Stat(path.Join(folder, name)); return !mark.Exists() }
	found = h.databaseFolder(dir, path.Dir(folder))
	if found == "" && !lacks(".") && slices.ContainsFunc(databaseMarks, func(marks []string) bool { return !slices.ContainsFunc(marks, lacks) }) {
		found = folder
	}
	h.databaseAt[hostPath{dir, folder}] = found
	return found
}

// unitOf returns the database that a path belongs to, or else the path.
func (h *hostFiles) unitOf(dir *nofollow.Dir, name string) string {
	if folder := h.databaseFolder(dir, path.Dir(name)); folder != "" {
		return folder
	}
	// DuckDB's log ends in .wal.
	database, _ := sqlitefile.Split(strings.TrimSuffix(name, ".wal"))
	if database != name {
		if found, _ := dir.Stat(database); found.Type == nofollow.File && sqlitefile.FitsSize(found.Size) {
			return database
		}
	}
	return name
}

// writer names a process that has a file open for writing, or any other of its database, or returns "".
func (h *hostFiles) writer(dir *nofollow.Dir, name string, version stamp) string {
	unit := h.unitOf(dir, name)
	if unit == name && version.Type != nofollow.File {
		return ""
	}
	if unit == name && !sqlitefile.FitsSize(version.Size) {
		return h.processes.Of(dir, name)
	}
	process, known := h.writerOf[hostPath{dir, unit}]
	if !known {
		for _, top := range sqlitefile.Files(unit) {
			_ = dir.Walk(top, func(file string, _ stamp) error {
				process = cmp.Or(process, h.processes.Of(dir, file))
				return nil
			})
		}
		h.writerOf[hostPath{dir, unit}] = process
	}
	return process
}

// adviseOnOpenFiles says how a command can work on the files that its automatic apply left for a
// process of the host. It says nothing of a version that any apply has left before.
func (c *Clone) adviseOnOpenFiles(s staging, left []Left, options ApplyOptions) {
	const maxNotices = 3
	lines, told := relpath.Set{}, relpath.Set{}
	for _, one := range left {
		lines[one.Path] = true
	}
	for _, it := range filter(s.items, func(it *item) bool { return it.gitFolder == "" && !it.denied && lines[it.line()] }) {
		process, notes := s.host.writer(it.area.host, it.path, it.host), it.entry.Notes()
		if process == "" {
			continue
		}
		// A granted file can be written, but not deleted.
		isNew := it.own.Exists() && (notes.Advised == nil || !it.own.Same(*notes.Advised))
		notes.Advised = new(it.own)
		if unit := s.host.unitOf(it.area.host, it.path); options.Automatic && isNew && !told[unit] && len(told) < maxNotices {
			told[unit] = true
			grant, _ := filepath.Rel(cmp.Or(options.Cwd, c.config.Project), path.Join(it.area.path, unit))
			c.notify("to work on the real file, run the command again with --rw "+shellword.QuoteIfNeeded(grant),
				"%s has %s open, so the command's version stays staged", process, it.area.shown(unit))
		}
	}
}

// refuseOpenFiles holds even under force, which could not set those later writes aside.
func (c *Clone) refuseOpenFiles(plan *history.Reversal) error {
	host := newHostFiles()
	for _, m := range plan.Real {
		if m.Root == "" {
			continue // The private home.
		}
		dir := plan.RealFolder(m)
		if process := host.writer(dir, m.Path, m.From.Stamp); process != "" {
			name := history.Place{Root: m.Root, Path: host.unitOf(dir, m.Path)}.Shown(c.config.Project)
			return problem.New("%s has %s open for writing", process, name).Hint("stop that, and undo again")
		}
	}
	return nil
}
