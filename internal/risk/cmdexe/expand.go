package cmdexe

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules/winword"
)

// CMD expands a line before it parses it, so a value can hold quotes and operators.
// To keep track of where text came from, an expansion leaves a mark in the line: its
// number between two NULs. A known value follows its mark; an unknown one is in it.
const fence = "\x00"

// maxLine is CMD's own limit on a line, and so on a value.
const maxLine = 8191

type mark struct {
	source string
	value  script.Word
}

var (
	loopVariable = lazy.Regexp(`(?i)%([a-z])\s+in\b`)
	argument     = lazy.Regexp(`^%(~[fdpnxsatzFDPNXSATZ]{0,9})?([0-9*])`)
)

func (w *walker) mark(source string, value script.Word) string {
	if !w.Spend(byteCost*len(value.Text) + stepCost) {
		return ""
	}
	text := value.Text
	switch {
	case value.Unknown != "":
		text = ""
	case strings.ContainsAny(text, fence+"\n"):
		text, value = "", script.Unknown(source, "its value has several lines")
	}
	w.marks = append(w.marks, mark{source, value})
	return fence + strconv.Itoa(len(w.marks)-1) + fence + text
}

// percents expands %X% and %1. It leaves the variables of loops as %i.
func (w *walker) percents(line string) string {
	if !strings.Contains(line, "%") {
		return line
	}
	if strings.Contains(strings.ToLower(line), "for") {
		for _, match := range loopVariable().FindAllStringSubmatch(line, -1) {
			w.declared[match[1][0]] = true
		}
	}
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(line, "%")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		inside, after, closed := strings.Cut(rest, "%")
		switch match := argument().FindStringSubmatch(line[len(before):min(len(line), len(before)+12)]); {
		case match != nil:
			out.WriteString(w.mark(match[0], w.argument(match[1], match[2], match[0])))
			line = rest[len(match[0])-1:]
		case closed && inside == "":
			out.WriteString("%")
			line = after
		case closed && w.names(inside):
			out.WriteString(w.mark("%"+inside+"%", w.variable(inside, "%"+inside+"%")))
			line = after
		default:
			out.WriteString("%")
			line = rest
		}
	}
}

// names tells a variable from the text between two unrelated signs.
func (w *walker) names(inside string) bool {
	name, _, _ := strings.Cut(inside, ":")
	if name == "" || strings.Contains(inside, fence) {
		return false
	}
	if _, set := w.Env(name); set {
		return true
	}
	return !strings.ContainsAny(name, " \t\"~") && (!w.declared[name[0]] || len(name) > 1 && !strings.ContainsAny(name, `.\/`))
}

func (w *walker) argument(modifiers, which, source string) script.Word {
	switch index := int(which[0]) - '0'; {
	case w.argsUnknown && which != "0":
		return script.Unknown(source, "it is an argument")
	case which == "*":
		var parts []script.Word
		for _, arg := range w.Args[min(1, len(w.Args)):] {
			parts = append(parts, script.Literal(" "), w.modify(arg, "", source))
		}
		return winword.Concat(parts[min(1, len(parts)):]...)
	case index < len(w.Args):
		return w.modify(w.Args[index], modifiers, source)
	}
	return script.Word{Empty: []string{"%" + which}}
}

