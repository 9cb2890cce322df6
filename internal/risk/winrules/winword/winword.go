// Package winword holds the words, paths and variables that PowerShell and CMD share.
package winword

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// Concat makes one word of several.
func Concat(parts ...script.Word) script.Word {
	var word script.Word
	var text strings.Builder
	for _, part := range parts {
		if part.Unknown != "" && word.Unknown == "" {
			word.Unknown, word.Known = part.Unknown, text.Len()+part.Known
		}
		for _, name := range part.Empty {
			if len(word.Empty) < 8 && !slices.Contains(word.Empty, name) {
				word.Empty = append(word.Empty, name)
			}
		}
		text.WriteString(part.Text)
	}
	word.Text = text.String()
	word.Source = word.Text
	return word
}

// From is the word without its first n bytes.
func From(word script.Word, n int) script.Word {
	word.Text, word.Known = word.Text[n:], max(word.Known-n, 0)
	return Globbed(word)
}

// Globbed fills in Glob. Commands match wildcards themselves here, so quotes do not matter.
func Globbed(word script.Word) script.Word {
	word.Glob = ""
	if strings.ContainsAny(word.Text, "*?") {
		word.Glob = strings.NewReplacer(`\`, `\\`, `[`, `\[`).Replace(word.Text)
	}
	return word
}

// HasDrive reports whether a path starts like C: does.
func HasDrive(p string) bool {
	return len(p) > 1 && p[1] == ':' && p[0]|0x20 >= 'a' && p[0]|0x20 <= 'z'
}

// Resolve is the folder that a change from dir to target leads to, in the style of dir.
func Resolve(dir, target script.Word) script.Word {
	to := strings.ReplaceAll(target.Text, `\`, "/")
	switch {
	case HasDrive(to), strings.HasPrefix(to, "//"):
	case strings.HasPrefix(to, "/"):
		if HasDrive(dir.Text) {
			target = Concat(script.Literal(dir.Text[:2]), target)
		}
	case target.Unknown != "" && target.Known == 0:
	default:
		target = Concat(dir, script.Literal("/"), target)
	}
	if len(target.Text) > 4096 {
		return script.Unknown(".", "the folder's path is too long")
	}
	to = strings.ReplaceAll(target.Text, `\`, "/")
	switch {
	case target.Unknown != "":
	case HasDrive(to):
		target.Text = to[:2] + strings.ReplaceAll(path.Clean("/"+to[2:]), "/", `\`)
	case !strings.HasPrefix(target.Text, `\\`):
		target.Text = path.Clean(to)
	}
	return target
}
