package rules

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// Replacement is an everyday write, which loses something only if its path exists.
type Replacement struct {
	Path script.Word
	// Sources land in Path under their own names, if that is a folder.
	Sources []script.Word
	// Moves says that Path is taken away, and Follows that a link there is written through.
	Moves, Follows bool
	// Edits says that the new content is made from the old.
	Edits bool
}

// Replacements returns the paths that a call would overwrite or move.
func Replacements(call script.Call) []Replacement {
	switch family(call) {
	case "cp", "mv", "ln", "install", "gcp", "gmv", "gln", "ginstall":
		return placed(call)
	case "tee":
		if args := gnu(call, ""); !args.has("a append") {
			return replacing(args.operands, Replacement{Follows: true})
		}
	case "sed", "gsed":
		args := syntax{values: "e f l expression file line-length", optional: "i", prefixes: true}.read(call.Argv[1:])
		return edited(args, "e f expression file", args.has("follow-symlinks"))
	case "perl":
		return edited(syntax{values: "e E I", optional: "i M m F x C d D", ordered: true}.read(call.Argv[1:]), "e E", false)
	case "curl":
		return downloaded(call)
	case "wget":
		args := syntax{values: "O o T t U P output-document output-file"}.read(call.Argv[1:])
		return replacing(keep(args.values("O o output-document output-file"), isNamed), Replacement{Follows: true})
	}
	return nil
}

func isNamed(word script.Word) bool { return word.Text != "-" }

func replacing(paths []script.Word, how Replacement) (all []Replacement) {
	for _, how.Path = range paths {
		all = append(all, how)
	}
	return all
}

func placed(call script.Call) (all []Replacement) {
	program := strings.TrimPrefix(call.Program(), "g")
	values := names("t S target-directory suffix")
	if program == "install" {
		values += " m o g mode owner group"
	}
	args := gnu(call, values)
	if program == "ln" && !args.has("f force") || program == "install" && args.has("d directory") {
		return nil
	}
	sources, to := args.operands, args.value("t target-directory")
	switch last := len(sources) - 1; {
	case to != nil:
	case last > 0:
		sources, to = sources[:last], &sources[last]
	case last == 0 && program == "ln":
		to = &here()[0]
	default:
		return nil
	}
	if program == "mv" {
		all = replacing(sources, Replacement{Moves: true})
	}
	if program != "ln" && args.has("n no-clobber") {
		return all
	}
	if args.has("T no-target-directory") {
		sources = nil
	}
	if program == "ln" && args.has("n no-dereference") {
		all = append(all, Replacement{Path: *to})
	}
	return append(all, Replacement{Path: *to, Sources: sources, Follows: program == "cp"})
}

// edited is for a program whose first operand is its script, unless one of code gives that.
func edited(args arguments, code names, follows bool) []Replacement {
	// BSD's sed takes its suffix as a word, which is mostly empty.
	files := slices.DeleteFunc(slices.Clone(args.operands), func(word script.Word) bool { return word.Text == "" })
	if !args.has("i in-place") || len(files) == 0 {
		return nil
	}
	if !args.has(code) {
		files = files[1:]
	}
	return replacing(files, Replacement{Edits: true, Follows: follows})
}

func downloaded(call script.Call) []Replacement {
	args := syntax{values: "X H d u o A b c e F m w x T K E D output output-dir"}.read(call.Argv[1:])
	files := keep(args.values("o output"), isNamed)
	if args.has("O remote-name remote-name-all") {
		for _, word := range args.operands {
			if address, err := url.Parse(word.Text); err == nil && word.Unknown == "" {
				files = append(files, script.Literal(path.Base(address.Path)))
			}
		}
	}
	for i, file := range files {
		files[i] = under(args.value("output-dir"), file)
	}
	return replacing(files, Replacement{Follows: true})
}
