// Package sqlitefile knows the files of an SQLite database, so that they can be
// treated as one. https://www.sqlite.org/fileformat2.html describes them.
package sqlitefile

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// The suffixes of a database's side files.
const (
	// WAL holds commits that the database's own file does not have yet.
	WAL = "-wal"
	// Index is the WAL's table of contents. The first connection rebuilds it.
	Index = "-shm"
	// Journal holds what takes back a transaction that was cut short.
	Journal = "-journal"
)

// Sides lists the suffixes, in the order of their names.
var Sides = []string{Journal, Index, WAL}

// Files lists a database and its side files, in the order of their names.
func Files(database string) []string {
	return []string{database, database + Journal, database + Index, database + WAL}
}

// Split returns the database that a name would be a side file of. Any other name has no suffix.
func Split(name string) (database, suffix string) {
	for _, suffix := range Sides {
		if database, found := strings.CutSuffix(name, suffix); found && database != "" && !strings.HasSuffix(database, "/") {
			return database, suffix
		}
	}
	return name, ""
}

// FitsSize reports whether a database can be that long, which spares a look at most other files.
func FitsSize(size int64) bool { return size > 0 && size%minPageSize == 0 }

const minPageSize, maxPageSize = 512, 65536

func head(file io.ReaderAt, length int) []byte {
	data := make([]byte, length)
	_, _ = file.ReadAt(data, 0)
	return data
}

// isPlain reports whether a file begins as a database does. An encrypted one does not.
func isPlain(file io.ReaderAt) bool {
	return bytes.Equal(head(file, 16), []byte("SQLite format 3\x00"))
}

// isWAL reports whether a file begins as a WAL does, also that of an encrypted database.
func isWAL(file io.ReaderAt) bool { return binary.BigEndian.Uint32(head(file, 4))&^1 == walMagic }

// UsesWAL reports whether a database is in WAL mode.
func UsesWAL(database io.ReaderAt) bool { return head(database, 20)[19] == 2 }

// IsLiveJournal reports whether a journal holds a transaction. One that is over is emptied or zeroed.
func IsLiveJournal(journal io.ReaderAt) bool { return head(journal, 1)[0] != 0 }

// Begins reports whether a file passes one of the tests of a header.
func Begins(dir *nofollow.Dir, name string, as func(io.ReaderAt) bool) bool {
	file, _, err := dir.OpenFile(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return as(file)
}

// IsAt reports whether a path is a database. An encrypted one is known only while it has a WAL.
func IsAt(dir *nofollow.Dir, name string) bool {
	found, _ := dir.Stat(name)
	return found.Type == nofollow.File && FitsSize(found.Size) &&
		(Begins(dir, name, isPlain) || Begins(dir, name+WAL, isWAL))
}