// modify applies the letters of %~dp0.
func (w *walker) modify(value script.Word, modifiers, source string) script.Word {
	modifiers = strings.ToLower(modifiers)
	has := func(letters string) bool { return strings.ContainsAny(modifiers, letters) }
	switch {
	case modifiers == "" && value.Unknown == "" && strings.Contains(value.Text, " ") && strings.HasPrefix(value.Source, `"`):
		return winword.Concat(script.Literal(`"`), value, script.Literal(`"`))
	case len(modifiers) < 2:
		return value
	}
	full := winword.Resolve(w.Start, value)
	if full.Unknown != "" || has("satz") {
		return script.Unknown(source, "it depends on a file")
	}
	drive, cut := 0, strings.LastIndexAny(full.Text, `/\`)+1
	if winword.HasDrive(full.Text) {
		drive = 2
	}
	dot, text := max(strings.LastIndexByte(full.Text, '.'), 0), ""
	if dot < cut {
		dot = len(full.Text)
	}
	bounds := []int{0, drive, max(cut, drive), max(dot, drive), len(full.Text)}
	for i, letter := range []string{"d", "p", "n", "x"} {
		if has(letter) || !has("dpnx") {
			text += full.Text[bounds[i]:bounds[i+1]]
		}
	}
	return script.Literal(text)
}

// variable expands X, X:~1,2 or X:old=new.
func (w *walker) variable(inside, source string) script.Word {
	name, edit, _ := strings.Cut(inside, ":")
	value, set := w.Env(name)
	switch upper := strings.ToUpper(name); {
	case set && value.Text != "":
	case upper == "CD":
		value = w.Dir
	case upper == "RANDOM", upper == "DATE", upper == "TIME", upper == "ERRORLEVEL":
		return script.Unknown(source, "it is computed when the script runs")
	default:
		return script.Word{Empty: []string{name}}
	}
	switch {
	case edit == "":
		return value
	case value.Unknown != "" || len(value.Text) > maxLine || len(edit) > 256 || !w.Spend(len(value.Text)):
		return script.Unknown(source, "it is made from a value that is not known")
	case edit[0] == '~':
		return script.Literal(substring([]rune(value.Text), edit[1:]))
	}
	old, replacement, _ := strings.Cut(edit, "=")
	pattern := regexp.QuoteMeta(old)
	if tail, star := strings.CutPrefix(old, "*"); star {
		pattern = "^.*?" + regexp.QuoteMeta(tail)
	}
	matcher, err := regexp.Compile("(?i)" + pattern)
	if err != nil || old == "" || !w.Spend(1024) {
		return script.Unknown(source, "its substitution cannot be read")
	}
	return script.Literal(matcher.ReplaceAllLiteralString(value.Text, replacement))
}

func substring(text []rune, bounds string) string {
	position := func(number string, base int) int {
		n, _ := strconv.ParseInt(strings.TrimSpace(number), 10, 16)
		if n < 0 {
			base = len(text)
		}
		return min(max(base+int(n), 0), len(text))
	}
	offset, length, limited := strings.Cut(bounds, ",")
	from, to := position(offset, 0), len(text)
	if limited {
		to = max(position(length, from), from)
	}
	return string(text[from:to])
}

// late expands what is left when a command runs: the variables of loops, then !X!.
func (w *walker) late(text string) string {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if n := w.loopReference(text[i:]); n > 0 {
			source := text[i : i+n]
			out.WriteString(w.mark(source, w.modify(w.loops[source[n-1]], source[1:n-1], source)))
			i += n - 1
		} else {
			out.WriteByte(text[i])
		}
	}
	text = out.String()
	out.Reset()
	for {
		before, rest, _ := strings.Cut(text, "!")
		inside, after, closed := strings.Cut(rest, "!")
		if !closed {
			return out.String() + text
		}
		name, source := w.word(inside).Text, "!"+w.word(inside).Source+"!"
		switch {
		case !w.names(name):
			out.WriteString(before + "!")
			text = rest
			continue
		case w.delayed && w.word(inside).Unknown == "":
			out.WriteString(before + w.mark(source, w.variable(name, source)))
		default:
			out.WriteString(before + w.mark(source, script.Unknown(source, "it may be expanded when the script runs")))
		}
		text = after
	}
}

// loopReference is the length of the %i or %~nxi that starts the text, or 0.
func (w *walker) loopReference(text string) (length int) {
	if text[0] != '%' {
		return 0
	}
	for i := 1; i < min(len(text), 12); i++ {
		if _, ok := w.loops[text[i]]; ok {
			length = i + 1
		}
		if text[1] != '~' || i > 1 && !strings.ContainsAny(text[i:i+1], "fdpnxsatzFDPNXSATZ") {
			break
		}
	}
	return length
}
