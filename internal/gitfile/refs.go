package gitfile

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/sys/nofollow"
)

// maxRefsSize bounds a file of refs or a reflog, and all of a reftable.
const maxRefsSize = 256 << 20

// Format is how a repository stores things.
type Format struct{ SHA256, Reftable bool }

// FormatOf reads the format from a repository's config.
func FormatOf(config []Setting) (format Format, err error) {
	for _, s := range config {
		switch name := s.Name(); {
		case name == "extensions.objectformat" && (s.Value == "sha1" || s.Value == "sha256"):
			format.SHA256 = s.Value == "sha256"
		case name == "extensions.refstorage" && (s.Value == "files" || s.Value == "reftable"):
			format.Reftable = s.Value == "reftable"
		case name == "extensions.objectformat", name == "extensions.refstorage", name == "extensions.compatobjectformat":
			return format, fmt.Errorf("%s = %q is not supported", name, s.Value)
		}
	}
	return format, nil
}

// IDSize is the length of an ObjectID.
func (f Format) IDSize() int {
	if f.SHA256 {
		return sha256.Size
	}
	return sha1.Size
}

// Ref is the value of a ref: an object, or the name of another ref. The zero value is no ref.
type Ref struct {
	ID     ObjectID
	Target string
}

// LogEntry is one line of a reflog.
type LogEntry struct {
	Old, New    ObjectID
	Name, Email string
	Time        int64
	// Zone is as it is printed: -700 for -0700.
	Zone    int
	Message string
}

// RefUpdate sets a ref, or with the zero Value deletes it and its log.
type RefUpdate struct {
	Name  string
	Value Ref
	// Log is added to the ref's log, or with ReplaceLog takes its place.
	Log        []LogEntry
	ReplaceLog bool
}

// Refs is the refs of one git folder, however they are stored.
type Refs interface {
	// All has HEAD and what lies below refs/. A reftable also has others like ORIG_HEAD, which are otherwise plain files.
	All() map[string]Ref
	// Log returns a reflog, the oldest entry first.
	Log(name string) ([]LogEntry, error)
	// Update writes to the folder, once, and takes no lock. It is for a copy that no git is using.
	Update(updates []RefUpdate) error
}

// ReadRefs reads the refs in a folder of dir. A linked worktree's folder has only its own.
func ReadRefs(dir *nofollow.Dir, folder string, format Format) (Refs, error) {
	if format.Reftable {
		return readReftable(dir, folder, format)
	}
	return readRefFiles(dir, folder, format)
}

// IsRefName reports whether git takes name for a ref below refs/. Such a name is safe as a path.
func IsRefName(name string) bool {
	return name != "" && HeadRef([]byte("ref:"+name)) == name && !strings.HasSuffix(name, ".") && !strings.Contains(name, "@{")
}

// IsRootName reports a name like HEAD or MERGE_MSG.
func IsRootName(name string) bool {
	return name != "" && madeOf(name, func(c byte) bool { return 'A' <= c && c <= 'Z' || c == '_' || c == '-' })
}

func (f Format) checkRef(name string, value Ref) error {
	if !IsRefName(name) && !IsRootName(name) || len(value.ID) != f.IDSize() && !IsRefName(value.Target) {
		return fmt.Errorf("the ref %q is damaged", name)
	}
	return nil
}

// padded and unpadded convert between "" and the zeros that stand for it in a log.
func (f Format) padded(id ObjectID) ObjectID {
	return id + ObjectID(make([]byte, f.IDSize()-len(id)))
}

func unpadded(id ObjectID) ObjectID {
	if strings.Trim(string(id), "\x00") == "" {
		return ""
	}
	return id
}
