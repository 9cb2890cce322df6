package secrets

import (
	"path"
	"strings"
)

// SideFiles returns the commonest fixed names under which editors keep a file's content beside it.
func SideFiles(base string) []string {
	return []string{
		base + ".swp", "." + base + ".swp", "." + base + ".un~", "." + base + ".kate-swp",
		base + "~", "#" + base + "#", base + ".save", base + ".tmp", base + "___jb_tmp___", base + "___jb_old___",
	}
}

// IsBuffer reports an editor's swap or undo file. It holds text in pieces, so it can only be blanked.
func IsBuffer(file string) bool {
	ending := path.Ext(file)
	// Vim counts down from .swp, and .swf is a film.
	return ending == ".un~" || ending == ".kate-swp" || len(ending) == len(".swp") && ending >= ".swg" && ending <= ".swp"
}

// Originals returns the files of which this one may be an editor's side file, or a backup.
func Originals(file string) []string {
	folder, base := path.Split(file)
	if IsBuffer(base) {
		stem := strings.TrimSuffix(base, path.Ext(base))
		return []string{folder + stem, folder + strings.TrimPrefix(stem, ".")}
	}
	if stem := withoutSideMarks(base); stem != base && stem != "" {
		return []string{folder + stem}
	}
	return nil
}

// withoutSideMarks takes off what is added to the name of a file's copy, as in #a#, a~, a.save.1 and a.tmp.123.456.
func withoutSideMarks(name string) string {
	name = strings.TrimRight(strings.Trim(name, "#"), "~")
	name, _, _ = strings.Cut(name, "___jb_")
	stem := strings.TrimRight(name, "0123456789.")
	if ending := path.Ext(stem); backupEndings.has(ending) {
		return strings.TrimSuffix(stem, ending)
	}
	if ending := path.Ext(name); strings.HasPrefix(ending, ".~") {
		return strings.TrimSuffix(name, ending)
	}
	return name
}
