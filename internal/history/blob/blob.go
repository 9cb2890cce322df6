// Package blob stores files' content by its hash.
//
// A file of its own is named by that hash, so equal content is stored once. Many small
// files that come together share a pack, which is far quicker to write.
package blob

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// Small is the size up to which content passes through memory, and may go in a pack.
const Small = 256 << 10

// ErrDamaged says that stored content is missing, or is not what was stored.
var ErrDamaged = errors.New("its stored content is damaged or missing")

// Ref identifies content. It is stored.
type Ref struct {
	// Sum is the content's hash, or "" if that is not known.
	Sum string
	// File holds the content from Offset on. It is "" for content that is not stored.
	File   string
	Offset int64
}

// Store is a folder of content. No command may reach it.
type Store struct{ dir *nofollow.Dir }

// Open opens a store, or makes it.
func Open(path string) (*Store, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := nofollow.Open(path)
	return &Store{dir}, err
}

// Close releases the folder.
func (s *Store) Close() { s.dir.Close() }

// Dir is the open folder. Any file in it that no Ref names may be removed while no batch is open.
func (s *Store) Dir() *nofollow.Dir { return s.dir }

func (s *Store) path(name string) string { return filepath.Join(s.dir.Path(), name) }

// Read returns content of a known size.
func (s *Store) Read(ref Ref, size int64) ([]byte, error) {
	file, err := os.Open(s.path(ref.File))
	if err != nil {
		return nil, damaged(err)
	}
	defer file.Close()
	content := make([]byte, size)
	if _, err := file.ReadAt(content, ref.Offset); err != nil {
		return nil, damaged(err)
	}
	if Sum(content) != ref.Sum {
		return nil, ErrDamaged
	}
	return content, nil
}

func damaged(err error) error {
	if nofollow.IsGone(err) || errors.Is(err, io.EOF) {
		return ErrDamaged
	}
	return err
}

// Sum returns the hash of content.
func Sum(content []byte) string {
	if len(content) > huge {
		digest := newHoleyDigest(int64(len(content)))
		digest.add(0, content)
		return string(digest.Sum(nil))
	}
	sum := sha256.Sum256(content)
	return string(sum[:])
}

// SumOf returns the hash of a file's bytes, or of a link's text.
func SumOf(file nofollow.Version) (string, error) {
	if file.Stamp.Size > huge {
		digest := newHoleyDigest(file.Stamp.Size)
		err := file.EachBlock(block, digest.add)
		return string(digest.Sum(nil)), err
	}
	digest := sha256.New()
	_, err := file.CopyInto(digest)
	return string(digest.Sum(nil)), err
}

// Batch adds content to a store. Put is safe for concurrent use.
type Batch struct {
	store *Store
	// pack is the name of the file for small content, or "".
	pack string

	mu     sync.Mutex
	file   *os.File
	packed *bufio.Writer
	end    int64
	inPack map[string]Ref
	// used is the files that hold the content, and whether the batch has made each.
	used map[string]bool
}

// Begin starts a batch of about count files. Commit or Abort must follow.
func (s *Store) Begin(count int) *Batch {
	const few = 64
	b := &Batch{store: s, inPack: map[string]Ref{}, used: map[string]bool{}}
	if count > few {
		b.pack = "pack-" + rand.Text()
	}
	return b
}

// Put stores a file or link, and returns its attributes too.
func (b *Batch) Put(source nofollow.Version) (Ref, nofollow.Attributes, error) {
	if source.Stamp.Size > Small {
		return b.putLarge(source)
	}
	content := bytes.NewBuffer(make([]byte, 0, source.Stamp.Size+bytes.MinRead))
	attributes, err := source.CopyInto(content)
	if err != nil {
		return Ref{}, nil, err
	}
	ref, err := b.PutBytes(content.Bytes())
	return ref, attributes, err
}

// PutBytes stores content.
func (b *Batch) PutBytes(content []byte) (Ref, error) {
	ref := Ref{Sum: Sum(content)}
	if b.pack != "" && len(content) <= Small {
		return b.addToPack(ref, content)
	}
	ref.File = hex.EncodeToString([]byte(ref.Sum))
	if _, err := b.store.Read(ref, int64(len(content))); err == nil {
		b.note(ref.File, false)
		return ref, nil
	}
	temporary := temporaryName()
	err := os.WriteFile(b.store.path(temporary), content, 0o600)
	return ref, b.place(temporary, ref, err)
}

func temporaryName() string { return "new-" + rand.Text() }

// putLarge hashes the copy, which unlike the source holds still.
func (b *Batch) putLarge(source nofollow.Version) (ref Ref, attributes nofollow.Attributes, err error) {
	dir, temporary := b.store.dir, temporaryName()
	attributes = source.Dir.Attributes(source.Name)
	if err := source.CopyTo(dir, temporary, 0o600); err != nil {
		return ref, nil, err
	}
	copied := dir.Version(temporary)
	ref.Sum, err = SumOf(copied)
	ref.File = hex.EncodeToString([]byte(ref.Sum))
	if len(attributes) > 0 {
		ref.File += "-" + temporary // The copy carries them, so no other file can share it.
	}
	if err == nil && isSound(dir.Version(ref.File), ref) {
		b.note(ref.File, false)
		return ref, attributes, dir.Unlink(temporary)
	}
	return ref, attributes, b.place(temporary, ref, err)
}

func isSound(file nofollow.Version, ref Ref) bool {
	if file.Stamp.Type != nofollow.File {
		return false
	}
	sum, err := SumOf(file)
	return err == nil && sum == ref.Sum
}

// place gives a new file its name, which also mends a damaged one. After a failure it removes the file.
func (b *Batch) place(temporary string, ref Ref, err error) error {
	dir := b.store.dir
	mended := dir.Version(ref.File).Stamp.Exists()
	if err == nil {
		err = dir.Replace(temporary, dir, ref.File)
	}
	if err != nil {
		_ = dir.Unlink(temporary)
		return err
	}
	b.note(ref.File, !mended)
	return nil
}

func (b *Batch) note(file string, made bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used[file] = b.used[file] || made
}

func (b *Batch) addToPack(ref Ref, content []byte) (_ Ref, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if earlier, found := b.inPack[ref.Sum]; found {
		return earlier, nil
	}
	if b.file == nil {
		if b.file, err = os.OpenFile(b.store.path(b.pack), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return ref, err
		}
		b.packed, b.used[b.pack] = bufio.NewWriterSize(b.file, Small), true
	}
	ref.File, ref.Offset = b.pack, b.end
	b.inPack[ref.Sum], b.end = ref, b.end+int64(len(content))
	_, err = b.packed.Write(content)
	return ref, err
}

// Commit makes the content readable, and returns the space that the store has gained.
// With durable it waits for the disk.
func (b *Batch) Commit(durable bool) (added int64, err error) {
	if b.file != nil {
		err = errors.Join(b.packed.Flush(), b.file.Close())
	}
	for file, made := range b.used {
		if made {
			size, _, _ := b.store.dir.Usage(file)
			added += size
		}
		if durable && err == nil {
			err = b.store.dir.Sync(file)
		}
	}
	if durable && err == nil && len(b.used) > 0 {
		err = b.store.dir.Sync(".")
	}
	return added, err
}

// Abort removes what the batch has added, also after a Commit that failed.
func (b *Batch) Abort() {
	if b.file != nil {
		_ = b.file.Close()
	}
	for file, made := range b.used {
		if made {
			_ = b.store.dir.Unlink(file)
		}
	}
}
