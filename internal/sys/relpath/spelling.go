package relpath

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/parcai/parcai/internal/sys/hostpath"
)

// Folding says that a filesystem may take names for the same that differ in letter
// case or Unicode normalisation. All that depends on it is safe on one that does
// not. Only tests set it.
var Folding = runtime.GOOS == "darwin"

// Key is equal for all the spellings of a path.
func Key(path string) string {
	if !Folding {
		return path
	}
	return Fold(path)
}

// Fold is equal for the names that APFS takes for the same, on any system.
func Fold(path string) string {
	for i := range len(path) {
		if path[i] >= utf8.RuneSelf {
			return norm.NFD.String(fold(norm.NFD.String(path)))
		}
	}
	return strings.ToLower(path)
}

// fold is Unicode's full case folding of decomposed text. Package cases has it too, but slows the start of parcaictl.
func fold(text string) string {
	var folded strings.Builder
	for _, r := range text {
		switch {
		case r == 'ß', r == 'ẞ':
			folded.WriteString("ss")
		case r == 'ŉ', r == 'և', r == 'ẚ', 'ﬀ' <= r && r <= 'ﬗ': // Ligatures.
			folded.WriteString(norm.NFKD.String(string(r)))
		case r == 'ı':
			folded.WriteRune(r)
		default:
			folded.WriteRune(unicode.ToLower(unicode.ToUpper(r)))
		}
	}
	return folded.String()
}

// MayHold is Holds in any spelling. It is for what refuses, never for what grants.
func MayHold(folder, path string) bool { return Holds(Key(folder), Key(path)) }

// MayHave reports whether path is in the set, in any spelling.
func (s Set) MayHave(path string) bool {
	return s[path] || s.anyKey(path, func(member, path string) bool { return member == path })
}

// MayCover is Covers in any spelling.
func (s Set) MayCover(path string) bool { return s.Covers(path) || s.anyKey(path, Holds) }

func (s Set) anyKey(path string, matches func(member, path string) bool) bool {
	if !Folding || len(s) == 0 {
		return false
	}
	path = Key(path)
	for member := range s {
		if matches(Key(member), path) {
			return true
		}
	}
	return false
}

// dataVolume is a second way to /Users and others on macOS, and no link.
const dataVolume = "/System/Volumes/Data"

// OnDisk spells a clean, absolute path as its folders list it, as far as it exists.
// Resolve its links first: that alone keeps the spelling that was typed.
func OnDisk(path string) string {
	if !Folding || hostpath.IsRoot(path) || !filepath.IsAbs(path) {
		return path
	}
	folder, name := OnDisk(filepath.Dir(path)), filepath.Base(path)
	typed := filepath.Join(folder, name)
	if !hostpath.Exists(typed) {
		return typed
	}
	spelled := filepath.Join(folder, listedAs(folder, name))
	if short, ok := strings.CutPrefix(spelled, dataVolume); ok && hostpath.Same(short, spelled) {
		return short
	}
	return spelled
}

func listedAs(folder, name string) string {
	dir, err := os.Open(folder)
	if err != nil {
		return name
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	key := Key(name)
	if i := slices.IndexFunc(names, func(listed string) bool { return Key(listed) == key }); i >= 0 && !slices.Contains(names, name) {
		return names[i]
	}
	return name
}
