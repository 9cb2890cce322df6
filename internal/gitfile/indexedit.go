package gitfile

import (
	"bytes"
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
)

// Index is all of an index, to be changed and written again.
type Index struct {
	// Entries is in git's order: by path, then by stage.
	Entries []Entry

	version    uint32
	idSize     int
	extensions [][]byte
	link       []byte
}

// Entry is one path of an index. A sparse index also has folders, whose paths end in a slash.
type Entry struct {
	Path string
	ID   ObjectID
	Mode uint32
	Stat Stat

	flags uint32
}

// Stat is what git knows a file by, so as not to read it again. Each number is cut to 32 bits.
type Stat struct {
	ChangeTime, ModTime           Time
	Device, Inode, UID, GID, Size uint32
}

// Time is a time in an index.
type Time struct{ Seconds, Nanos uint32 }

// TimeOf converts from nanoseconds.
func TimeOf(nanos int64) Time { return Time{uint32(nanos / 1e9), uint32(nanos % 1e9)} }

// Skip is the flags that keep git from looking at an entry's file.
type Skip uint32

// SkipAlways is both of them. A sparse checkout clears skip-worktree, and
// assume-unchanged alone does not stop `git reset --hard`.
const SkipAlways Skip = flagSkipWorktree | flagAssumeValid

// Skip returns the entry's flags of that kind.
func (e *Entry) Skip() Skip { return Skip(e.flags) & SkipAlways }

// SetSkip replaces them.
func (e *Entry) SetSkip(skip Skip) { e.flags = e.flags&^uint32(SkipAlways) | uint32(skip) }

// IsFile reports whether the entry is a file or link whose content git holds, and is not in conflict.
func (e *Entry) IsFile() bool {
	return e.flags&(flagStage|flagIntentToAdd) == 0 && !e.IsSubmodule() && !e.IsFolder()
}

// SameContent reports whether two entries stage the same thing, whatever their stat data and Skip flags.
func (e *Entry) SameContent(other *Entry) bool {
	return e.ID == other.ID && e.Mode == other.Mode && (e.flags^other.flags)&(flagStage|flagIntentToAdd) == 0
}

// IsFolder reports whether the entry stands for all of a folder, in a sparse index.
func (e *Entry) IsFolder() bool { return e.Mode&modeType == modeTree }

// IsSubmodule reports whether the entry names a commit of another repository.
func (e *Entry) IsSubmodule() bool { return e.Mode&modeType == modeSubmodule }

const (
	modeType      = 0o170000
	modeTree      = 0o040000
	modeSubmodule = 0o160000
)

// Find returns the first entry of a path, or nil.
func (x *Index) Find(path string) *Entry {
	at, found := slices.BinarySearchFunc(x.Entries, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) })
	if !found {
		return nil
	}
	return &x.Entries[at]
}

// With returns an index like x that has other entries, and so none of its caches.
func (x *Index) With(entries []Entry) *Index {
	with := &Index{Entries: entries, version: x.version, idSize: x.idSize}
	if slices.ContainsFunc(entries, func(e Entry) bool { return e.IsFolder() }) {
		with.extensions = [][]byte{[]byte("sdir\x00\x00\x00\x00")}
	}
	return with
}

// EmptyIndex is what git takes a missing index for.
func EmptyIndex(format Format) *Index { return &Index{version: 2, idSize: format.IDSize()} }

// Covers reports whether a path has an entry, or lies in a folder that has.
func (x *Index) Covers(path string) bool {
	for i := range len(path) {
		if path[i] == '/' && x.Find(path[:i+1]) != nil {
			return true
		}
	}
	return x.Find(path) != nil
}

