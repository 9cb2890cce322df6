package clone

import (
	"bytes"
	"crypto/sha256"
	"io"

	"github.com/parcai/parcai/internal/diff/rename"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// maxCompared is the size of the largest file that is looked at for more than its digest.
const maxCompared = 1 << 20

// digests remembers those of the last review's files, since an editor asks for the status after every write.
type digests struct{ last, now map[digestKey]digest }

type digestKey struct {
	path  string
	stamp stamp
}

// digest identifies a file's content, as it is and with LF for each CRLF. It is zero for one that cannot be read.
type digest struct{ exact, withLF string }

func (d *digests) begin() { d.last, d.now = d.now, map[digestKey]digest{} }

func (d *digests) of(file nofollow.Version) digest {
	key := digestKey{file.Name, file.Stamp}
	sum, known := d.now[key]
	if !known {
		sum = d.last[key]
		if sum.exact == "" {
			sum = digestOf(file)
		}
		d.now[key] = sum
	}
	return sum
}

func digestOf(file nofollow.Version) digest {
	sumOf := func(content []byte) string {
		sum := sha256.Sum256(content)
		return string(sum[:])
	}
	if file.Stamp.Size <= maxCompared {
		content, err := file.Bytes(maxCompared)
		if err != nil {
			return digest{}
		}
		exact := sumOf(content)
		sum := digest{exact, exact}
		if bytes.Contains(content, []byte("\r\n")) && bytes.IndexByte(content, 0) < 0 {
			sum.withLF = sumOf(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))
		}
		return sum
	}
	content, err := file.Open()
	if err != nil {
		return digest{}
	}
	defer content.Close()
	sum := sha256.New()
	if _, err := io.CopyN(sum, content, file.Stamp.Size); err != nil {
		return digest{}
	}
	return digest{exact: string(sum.Sum(nil))}
}

// renaming ties a deleted file to the added one that it became.
type renaming struct {
	from, to   *item
	similarity int
}

// review is what makes a list of changes quicker to read.
type review struct {
	folds map[*item]Fold
	// renames has each under both of its items.
	renames map[*item]*renaming
}

// review takes the staged items at the paths that the user named.
func (c *Clone) review(items []*item, paths []string) review {
	c.digests.begin()
	r := review{c.folds(items, paths), map[*item]*renaming{}}
	// A file that moved to where git ignores it has left the repository, which a deletion says best.
	items = filter(items, func(it *item) bool {
		return it.own.Exists() != it.host.Exists() && r.folds[it].Top == "" && it.database == "" && c.isOrdinary(it)
	})
	for _, kind := range []nofollow.Type{nofollow.File, nofollow.Link} {
		gone := filter(items, func(it *item) bool { return it.host.Type == kind })
		added := filter(items, func(it *item) bool { return it.own.Type == kind })
		if len(gone) == 0 || len(added) == 0 {
			continue
		}
		for _, pair := range rename.Find(c.candidates(gone, (*item).hostVersion), c.candidates(added, (*item).ownVersion)) {
			found := &renaming{gone[pair.From], added[pair.To], pair.Similarity}
			r.renames[found.from], r.renames[found.to] = found, found
		}
	}
	return r
}

func (r review) annotate(change *Change, it *item) {
	change.Fold = r.folds[it]
	switch renamed := r.renames[it]; {
	case renamed == nil:
	case renamed.to == it:
		change.RenamedFrom, change.Similarity = renamed.from.path, renamed.similarity
	default:
		change.RenamedTo, change.Similarity = renamed.to.path, renamed.similarity
	}
}

func (c *Clone) candidates(items []*item, versionOf func(*item) nofollow.Version) []rename.File {
	files := make([]rename.File, len(items))
	for i, it := range items {
		file := versionOf(it)
		files[i] = rename.File{
			Path: it.path, Size: file.Stamp.Size, Digest: func() string { return c.digests.of(file).exact },
			Read: func() []byte {
				content, _ := file.Bytes(maxCompared)
				return content
			},
		}
	}
	return files
}

// Slight names a change that an editor's diff shows as none.
type Slight uint8

// The slight changes.
const (
	OnlyMode Slight = iota + 1
	OnlyLineEnds
)

// slightness returns a test of items, which reads only so many files.
func (c *Clone) slightness() func(*item) Slight {
	files, size := 5000, int64(64<<20)
	return func(it *item) Slight {
		if it.own.Type != nofollow.File || it.host.Type != nofollow.File || it.area != c.areas[0] || it.gitFolder != "" || it.database != "" || it.denied {
			return 0
		}
		before, after := it.hostVersion(), it.ownVersion()
		larger, newMode := max(before.Stamp.Size, after.Stamp.Size), it.own.Mode != it.host.Mode
		if larger > maxCompared || files == 0 || size < larger {
			return 0
		}
		files, size = files-1, size-larger
		switch was, is := c.digests.of(before), c.digests.of(after); {
		case is.exact == "":
		case was.exact == is.exact && newMode:
			return OnlyMode
		case was.exact != is.exact && was.withLF == is.withLF && !newMode:
			return OnlyLineEnds
		}
		return 0
	}
}
