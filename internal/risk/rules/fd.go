package rules

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// readFd returns what fd finds, and the command that it runs on that, if any.
func readFd(call script.Call) (from listing, command []script.Word, batch bool) {
	words := call.Argv[1:]
	if at := slices.IndexFunc(words, func(word script.Word) bool { return isFdExec(word.Text) }); at >= 0 {
		own, rest := words[:at], words[at+1:]
		batch = oneOf(words[at].Text, "*X|--exec-batch")
		command, words = rest, own
		if end := slices.IndexFunc(rest, func(word script.Word) bool { return word.Text == ";" }); end >= 0 {
			command, words = rest[:end], slices.Concat(own, rest[end+1:])
		}
	}
	args := syntax{values: "d e t E S j o c C max-depth min-depth exact-depth extension type exclude size threads owner color " +
		"changed-within changed-before newer older search-path base-directory max-results ignore-file and"}.read(words)
	if args.idle() {
		return listing{}, nil, false
	}
	// It passes over hidden and ignored files, so it never finds all of a folder.
	from = listing{partial: true, below: true}
	for _, start := range orHere(append(args.values("search-path"), args.operands[min(1, len(args.operands)):]...)) {
		from.items = append(from.items, under(args.value("C base-directory"), start))
	}
	return from, command, batch
}

// isFdExec takes in a cluster such as -Hx.
func isFdExec(text string) bool {
	return oneOf(text, "--exec|--exec-batch") || oneOf(text, "*x|*X") && len(text) > 1 && strings.TrimRight(text[:len(text)-1], "HIuLagFips0") == "-"
}

func fd(call script.Call) []script.Inner {
	from, command, batch := readFd(call)
	if len(command) == 0 {
		return nil
	}
	template, marked := slices.Clone(command), false
	for i, word := range template {
		// The other placeholders are parts of the same path.
		template[i].Text = strings.NewReplacer("{//}", "{}", "{/.}", "{}", "{/}", "{}", "{.}", "{}").Replace(word.Text)
		template[i].Known = min(word.Known, len(template[i].Text))
		marked = marked || strings.Contains(template[i].Text, "{}")
	}
	if !marked {
		return from.fill(withMarker(template, "{}"), "{}", batch)
	}
	return from.fill(template, "{}", false)
}
