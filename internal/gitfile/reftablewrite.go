package gitfile

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"slices"
	"strings"
)

// record is what follows a key in a table.
type record struct {
	kind  uint64
	value []byte
}

// Update adds one table. Git joins it with the others when it next writes.
func (t *reftable) Update(updates []RefUpdate) error {
	if len(updates) == 0 {
		return nil
	}
	first, last := t.last+1, t.last+1
	refs, logs := map[string]record{}, map[string]record{}
	for _, u := range updates {
		deleted := u.Value == Ref{}
		if err := t.format.checkRef(u.Name, u.Value); err != nil && !deleted {
			return err
		}
		refs[u.Name] = refRecord(u.Value)
		if deleted || u.ReplaceLog {
			for number := range t.logs[u.Name] {
				logs[logKey(u.Name, number)] = record{kind: recordDeleted}
			}
		}
		for i, e := range u.Log {
			logs[logKey(u.Name, first+uint64(i))], last = t.logRecord(e), max(last, first+uint64(i))
		}
	}
	table, err := t.encode(first, last, refs, logs)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("0x%012x-0x%012x-%08x.ref", first, last, crc32.ChecksumIEEE(table[:len(table)-4]))
	list := strings.Join(append(t.list, name, ""), "\n")
	return errors.Join(WriteFile(t.dir, path.Join(t.folder, name), table), WriteFile(t.dir, path.Join(t.folder, "tables.list"), []byte(list)))
}

func logKey(name string, number uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(name+"\x00"), ^number))
}

// refRecord starts with the ref's update number, counted from the table's first.
func refRecord(value Ref) record {
	switch {
	case value.Target != "":
		return record{recordSymbolic, appendText([]byte{0}, value.Target)}
	case value.ID != "":
		return record{recordValue, append([]byte{0}, value.ID...)}
	}
	return record{recordDeleted, []byte{0}}
}

func (t *reftable) logRecord(e LogEntry) record {
	value := appendText(appendText([]byte(t.format.padded(e.Old)+t.format.padded(e.New)), e.Name), e.Email)
	value = binary.BigEndian.AppendUint16(appendNumber(value, uint64(e.Time)), uint16(e.Zone))
	// Git must be able to fit the entry in a block of 4 KiB when it joins tables.
	const longest = 2000
	return record{recordValue, appendText(value, strings.ReplaceAll(e.Message[:min(len(e.Message), longest)], "\n", " ")+"\n")}
}

// encode makes a table without alignment, and with one block of each kind.
func (t *reftable) encode(first, last uint64, refs, logs map[string]record) ([]byte, error) {
	header := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte("REFT\x01\x00\x00\x00"), first), last)
	if t.format.SHA256 {
		header = append(header, "s256"...)
		header[4] = 2
	}
	table, logsAt := appendBlock(slices.Clone(header), refBlock, refs), 0
	block := appendBlock(nil, logBlock, logs)
	if max(len(table), len(block)) >= 1<<24 {
		return nil, errors.New("too many refs have changed for one reftable")
	}
	if len(logs) > 0 {
		logsAt = len(table)
		out := bytes.NewBuffer(append(table, block[:blockHeaderSize]...))
		deflate(out, block[blockHeaderSize:])
		table = out.Bytes()
	}
	footer := header
	for _, position := range []int{0, 0, 0, logsAt, 0} {
		footer = binary.BigEndian.AppendUint64(footer, uint64(position))
	}
	return appendWords(append(table, footer...), crc32.ChecksumIEEE(footer)), nil
}

func deflate(out *bytes.Buffer, data []byte) {
	w := zlib.NewWriter(out)
	_, _ = w.Write(data)
	_ = w.Close()
}

// appendBlock ends the records with the places at which a search may start.
func appendBlock(out []byte, kind byte, records map[string]record) []byte {
	start, every := len(out), 16+len(records)>>15
	out = appendWords(out, 0)
	var restarts []byte
	for i, key := range slices.Sorted(maps.Keys(records)) {
		if i%every == 0 {
			restarts = append(restarts, appendWords(nil, uint32(len(out)))[1:]...)
		}
		out = appendNumber(append(out, 0), uint64(len(key))<<3|records[key].kind)
		out = append(append(out, key...), records[key].value...)
	}
	out = binary.BigEndian.AppendUint16(append(out, restarts...), uint16(len(restarts)/3))
	binary.BigEndian.PutUint32(out[start:], uint32(kind)<<24|uint32(len(out)))
	return out
}

func appendText(out []byte, text string) []byte {
	return append(appendNumber(out, uint64(len(text))), text...)
}

// appendNumber writes git's kind of varint, in which no number has two spellings.
func appendNumber(out []byte, number uint64) []byte {
	start := len(out)
	out = append(out, byte(number&0x7f))
	for number >>= 7; number > 0; number >>= 7 {
		number--
		out = append(out, 0x80|byte(number&0x7f))
	}
	slices.Reverse(out[start:])
	return out
}
