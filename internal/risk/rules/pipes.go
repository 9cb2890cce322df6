package rules

import (
	"path"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// producer is the command whose output a call reads, seen through sudo. It may be nil.
func producer(call script.Call) *script.Call {
	if call.Upstream == nil || call.Input != nil || call.InputFile != nil {
		return nil
	}
	from := *call.Upstream
	if from.Program() == "sudo" {
		from.Argv = sudoSyntax.read(from.Argv[1:]).operands
	}
	return &from
}

// input returns what a call reads: its text, or else the file that holds it, or neither.
func input(call script.Call) (text, file *script.Word) {
	for call.Input == nil && call.InputFile == nil {
		from := producer(call)
		if from == nil {
			break
		}
		switch family(*from) {
		case "echo":
			return new(echoed(from.Argv[1:])), nil
		case "printf":
			return printed(from.Argv[1:]), nil
		case "cat":
			files := syntax{}.read(from.Argv[1:]).operands
			if len(files) > 1 {
				return nil, nil
			}
			if len(files) == 1 && files[0].Text != "-" {
				return nil, &files[0]
			}
		case "tee":
		default:
			return nil, nil
		}
		call = *from
	}
	return call.Input, call.InputFile
}

// unescape follows the escapes that separate commands and arguments.
func unescape(word script.Word) script.Word {
	if !strings.Contains(word.Text, `\`) {
		return word
	}
	escapes := strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\t`, "\t", `\0`, "\x00")
	word.Known = len(escapes.Replace(word.Text[:word.Known]))
	word.Text = escapes.Replace(word.Text)
	return word
}

func echoOperands(words []script.Word) (operands []script.Word, escapes bool) {
	for len(words) > 0 && len(words[0].Text) > 1 && strings.TrimRight(words[0].Text, "neE") == "-" {
		escapes = escapes || strings.Contains(words[0].Text, "e")
		words = words[1:]
	}
	return words, escapes
}

func echoed(words []script.Word) script.Word {
	words, escapes := echoOperands(words)
	if escapes {
		return unescape(join(words, " "))
	}
	return join(words, " ")
}

// printed is printf's output, or nil for a format with more than %s, %b and %d in it.
func printed(words []script.Word) *script.Word {
	words = syntax{ordered: true}.read(words).operands
	if len(words) == 0 {
		return nil
	}
	format, values := unescape(words[0]), words[1:]
	if !strings.Contains(format.Text, "%") {
		return &format
	}
	if format.Unknown != "" || len(format.Text)*len(values) > script.MaxSize {
		return nil
	}
	var parts []script.Word
	for {
		before := len(values)
		for rest := format.Text; rest != ""; {
			text, directive, found := strings.Cut(rest, "%")
			parts, rest = append(parts, script.Literal(text)), directive[min(1, len(directive)):]
			switch {
			case !found:
			case strings.HasPrefix(directive, "%"):
				parts = append(parts, script.Literal("%"))
			case !oneOf(directive, "s*|b*|d*"):
				return nil
			case len(values) > 0 && directive[0] == 'b':
				parts, values = append(parts, unescape(values[0])), values[1:]
			case len(values) > 0:
				parts, values = append(parts, values[0]), values[1:]
			}
		}
		if len(values) == 0 || len(values) == before {
			output := join(parts, "")
			output.Empty, output.Source = append(output.Empty, format.Empty...), join(words, " ").Source
			return &output
		}
	}
}

// listed returns the arguments that a call such as xargs reads. Without separators, blanks part them.
func listed(call script.Call, separators string) listing {
	program, partial := call.Program(), false
	for {
		from := producer(call)
		if from != nil && family(*from) == "echo" && separators == "" {
			// Word by word, wildcards and empty variables stay with their own argument.
			if words, escapes := echoOperands(from.Argv[1:]); !escapes {
				return listing{items: split(words, "")}
			}
		}
		if from == nil || oneOf(family(*from), "echo|printf") {
			if text, _ := input(call); text != nil {
				return listing{items: split([]script.Word{*text}, separators)}
			}
			return unlisted(program)
		}
		if folders, ok := lists(*from); ok {
			folders.partial = folders.partial || partial
			return folders
		}
		passes, filters := passesOn(*from)
		if !passes {
			return unlisted(program)
		}
		call, partial = *from, partial || filters
	}
}

func split(words []script.Word, separators string) (items []script.Word) {
	for _, word := range words {
		var fields []string
		switch {
		case word.Unknown != "" || word.Glob != "":
			items = append(items, word)
		case separators == "":
			fields = quotedFields(word.Text)
		default:
			fields = strings.FieldsFunc(word.Text, func(r rune) bool { return strings.ContainsRune(separators, r) })
		}
		for _, field := range fields {
			item := script.Word{Text: field, Source: word.Source, Empty: word.Empty}
			if strings.Contains(field, "*") {
				// It may have been a wildcard before it was printed.
				item.Glob = field
			}
			items = append(items, item)
		}
	}
	return items
}

// quotedFields splits text at the blanks that no quote or backslash protects.
func quotedFields(text string) (fields []string) {
	var field []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			field = append(field, c)
		case c == '\'' || c == '"':
			quote = c
		case c == '\\' && i+1 < len(text):
			i++
			field = append(field, text[i])
		case c != ' ' && c != '\t' && c != '\n':
			field = append(field, c)
		case len(field) > 0:
			fields, field = append(fields, string(field)), field[:0]
		}
	}
	if len(field) > 0 {
		fields = append(fields, string(field))
	}
	return fields
}

