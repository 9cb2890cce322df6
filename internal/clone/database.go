package clone

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/clone/layer"
	"github.com/parcai/parcai/internal/clone/track"
	"github.com/parcai/parcai/internal/clone/watch"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/inuse"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// An SQLite database and its side files mean something only together. One side's WAL over
// the other's database is a lost table or a malformed file, so they are staged, in conflict,
// applied and discarded as one. A query rewrites all of them, and is no change.

// databaseUse is what commands have done to a database since it last followed the host.
type databaseUse struct {
	// written says that they may have changed it, and watched that the watcher hears of such writes.
	written, watched bool
	// checkpointed says that the watcher heard of a write to the database's own file.
	checkpointed bool
	// differs is the clone's files when they last turned out to hold something else than the host's.
	differs [3]stamp
}

// database is the files of one, as a scan found them. A member that the clone does not hold has no entry.
type database struct {
	main, journal, index, wal *item
}

func (d database) members() []*item { return []*item{d.main, d.journal, d.index, d.wal} }

// contents is the members that say what the database holds.
func (d database) contents() []*item { return []*item{d.main, d.journal, d.wal} }

// databaseOf returns the database that an item is or belongs to, or "".
func (a *area) databaseOf(it *item) string {
	name, side := sqlitefile.Split(it.path)
	if it.gitFolder != "" || it.denied || side == "" && !sqlitefile.FitsSize(it.own.Size) && !sqlitefile.FitsSize(it.host.Size) ||
		it.own.Type != nofollow.File && it.host.Type != nofollow.File {
		return ""
	}
	if a.databases[name] != nil || sqlitefile.IsAt(a.own, name) || sqlitefile.IsAt(a.host, name) {
		return name
	}
	return ""
}

// judgeDatabases turns the states of single files into those of a whole. It reports
// whether the scan has to be repeated, since it has not seen all of one.
func (s *scanner) judgeDatabases(part track.Scope) (again bool, err error) {
	for _, it := range s.items {
		if it.state == track.InSync || it.state == track.Behind {
			continue
		}
		if name := s.databaseOf(it); name != "" && s.databases[name] == nil {
			s.databases[name] = &databaseUse{written: s.unhandled.Incomplete}
			again = again || part != nil
		}
	}
	if again || len(s.databases)+len(s.shared) == 0 {
		s.addDatabases(part)
		return again, nil
	}
	scanned := map[string]*item{}
	for _, it := range s.items {
		scanned[it.path] = it
	}
	for name := range s.shared {
		// It is the real database's now, until the command hands it over.
		if journal := scanned[name+sqlitefile.Journal]; journal != nil {
			journal.state = track.Frozen
		}
	}
	count := len(s.items)
	for _, name := range slices.Sorted(maps.Keys(s.databases)) {
		hid, err := s.judgeDatabase(s.gather(name, scanned))
		again = again || hid
		if err != nil {
			return false, err
		}
	}
	if len(s.items) > count {
		slices.SortFunc(s.items, func(a, b *item) int { return relpath.Compare(a.path, b.path) })
	}
	return again, nil
}

func (a *area) addDatabases(part track.Scope) {
	for name := range a.databases {
		part.Add(sqlitefile.Files(name)...)
	}
}

// watchLiveDatabases copies up the folder of each database that the host writes. Were a
// command to do that, the watcher could miss its first writes there, and so tell no query from a change.
func (a *area) watchLiveDatabases() {
	for name := range a.unhandled.Paths {
		database, side := sqlitefile.Split(name)
		folder := path.Dir(database)
		if e := a.ledger.Root.Find(folder); side == "" || folder == "." || gitdir.Holds(name) || e != nil && (e.Kept || e.Covers) {
			continue
		}
		if sqlitefile.IsAt(a.host, database) && a.layer.CopyUp(folder) == nil {
			a.markFoldersTakenOver(database)
			a.ledger.Root.Find(folder).Kept = true
			a.ownWatcher.Peek(nil)
		}
	}
}

// gather adds the members that are in sync to the scan's items.
func (s *scanner) gather(name string, scanned map[string]*item) database {
	var members []*item
	for _, file := range sqlitefile.Files(name) {
		it := scanned[file]
		if it == nil {
			it = &item{area: s.area, path: file}
			if e := s.ledger.Root.Find(file); e != nil && e.Known && e.Synced {
				it.entry, it.own, it.host = e, e.Own, e.Base
				s.items = append(s.items, it)
			} else if !s.hidden.MayCover(file) {
				it.host, _ = s.host.Stat(file)
			}
		}
		members = append(members, it)
	}
	return database{members[0], members[1], members[2], members[3]}
}