// Digest identifies what an index stages. It ignores stat data, caches and how the
// index is stored, so a refresh leaves it alone.
func (x *Index) Digest() string {
	sum := sha256.New()
	var record []byte
	for _, e := range x.Entries {
		record = appendWords(record[:0], e.Mode, e.flags&stagedFlags)
		record = append(append(append(record, e.ID...), e.Path...), 0)
		sum.Write(record)
	}
	for _, extension := range x.extensions {
		// Optional extensions, the caches, start with a capital letter.
		if (extension[0] < 'A' || extension[0] > 'Z') && !bytes.HasPrefix(extension, []byte("sdir")) {
			sum.Write(extension)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// ParseIndex reads an index. If it is split, sibling is asked for the other part, by
// its name in the same folder.
func ParseIndex(index []byte, sibling func(name string) []byte) (*Index, error) {
	x, err := readIndex(index, parseEntries)
	if err != nil || x.link == nil {
		return x, err
	}
	return x, x.join(sibling)
}

func parseEntries(r *indexReader) (*Index, error) {
	x := &Index{version: r.version, idSize: r.idSize, Entries: make([]Entry, 0, min(int(r.unread), len(r.rest)/entryStatSize))}
	// A path is stored as an edit of the last, so a small file could fill the memory.
	room := 16*len(r.rest) + 1<<20
	for r.next() {
		room -= len(r.path)
		if room < 0 {
			return nil, errDamagedIndex
		}
		word := func(i int) uint32 { return binary.BigEndian.Uint32(r.stat[4*i:]) }
		x.Entries = append(x.Entries, Entry{
			Path: string(r.path), ID: ObjectID(r.id), Mode: r.mode(), flags: r.flags &^ (flagPathLength | flagExtended),
			Stat: Stat{Time{word(0), word(1)}, Time{word(2), word(3)}, word(4), word(5), word(7), word(8), word(9)},
		})
	}
	return x, r.extensions(func(extension []byte) {
		switch string(extension[:4]) {
		case "link":
			x.link = bytes.Clone(extension[extensionHeaderSize:])
		case "EOIE", "IEOT", "FSMN": // Caches that go by offsets or by stat data. Git makes them again.
		default:
			x.extensions = append(x.extensions, bytes.Clone(extension))
		}
	})
}

// Encode returns the index as one file, which is never split.
func (x *Index) Encode() []byte {
	version := x.version
	if version == 2 && slices.ContainsFunc(x.Entries, func(e Entry) bool { return e.flags>>16 != 0 }) {
		version = 3
	}
	out := appendWords([]byte("DIRC"), version, uint32(len(x.Entries)))
	previous := ""
	for _, e := range x.Entries {
		start, s := len(out), e.Stat
		out = appendWords(out, s.ChangeTime.Seconds, s.ChangeTime.Nanos, s.ModTime.Seconds, s.ModTime.Nanos, s.Device, s.Inode, e.Mode, s.UID, s.GID, s.Size)
		out = append(out, e.ID...)
		flags := uint16(e.flags) | uint16(min(len(e.Path), flagPathLength))
		if extended := e.flags >> 16; extended != 0 {
			out = appendWords(out, uint32(flags|flagExtended)<<16|extended)
		} else {
			out = binary.BigEndian.AppendUint16(out, flags)
		}
		if version == 4 {
			out, previous = appendEditedPath(out, previous, e.Path), e.Path
		} else {
			out = append(out, e.Path...)
			out = append(out, make([]byte, 8-(len(out)-start)%8)...)
		}
	}
	out = append(out, slices.Concat(x.extensions...)...)
	if x.idSize == sha256.Size {
		sum := sha256.Sum256(out)
		return append(out, sum[:]...)
	}
	sum := sha1.Sum(out)
	return append(out, sum[:]...)
}

func appendWords(out []byte, words ...uint32) []byte {
	for _, word := range words {
		out = binary.BigEndian.AppendUint32(out, word)
	}
	return out
}

func appendEditedPath(out []byte, previous, path string) []byte {
	shared := 0
	for shared < min(len(previous), len(path)) && previous[shared] == path[shared] {
		shared++
	}
	out = appendNumber(out, uint64(len(previous)-shared))
	return append(append(out, path[shared:]...), 0)
}

// join adds the shared part of a split index. The link names it, and lists which of
// its entries are deleted, and which are replaced by this part's first ones.
func (x *Index) join(sibling func(name string) []byte) error {
	if len(x.link) < x.idSize {
		return errDamagedIndex
	}
	id, bitmaps := ObjectID(x.link[:x.idSize]), x.link[x.idSize:]
	if strings.Trim(string(id), "\x00") == "" {
		return nil
	}
	shared, err := readIndex(sibling("sharedindex."+id.String()), parseEntries)
	if err != nil {
		return err
	}
	deleted, replaced := make([]bool, len(shared.Entries)), make([]bool, len(shared.Entries))
	if len(bitmaps) > 0 && (!readBitmap(&bitmaps, deleted) || !readBitmap(&bitmaps, replaced)) {
		return errDamagedIndex
	}
	own, kept := x.Entries, shared.Entries[:0]
	for i, e := range shared.Entries {
		if replaced[i] {
			if len(own) == 0 {
				return errDamagedIndex
			}
			own[0].Path = e.Path
			e, own = own[0], own[1:]
		}
		if !deleted[i] {
			kept = append(kept, e)
		}
	}
	order := func(a, b Entry) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.flags&flagStage, b.flags&flagStage))
	}
	x.Entries = slices.Concat(own, kept)
	slices.SortStableFunc(x.Entries, order)
	x.Entries = slices.CompactFunc(x.Entries, func(a, b Entry) bool { return order(a, b) == 0 })
	return nil
}

// readBitmap takes an EWAH bitmap off data. Its words are each a run of equal bits
// with a count of the literal words that follow, and then those.
func readBitmap(data *[]byte, bits []bool) (ok bool) {
	const header, trailer = 8, 4
	if len(*data) < header {
		return false
	}
	end := header + 8*int64(binary.BigEndian.Uint32((*data)[4:]))
	if end+trailer > int64(len(*data)) {
		return false
	}
	at, literals := uint64(0), uint64(0)
	for raw := range slices.Chunk((*data)[header:end], 8) {
		word := binary.BigEndian.Uint64(raw)
		length, pattern := uint64(64), word
		if literals > 0 {
			literals--
		} else {
			length, pattern, literals = 64*uint64(uint32(word>>1)), -(word & 1), word>>33
		}
		for i := at; i < min(at+length, uint64(len(bits))); i++ {
			bits[i] = pattern>>(i%64)&1 != 0
		}
		at += length
	}
	*data = (*data)[end+trailer:]
	return true
}
