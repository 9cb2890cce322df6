package gitfile

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// ObjectID is an object's hash, as bytes. "" is no object.
type ObjectID string

// String is the hash as git prints it.
func (id ObjectID) String() string { return hex.EncodeToString([]byte(id)) }

// ParseID reads a hash as git prints it, or returns "".
func ParseID(text string) ObjectID {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != 20 && len(raw) != 32 {
		return ""
	}
	return ObjectID(raw)
}

// The reasons for which an undamaged object is not read.
var (
	ErrNoObject = errors.New("a git object is missing")
	ErrTooLarge = errors.New("a git object is too large")
)

var errDamagedObject = errors.New("a git object is damaged")

// maxObjectSize bounds what is held in memory.
const maxObjectSize = 64 << 20

// Objects reads the objects in some folders like .git/objects. It runs no program and follows no link.
type Objects struct {
	folders []*nofollow.Dir
	packs   []*pack
	effort  effort
}

// effort counts the bytes that were unpacked. A few small trees can spell out billions of paths.
type effort uint64

var errTooMuch = errors.New("there are too many git objects to read")

func (e *effort) spend(size uint64) error {
	const most, costOfObject = 4 << 30, 4 << 10
	if size > maxObjectSize {
		return ErrTooLarge
	}
	*e += effort(size + costOfObject)
	if *e > most {
		return errTooMuch
	}
	return nil
}

// Add takes in one more folder, which Close closes.
func (o *Objects) Add(folder *nofollow.Dir) error {
	o.folders = append(o.folders, folder)
	const mostPackFiles = 1 << 16
	for _, entry := range folder.Entries("pack", mostPackFiles) {
		if name, ok := strings.CutSuffix(entry.Name(), ".idx"); ok {
			p, err := openPack(folder, "pack/"+name)
			if err == nil {
				o.packs = append(o.packs, p)
			} else if !nofollow.IsGone(err) {
				return err
			}
		}
	}
	return nil
}

// Close releases the folders and their packs.
func (o *Objects) Close() {
	for _, p := range o.packs {
		p.close()
	}
	for _, folder := range o.folders {
		folder.Close()
	}
}

func looseName(id ObjectID) string { return id[:1].String() + "/" + id[1:].String() }

// Has reports whether the object is there.
func (o *Objects) Has(id ObjectID) bool {
	for _, p := range o.packs {
		if _, found := p.find(id); found {
			return true
		}
	}
	for _, folder := range o.folders {
		if found, _ := folder.Stat(looseName(id)); found.Type == nofollow.File {
			return true
		}
	}
	return false
}

// IDsIn lists the objects that one file of a folder holds: a loose one, or a pack's index.
func IDsIn(folder *nofollow.Dir, name string) ([]ObjectID, error) {
	if id := ParseID(strings.Replace(name, "/", "", 1)); id != "" {
		return []ObjectID{id}, nil
	}
	name, isIndex := strings.CutSuffix(name, ".idx")
	if !isIndex || !strings.HasPrefix(name, "pack/") {
		return nil, nil
	}
	p, err := openPack(folder, name)
	if err != nil {
		return nil, err
	}
	defer p.close()
	return p.ids()
}

// read returns an object's content, or nil if it is of another kind than the wanted one.
func (o *Objects) read(id ObjectID, wanted string) ([]byte, error) {
	for _, p := range o.packs {
		if offset, found := p.find(id); found {
			return p.read(offset, wanted, &o.effort)
		}
	}
	for _, folder := range o.folders {
		file, _, err := folder.OpenFile(looseName(id))
		if err == nil {
			return readLoose(file, wanted, &o.effort)
		} else if !nofollow.IsGone(err) {
			return nil, err
		}
	}
	return nil, ErrNoObject
}

func readLoose(file *os.File, wanted string, spent *effort) ([]byte, error) {
	defer file.Close()
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return nil, errDamagedObject
	}
	content := bufio.NewReader(inflated)
	header, _ := content.ReadSlice(0)
	var kind string
	var size uint64
	if _, err := fmt.Sscanf(string(header), "%s %d", &kind, &size); err != nil {
		return nil, errDamagedObject
	}
	if kind != wanted {
		return nil, nil
	}
	return readExactly(content, size, spent)
}

func readExactly(from io.Reader, size uint64, spent *effort) ([]byte, error) {
	if err := spent.spend(size); err != nil {
		return nil, err
	}
	content := make([]byte, size)
	if _, err := io.ReadFull(from, content); err != nil {
		return nil, errDamagedObject
	}
	return content, nil
}

// Blob returns a file's content, or nil for another kind of object.
func (o *Objects) Blob(id ObjectID) ([]byte, error) { return o.read(id, "blob") }

