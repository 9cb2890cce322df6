package clone

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/parcai/parcai/internal/sys/relpath"
)

// look is what a user sees at a path. The zero value is nothing.
type look struct {
	kind byte // 'f', 'd' or 'l'
	mode fs.FileMode
	text string
}

type node struct {
	look
	modTime, changeTime int64
	inode               uint64
}

func (n node) exists() bool { return n.kind != 0 }

func (n node) isFolder() bool { return n.kind == 'd' }

func (n node) String() string {
	if !n.exists() {
		return "nothing"
	}
	return fmt.Sprintf("%c%o:%s", n.kind, n.mode, n.text)
}

// tree is a plain folder, by path.
type tree map[string]node

func readTree(root string) tree {
	found := tree{}
	var read func(folder string)
	read = func(folder string) {
		for _, entry := range must(os.ReadDir(root + "/" + folder)) {
			name := relpath.Join(folder, entry.Name())
			info := must(os.Lstat(root + "/" + name))
			var stat unix.Stat_t
			check(unix.Lstat(root+"/"+name, &stat))
			n := node{look{'f', info.Mode().Perm(), ""}, stat.Mtim.Nano(), stat.Ctim.Nano(), stat.Ino}
			switch {
			case info.IsDir():
				n = node{look: look{'d', n.mode, ""}}
				read(name)
			case info.Mode().IsRegular():
				n.text = string(must(os.ReadFile(root + "/" + name)))
			default:
				n.kind, n.text = 'l', must(os.Readlink(root+"/"+name))
			}
			found[name] = n
		}
	}
	read(".")
	return found
}

func (t tree) set(name string, n node) {
	if t[name] = n; !n.exists() {
		delete(t, name)
	}
}

// pathsOf lists the paths of all the trees, each folder before what it holds.
func pathsOf(trees ...tree) (names []string) {
	for _, t := range trees {
		names = slices.AppendSeq(names, maps.Keys(t))
	}
	slices.SortFunc(names, relpath.Compare)
	return slices.Compact(names)
}

func differing(a, b tree) []string {
	return slices.DeleteFunc(pathsOf(a, b), func(name string) bool { return a[name].look == b[name].look })
}

func anyBelow(folder string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, folder+"/") })
}

// related reports whether any of names is at, above or below a path.
func related(name string, names []string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return relpath.Holds(name, other) || relpath.Holds(other, name) })
}

// editor makes random edits. No two versions that it writes have the same text.
type editor struct {
	versions int
	// tail, if set, ends each file, and lets edits add lines after it.
	tail string
}

// oddName is not UTF-8, where the filesystem allows that.
func oddName() string {
	if runtime.GOOS == "darwin" {
		return "a-\n"
	}
	return "a-\n\xff"
}

func drawPath(t *rapid.T, now tree) string {
	folders := []string{"."}
	for _, name := range pathsOf(now) {
		if now[name].isFolder() && strings.Count(name, "/") < 2 {
			folders = append(folders, name)
		}
	}
	return relpath.Join(rapid.SampledFrom(folders).Draw(t, "folder"), rapid.SampledFrom([]string{"a", "b", oddName()}).Draw(t, "name"))
}

// edit changes a folder, and returns the paths that it meddled with.
func (e *editor) edit(t *rapid.T, root string) []string {
	now := readTree(root)
	name := drawPath(t, now)
	old, full := now[name], root+"/"+name
	how := rapid.SampledFrom([]string{"write", "folder", "save", "remove", "filled folder", "chmod", "link", "rename", "write", "touch"}).Draw(t, "how")
	text := e.drawText(t, how, old.kind == 'f', old.text)
	t.Logf("  %s %q (%q) with %q", how, name, old, text)
	defer unlock(root, now, path.Dir(name))()
	switch {
	case how == "write" && old.kind == 'f' && old.mode&0o200 != 0:
		check(os.WriteFile(full, []byte(text), 0o644))
	case how == "chmod" && old.kind == 'f':
		check(os.Chmod(full, old.mode^rapid.SampledFrom([]fs.FileMode{0o111, 0o200}).Draw(t, "bits")))
	case how == "chmod" && old.isFolder():
		check(os.Chmod(full, old.mode^rapid.SampledFrom([]fs.FileMode{0o200, 0o055}).Draw(t, "bits")))
	case how == "touch" && old.kind == 'f':
		check(os.Chtimes(full, time.Time{}, time.Unix(int64(e.versions), 0)))
	case how == "save" && !old.isFolder():
		check(os.WriteFile(full+"~", []byte(text), 0o644))
		check(os.Rename(full+"~", full))
	case how == "rename" && old.exists():
		to := drawPath(t, now)
		if related(name, []string{to}) || old.isFolder() && old.mode&0o200 == 0 {
			return nil
		}
		defer unlock(root, now, path.Dir(to))()
		removeTree(root, now, to)
		// Outside a sandbox an overlay cannot rename the host's folders.
		if err := os.Rename(full, root+"/"+to); !errors.Is(err, syscall.EXDEV) {
			check(err)
		}
		return []string{name, to}
	default:
		removeTree(root, now, name)
		create(full, how, text)
	}
	return []string{name}
}

// retype gives a file, if there is one, another's text and mode.
func retype(root, name string, like node) {
	if readTree(root)[name].kind == 'f' {
		check(errors.Join(os.Chmod(root+"/"+name, 0o600), os.WriteFile(root+"/"+name, []byte(like.text), 0), os.Chmod(root+"/"+name, like.mode)))
	}
}

func create(full, how, text string) {
	switch how {
	case "remove":
	case "link":
		check(os.Symlink(text, full))
	case "folder":
		check(os.Mkdir(full, 0o755))
	case "filled folder":
		check(os.Mkdir(full, 0o755))
		check(os.WriteFile(full+"/a", []byte(text), 0o644))
	default:
		check(os.WriteFile(full, []byte(text), 0o644))
	}
}

func unlock(root string, now tree, folder string) (relock func()) {
	mode := now[folder].mode
	if folder == "." || mode&0o200 != 0 {
		return func() {}
	}
	check(os.Chmod(root+"/"+folder, mode|0o200))
	return func() { check(os.Chmod(root+"/"+folder, mode)) }
}

func removeTree(root string, now tree, top string) {
	names := slices.DeleteFunc(pathsOf(now), func(name string) bool { return !relpath.Holds(top, name) })
	for _, name := range names {
		if now[name].isFolder() {
			unlock(root, now, name)
		}
	}
	for _, name := range slices.Backward(names) {
		check(os.Remove(root + "/" + name))
	}
}

func (e *editor) drawText(t *rapid.T, how string, isFile bool, old string) string {
	e.versions++
	text := fmt.Sprintf("v%03d", e.versions)
	switch {
	case how == "write" && e.tail != "" && isFile:
		_, rest, _ := strings.Cut(old, "\n")
		return rapid.SampledFrom([]string{text + "\n" + rest, old + text + "\n"}).Draw(t, "text")
	case how != "link":
		return text + e.tail
	}
	return text
}