func (s *scanner) judgeDatabase(d database) (hid bool, err error) {
	name, members := d.main.path, d.members()
	inUse := slices.ContainsFunc(members, func(it *item) bool { _, open := s.open()[it.path]; return open })
	isStaged := slices.ContainsFunc(members, (*item).staged)
	if d.isOdd() || s.shared[name] > 0 || !isStaged && !inUse {
		if e := d.main.entry; e != nil && e.Content != "" {
			e.Content, s.dirty = "", true
		}
		delete(s.databases, name)
		return false, nil
	}
	use := s.databases[name]
	use.note(d, s.ownNews)
	// Also what happened during the scan, which may have seen its effect.
	latest := s.ownWatcher.Peek(sqlitefile.Files(name))
	use.note(d, latest)
	// A connection may have come since the processes were listed.
	inUse = inUse || s.live && slices.ContainsFunc(members, func(it *item) bool { return inuse.Certainly(s.own, it.path) })
	use.written = use.written || !inUse && latest.Details[name]&watch.Writing != 0
	if isStaged && !use.onlyRead(d) && (inUse || !use.holdsTheHosts(d)) {
		use.written = use.written || !inUse // No later query makes it any less of a change.
		return s.stageDatabase(d, inUse)
	}
	for _, it := range members {
		switch {
		case inUse:
			it.state = track.Frozen
		case it.state != track.InSync:
			it.state = track.Behind
		}
	}
	return false, nil
}

// isOdd reports a member that cannot be applied or discarded with the others.
func (d database) isOdd() bool {
	return slices.ContainsFunc(d.members(), func(it *item) bool { return it.denied || it.own.IsFolder() || it.host.IsFolder() })
}

func (use *databaseUse) note(d database, news watch.Report) {
	use.written = use.written || news.Incomplete || news.Details[d.main.path]&watch.Overwritten != 0
	use.checkpointed = use.checkpointed || news.Paths[d.main.path]&watch.Written != 0
	for folder := range relpath.Above(d.main.path) {
		// The writes in a new folder can come before its watch, and its files can have the old ones' inodes.
		use.written = use.written || news.Paths[folder]&watch.Gone != 0 && d.main.entry != nil && d.main.entry.Own.Exists()
	}
	for _, it := range d.contents() {
		if it.entry == nil {
			continue
		}
		e := it.entry
		// An empty log is made anew by each connection.
		replaced := it.own.Size > 0 && it.own.Inode != e.Own.Inode && (e.Own.Exists() || news.Details[it.path]&watch.Renamed != 0)
		// The news may be of what has happened to it since the scan.
		if now, _ := it.area.own.Stat(it.path); replaced && now.Inode == it.own.Inode || e.Notes().Unwatched {
			use.written = true
		}
		e.Notes().Unwatched = false
	}
	for _, log := range []*item{d.journal, d.wal} {
		use.written = use.written || news.Paths[log.path]&watch.Written != 0
	}
	// Before Linux 6.5 no write through an overlay is heard of in its upper folder.
	use.watched = use.watched || news.Details[d.main.path]&watch.Closed != 0 || news.Paths[d.index.path]&watch.Written != 0
}

// onlyRead rests on this: SQLite changes nothing in a database before it has written a log.
func (use *databaseUse) onlyRead(d database) bool {
	if use.written || !d.keepsItsFile() || d.hasNewTime() && !use.checkpointed {
		return false
	}
	return use.watched || !slices.ContainsFunc(d.contents(), func(it *item) bool { return it.entry != nil && !it.own.Like(it.entry.Base) })
}

// hasNewTime is the only trace of a write through a mapping.
func (d database) hasNewTime() bool {
	e := d.main.entry
	if e != nil && e.Own.Exists() {
		return d.main.own.ModTime != e.Own.ModTime
	}
	return e != nil && d.main.own.ModTime > e.Base.ModTime // The host may have written since the overlay copied it.
}

// keepsItsFile reports whether the clone has the database that the host had, whatever is in it.
func (d database) keepsItsFile() bool {
	if d.main.entry == nil {
		return d.main.host.Type == nofollow.File
	}
	base := d.main.entry.Base
	return d.main.own.Type == nofollow.File && base.Type == nofollow.File && d.main.own.Permissions() == base.Permissions()
}

