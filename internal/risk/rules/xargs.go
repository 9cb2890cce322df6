package rules

import (
	"cmp"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

func xargs(call script.Call) []script.Inner {
	args := syntax{
		values:   "a d E I J L n P s R S arg-file delimiter max-args max-procs max-chars process-slot-var",
		optional: "i e l", ordered: true, prefixes: true,
	}.read(call.Argv[1:])
	if args.idle() || len(args.operands) == 0 {
		return nil
	}
	marker, separators := args.text("I J i replace"), ""
	if marker == "" && args.has("i replace") {
		marker = "{}"
	}
	switch delimiter := args.value("d delimiter"); {
	case args.has("0 null"):
		separators = "\x00"
	case delimiter != nil:
		separators = unescape(*delimiter).Text
	case marker != "":
		separators = "\n"
	}
	from := listed(call, separators)
	if args.has("a arg-file") {
		from = unlisted("xargs")
	}
	switch {
	case marker != "":
		return from.fill(args.operands, marker, false)
	case args.text("n max-args") == "1" && len(from.items) > 1:
		return from.fill(withMarker(args.operands, "\x00"), "\x00", false)
	}
	return from.fill(withMarker(args.operands, ""), "", true)
}

func withMarker(template []script.Word, marker string) []script.Word {
	return append(template[:len(template):len(template)], script.Literal(marker))
}

func parallel(call script.Call) (found []script.Inner) {
	args := syntax{
		values:  "j P n N L I S a d jobs max-args sshlogin arg-file delimiter colsep joblog results timeout halt delay",
		ordered: true,
	}.read(call.Argv[1:])
	if args.idle() {
		return nil
	}
	template, from := args.operands, listed(call, "\n\x00")
	for i, word := range args.operands {
		if strings.HasPrefix(word.Text, ":::") {
			template, from = args.operands[:i], unlisted("parallel")
			if word.Text == ":::" {
				from.items = keep(args.operands[i:], func(word script.Word) bool { return word.Text != ":::" })
			}
			break
		}
	}
	marker := cmp.Or(args.text("I"), "{}")
	text := join(template, " ").Text
	if !strings.Contains(text, marker) {
		template = withMarker(template, marker)
	}
	// Its command is read by a shell, which matters only if a word holds more than a word.
	needsShell := len(template) == 1 || strings.ContainsAny(join(template, "").Text, " ;|&<>$")
	for _, inner := range from.fill(template, marker, false) {
		inner.Elsewhere = args.text("S sshlogin")
		if needsShell {
			inner.Script, inner.Dialect, inner.Argv = new(join(inner.Argv, " ")), script.Bash, nil
		}
		found = append(found, inner)
	}
	return found
}
