package render

import (
	"fmt"
	"strings"
	"unicode/utf8"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// Stat gives each file of a patch a line, as `git diff --stat` does.
func Stat(files []*parcaiv1.FileStat) string {
	const widestName, widestBar = 50, 30
	names := each(files, func(file *parcaiv1.FileStat) string { return renamedName(file.GetRenamedFrom(), file.GetPath()) })
	var added, removed, most uint64
	width := 0
	for i, file := range files {
		added, removed, most = added+file.GetAdded(), removed+file.GetRemoved(), max(most, file.GetAdded()+file.GetRemoved())
		width = max(width, min(utf8.RuneCountInString(names[i]), widestName))
	}
	bar := func(sign string, lines uint64) string {
		if most > widestBar {
			lines = (lines*widestBar + most - 1) / most
		}
		return strings.Repeat(sign, int(lines))
	}
	var text strings.Builder
	for i, file := range files {
		amount := fmt.Sprintf("%*s %s%s", len(number(most)), number(file.GetAdded()+file.GetRemoved()), bar("+", file.GetAdded()), bar("-", file.GetRemoved()))
		if file.GetBinary() {
			amount = "binary"
		}
		fmt.Fprintf(&text, " %-*s | %s\n", width, names[i], strings.TrimRight(amount, " "))
	}
	if len(files) > 0 {
		fmt.Fprintf(&text, " %s changed, %s added, %s removed\n", Count(len(files), "file"), Count(added, "line"), number(removed))
	}
	return text.String()
}

func renamedName(from, to []byte) string {
	if len(from) == 0 {
		return Name(to)
	}
	return Name(from) + " -> " + Name(to)
}

// StatJSON is the result of diff --stat.
func StatJSON(files []*parcaiv1.FileStat) Object {
	return Object{"files": each(files, func(file *parcaiv1.FileStat) Object {
		object := Object{"added": file.GetAdded(), "removed": file.GetRemoved(), "binary": file.GetBinary()}.With("path", file.GetPath())
		if len(file.GetRenamedFrom()) > 0 {
			object.With("renamed_from", file.GetRenamedFrom())
		}
		return object
	})}
}