// holdsTheHosts compares what the databases hold, once for each version of the clone's.
func (use *databaseUse) holdsTheHosts(d database) bool {
	shown := func(it *item) nofollow.Version {
		if it.entry == nil {
			return it.hostVersion()
		}
		return it.ownVersion()
	}
	version := [3]stamp{d.main.own, d.journal.own, d.wal.own}
	if !d.keepsItsFile() || use.differs == version {
		return false
	}
	if own := d.digest(shown); own != "" {
		base := ""
		if d.main.entry != nil {
			base = d.main.entry.Content
		}
		if own == base || (base == "" || d.hostChanged()) && own == d.digest((*item).hostVersion) {
			return true
		}
	}
	use.differs = version
	return false
}

// digest identifies what one side's database holds. It is "" in the middle of a transaction.
func (d database) digest(side func(*item) nofollow.Version) string {
	main, journal, log := side(d.main), side(d.journal), side(d.wal)
	if main.Stamp.Type != nofollow.File || journal.Stamp.Exists() && sqlitefile.Begins(journal.Dir, journal.Name, sqlitefile.IsLiveJournal) {
		return ""
	}
	var readers [2]io.ReaderAt
	for i, version := range []nofollow.Version{main, log} {
		if version.Stamp.Exists() {
			file, _, err := version.Dir.OpenFile(version.Name)
			if err != nil {
				return ""
			}
			defer file.Close()
			readers[i] = file
		}
	}
	digest, err := sqlitefile.Digest(readers[0], main.Stamp.Size, readers[1])
	if now, _ := main.Dir.Stat(main.Name); err != nil || !now.Like(main.Stamp) {
		return ""
	}
	return digest
}

// hostChanged passes over a log that is empty, as any connection makes it.
func (d database) hostChanged() bool {
	return slices.ContainsFunc(d.contents(), func(it *item) bool {
		return it.entry != nil && it.entry.HostChanged(it.host) && (it == d.main || it.host.Size > 0 || it.entry.Base.Size > 0)
	})
}

func (s *scanner) stageDatabase(d database, inUse bool) (hid bool, err error) {
	if hid, err = s.holdDatabase(d, inUse); hid || err != nil || d.main.entry == nil {
		return hid, err
	}
	state := track.Changed
	if s.contests(d) {
		state = track.Conflict
	}
	for _, it := range d.members() {
		it.database = d.main.path
		if it == d.main || it.state != track.InSync && it.state != track.Touched {
			it.state = state
		} else {
			it.state = track.Frozen
		}
	}
	return false, nil
}

// holdDatabase makes an overlay hold all of a staged database. SQLite has copied the side
// files that it needs, so any other is the host's later work, or that of a replaced database.
func (s *scanner) holdDatabase(d database, inUse bool) (worked bool, err error) {
	for _, it := range d.members() {
		// A connection may be about to copy its WAL.
		if it.entry != nil || it.host.Type != nofollow.File || inUse && (it == d.index || it == d.wal) {
			continue
		}
		doubt := s.mayHaveMissed(it) || d.main.entry != nil && d.main.entry.Content != ""
		if it == d.main {
			err = s.layer.CopyUp(it.path)
			doubt = true // The side files may be older.
		} else {
			err = s.layer.Delete(it.path)
		}
		if errors.Is(err, fs.ErrExist) || err != nil && layer.IgnoreOutOfReach(err) == nil {
			continue
		}
		if err != nil {
			return worked, err
		}
		s.ledger.Root.Ensure(it.path).Rebase(it.host, doubt)
		worked, s.dirty = true, true
	}
	if !worked {
		return false, nil
	}
	return true, s.layer.Refresh()
}

// contests reports whether the host's database holds something else than the clone's began
// with. A checkpoint, as when the host's program ends, changes only the files.
func (s *scanner) contests(d database) bool {
	e := d.main.entry
	if !d.hostChanged() {
		if e.Content == "" {
			e.Content = d.digest((*item).hostVersion)
			s.dirty = s.dirty || e.Content != ""
		}
		return false
	}
	if e.Content == "" || d.main.host.Permissions() != e.Base.Permissions() {
		return true
	}
	s.dirty = true
	if now := d.digest((*item).hostVersion); now != e.Content {
		if now != "" {
			e.Content, e.Doubt = "", true
		}
		return true
	}
	for _, it := range d.contents() {
		if it.entry != nil && it.entry.HostChanged(it.host) {
			it.entry.Rebase(it.host, false)
		}
	}
	return false
}
