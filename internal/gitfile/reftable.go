package gitfile

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// A reftable is a list of tables, of which later ones win. Each is a header, blocks of
// refs, blocks of log entries, and a footer that repeats the header and says where the logs are.
const (
	refBlock, logBlock = 'r', 'g'
	blockHeaderSize    = 4
	footerFields       = 5*8 + 4
	logKeySuffix       = 1 + 8
)

// The kinds of a record. A log has only the first two.
const (
	recordDeleted = iota
	recordValue
	recordPeeled
	recordSymbolic
)

var errDamagedTable = errors.New("a reftable is damaged or too large")

type reftable struct {
	dir    *nofollow.Dir
	folder string
	format Format
	list   []string
	// last is the highest update number, and room how many more bytes may be unpacked.
	last   uint64
	room   int
	values map[string]Ref
	logs   map[string]map[uint64]LogEntry
}

func readReftable(dir *nofollow.Dir, folder string, format Format) (Refs, error) {
	t := &reftable{
		dir: dir, folder: path.Join(folder, "reftable"), format: format, room: maxRefsSize,
		values: map[string]Ref{}, logs: map[string]map[uint64]LogEntry{},
	}
	list, err := ReadFile(dir, path.Join(t.folder, "tables.list"), 1<<20)
	if err != nil {
		return nil, err
	}
	t.list = strings.Fields(string(list))
	for _, name := range t.list {
		if strings.Contains(name, "/") {
			return nil, errDamagedTable
		}
		table, err := ReadFile(dir, path.Join(t.folder, name), int64(t.room))
		if err == nil {
			err = t.readTable(table)
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	return t, nil
}

func (t *reftable) All() map[string]Ref { return t.values }

func (t *reftable) Log(name string) (log []LogEntry, _ error) {
	for _, number := range slices.Sorted(maps.Keys(t.logs[name])) {
		// An entry without ids only says that the log exists.
		if e := t.logs[name][number]; e.Old != "" || e.New != "" {
			log = append(log, e)
		}
	}
	return log, nil
}

func (t *reftable) readTable(table []byte) error {
	headerSize := 24
	if bytes.HasPrefix(table, []byte("REFT\x02")) {
		headerSize += 4
	} else if !bytes.HasPrefix(table, []byte("REFT\x01")) {
		return errDamagedTable
	}
	t.room -= len(table)
	end := len(table) - headerSize - footerFields
	if end < headerSize || crc32.ChecksumIEEE(table[end:len(table)-4]) != binary.BigEndian.Uint32(table[len(table)-4:]) {
		return errDamagedTable
	}
	t.last = max(t.last, binary.BigEndian.Uint64(table[16:]))
	logsAt := binary.BigEndian.Uint64(table[end+headerSize+3*8:])
	if logsAt > uint64(end) {
		return errDamagedTable
	}
	return errors.Join(t.readBlocks(table[:end], 0, headerSize, refBlock), t.readBlocks(table[:end], int(logsAt), headerSize, logBlock))
}

// readBlocks reads a run of blocks of one kind. The first block of a table counts the header as its own.
func (t *reftable) readBlocks(table []byte, start, headerSize int, kind byte) error {
	for at := max(start, headerSize); at+blockHeaderSize <= len(table) && table[at] == kind; at = start {
		size := start + int(binary.BigEndian.Uint32(table[at:])&0xffffff) - at - blockHeaderSize
		t.room -= size
		if size < 2 || t.room < 0 {
			return errDamagedTable
		}
		rest, block := bytes.NewReader(table[at+blockHeaderSize:]), make([]byte, size)
		if err := unpackBlock(rest, block, kind); err != nil {
			return errDamagedTable
		}
		if err := t.readRecords(block, kind); err != nil {
			return err
		}
		start = len(table) - len(bytes.TrimLeft(table[len(table)-rest.Len():], "\x00"))
	}
	return nil
}

func unpackBlock(from io.Reader, block []byte, kind byte) (err error) {
	if kind == logBlock {
		if from, err = zlib.NewReader(from); err != nil {
			return err
		}
	}
	if _, err := io.ReadFull(from, block); err != nil || kind != logBlock {
		return err
	}
	// This takes in the checksum, after which the next block starts.
	if n, err := from.Read(make([]byte, 1)); n > 0 || !errors.Is(err, io.EOF) {
		return errDamagedTable
	}
	return nil
}

func (t *reftable) readRecords(block []byte, kind byte) error {
	end := len(block) - 2 - 3*int(binary.BigEndian.Uint16(block[len(block)-2:]))
	if end < 0 {
		return errDamagedTable
	}
	r, key := &recordReader{rest: block[:end]}, ""
	for len(r.rest) > 0 {
		shared, tagged := r.number(), r.number()
		if shared > uint64(len(key)) || t.room < 0 {
			return errDamagedTable
		}
		key = key[:shared] + r.take(tagged>>3)
		t.room -= len(key)
		if kind == logBlock {
			t.readLogEntry(r, key, tagged&7)
		} else {
			t.readRef(r, key, tagged&7)
		}
		if r.damaged {
			return errDamagedTable
		}
	}
	return nil
}

func (t *reftable) readRef(r *recordReader, name string, kind uint64) {
	r.number()
	idSize := uint64(t.format.IDSize())
	var value Ref
	switch kind {
	case recordDeleted:
		delete(t.values, name)
		return
	case recordValue, recordPeeled:
		value.ID = ObjectID(r.take(idSize))
		r.take((kind - recordValue) * idSize)
	case recordSymbolic:
		value.Target = r.text()
	}
	t.values[name] = value
	r.damaged = r.damaged || t.format.checkRef(name, value) != nil
}

func (t *reftable) readLogEntry(r *recordReader, key string, kind uint64) {
	if len(key) <= logKeySuffix || kind > recordValue {
		r.damaged = true
		return
	}
	name, number := key[:len(key)-logKeySuffix], ^binary.BigEndian.Uint64([]byte(key[len(key)-8:]))
	if kind == recordDeleted {
		delete(t.logs[name], number)
		return
	}
	id := func() ObjectID { return unpadded(ObjectID(r.take(uint64(t.format.IDSize())))) }
	e := LogEntry{Old: id(), New: id(), Name: r.text(), Email: r.text(), Time: int64(r.number())}
	e.Zone = int(int16(binary.BigEndian.Uint16([]byte(cmp.Or(r.take(2), "\x00\x00")))))
	e.Message = strings.TrimSuffix(r.text(), "\n")
	if t.logs[name] == nil {
		t.logs[name] = map[uint64]LogEntry{}
	}
	t.logs[name][number] = e
}

// recordReader reads nothing once it has run past the end.
type recordReader struct {
	rest    []byte
	damaged bool
}

func (r *recordReader) take(size uint64) string {
	if size > uint64(len(r.rest)) {
		r.rest, r.damaged = nil, true
		return ""
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return string(taken)
}

func (r *recordReader) number() uint64 {
	value := ^uint64(0)
	for more := true; more; {
		c := cmp.Or(r.take(1), "\x00")[0]
		value, more = (value+1)<<7|uint64(c&0x7f), c&0x80 != 0
	}
	return value
}

func (r *recordReader) text() string { return r.take(r.number()) }