var grepSyntax = syntax{values: "e f m A B C d regexp file max-count include exclude exclude-dir"}

// lists returns the folders whose files a call names.
func lists(call script.Call) (listing, bool) {
	switch program := family(call); program {
	case "find", "gfind":
		s := readSearch(call.Argv[1:])
		return listing{items: s.starts, partial: s.filtered || s.shallow, below: true}, len(s.starts) > 0
	case "ls":
		return ls(call), true
	case "fd", "fdfind":
		from, command, _ := readFd(call)
		return from, len(from.items) > 0 && len(command) == 0
	case "grep", "egrep", "fgrep", "rg":
		reader := grepSyntax
		if program == "rg" {
			reader.values += " g t T glob type type-not"
		}
		args := reader.read(call.Argv[1:])
		paths := args.operands
		if !args.has("e f regexp file files") && len(paths) > 0 {
			paths = paths[1:]
		}
		return listing{items: orHere(paths), partial: true, below: true},
			args.has("l L files files-with-matches files-without-match")
	case "git":
		g := readGit(call)
		return listing{items: []script.Word{under(g.dir, script.Literal("."))}, partial: true, below: true},
			g.command == "ls-files" || oneOf(g.command, "grep|diff") && mentions(g.words, "-l|--name-only")
	}
	return listing{}, false
}

// ls prints the names in a folder without that folder, and never the folder itself.
func ls(call script.Call) listing {
	args := syntax{values: "I ignore hide"}.read(call.Argv[1:])
	wildcard := func(pattern string) script.Word { return script.Word{Text: pattern, Source: pattern, Glob: pattern} }
	found := listing{partial: args.has("I ignore hide")}
	for _, operand := range orHere(args.operands) {
		if args.has("d directory") || operand.Glob != "" || operand.Unknown != "" || len(path.Ext(operand.Text)) > 1 {
			found.items = append(found.items, operand)
			continue
		}
		// The names in another folder match only some of those here.
		found.partial = found.partial || path.Clean(operand.Text) != "."
		found.items = append(found.items, wildcard("*"))
		if args.has("a A all almost-all") {
			found.items = append(found.items, wildcard(".*"))
		}
	}
	return found
}

// passesOn reports whether a call's lines are those of its input, and whether it may drop some.
func passesOn(call script.Call) (passes, filters bool) {
	switch family(call) {
	case "sort", "uniq", "tac", "tee", "cat", "shuf":
		return call.Upstream != nil || call.Input != nil, false
	case "head", "tail":
		return true, true
	case "grep", "egrep", "fgrep":
		return !grepSyntax.read(call.Argv[1:]).has("o only-matching"), true
	case "tr":
		return mentions(call.Argv, `\0|\000`), false
	}
	return false, false
}