// CommitText returns a commit as it is stored, or nil for another kind of object.
func (o *Objects) CommitText(id ObjectID) ([]byte, error) { return o.read(id, "commit") }

// Peel returns what an annotated tag names, and any other id as it is.
func (o *Objects) Peel(id ObjectID) ObjectID {
	text, _ := o.read(id, "tag")
	line, _, _ := strings.Cut(string(text), "\n")
	if named, isTag := strings.CutPrefix(line, "object "); isTag {
		return ParseID(named)
	}
	return id
}

// Commit is what a commit points to.
type Commit struct {
	Tree    ObjectID
	Parents []ObjectID
}

// Commit returns a commit, or nil for another kind of object.
func (o *Objects) Commit(id ObjectID) (*Commit, error) {
	content, err := o.read(id, "commit")
	if content == nil {
		return nil, err
	}
	return ParseCommit(content)
}

// ParseCommit reads what CommitText returned.
func ParseCommit(content []byte) (*Commit, error) {
	commit := &Commit{}
	for line := range strings.Lines(string(content)) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if named := ParseID(value); named != "" && key == "tree" && commit.Tree == "" {
			commit.Tree = named
		} else if named != "" && key == "parent" {
			commit.Parents = append(commit.Parents, named)
		} else {
			break
		}
	}
	if commit.Tree == "" {
		return nil, errDamagedObject
	}
	return commit, nil
}

// TreeEntry is one name in a tree. The zero value is an absent one.
type TreeEntry struct {
	ID     ObjectID
	IsTree bool
	Mode   uint32
}

// emptyTrees is the id of the empty tree, by either hash. Git need not store it.
var emptyTrees = []string{"4b825dc642cb6eb9a060e54bf8d69288fbee4904", "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"}

// Tree lists a tree. That of the id "" is empty.
func (o *Objects) Tree(id ObjectID) (map[string]TreeEntry, error) {
	if id == "" || slices.Contains(emptyTrees, id.String()) {
		return nil, nil
	}
	content, err := o.read(id, "tree")
	if content == nil && err == nil {
		err = errDamagedObject
	}
	entries := map[string]TreeEntry{}
	for len(content) > 0 {
		head, rest, _ := bytes.Cut(content, []byte{0})
		mode, name, ok := strings.Cut(string(head), " ")
		if !ok || len(rest) < len(id) {
			return nil, errDamagedObject
		}
		bits, _ := strconv.ParseUint(mode, 8, 32)
		entries[name], content = TreeEntry{ObjectID(rest[:len(id)]), bits == modeTree, uint32(bits)}, rest[len(id):]
	}
	return entries, err
}

// Lookup returns what a tree has at a path, or "".
func (o *Objects) Lookup(tree ObjectID, path string) (ObjectID, error) {
	found := TreeEntry{ID: tree, IsTree: true}
	for name := range strings.SplitSeq(path, "/") {
		if !found.IsTree {
			return "", nil
		}
		entries, err := o.Tree(found.ID)
		if err != nil {
			return "", err
		}
		found = entries[name]
	}
	return found.ID, nil
}

// Changes visits the files in which a tree differs from each of some others, as a
// commit's does from its parents'. The id of a deleted file is "".
func (o *Objects) Changes(tree ObjectID, others []ObjectID, visit func(path string, id ObjectID) error) error {
	return o.changes("", tree, others, visit)
}

func (o *Objects) changes(prefix string, tree ObjectID, others []ObjectID, visit func(string, ObjectID) error) error {
	if len(prefix) > maxIndexPath {
		return errDamagedObject
	}
	listings, names := make([]map[string]TreeEntry, 1+len(others)), map[string]bool{}
	for i, id := range append([]ObjectID{tree}, others...) {
		var err error
		if listings[i], err = o.Tree(id); err != nil {
			return err
		}
		for name := range listings[i] {
			names[name] = true
		}
	}
	for name := range names {
		// A name may be a file on one side and a folder on another.
		files, trees := make([]ObjectID, len(listings)), make([]ObjectID, len(listings))
		for i, listing := range listings {
			if entry := listing[name]; entry.IsTree {
				trees[i] = entry.ID
			} else {
				files[i] = entry.ID
			}
		}
		var err error
		if firstDiffers(files) {
			err = visit(prefix+name, files[0])
		}
		if err == nil && firstDiffers(trees) {
			err = o.changes(prefix+name+"/", trees[0], trees[1:], visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func firstDiffers(ids []ObjectID) bool {
	if len(ids) == 1 {
		return ids[0] != ""
	}
	return !slices.Contains(ids[1:], ids[0])
}
