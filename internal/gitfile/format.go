package gitfile

import (
	"fmt"
	"strings"
)

// FormatConfig writes settings so that git reads them back unchanged. It leaves
// out any that git's grammar cannot express; ParseConfig returns none such.
func FormatConfig(settings []Setting) []byte {
	quoter := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	var out []byte
	var open Setting
	for _, s := range settings {
		if !s.expressible() {
			continue
		}
		if s.Section != open.Section || s.Subsection != open.Subsection {
			switch {
			case s.Subsection != "":
				out = fmt.Appendf(out, "[%s \"%s\"]\n", s.Section, quoter.Replace(s.Subsection))
			case s.Section != "":
				out = fmt.Appendf(out, "[%s]\n", s.Section)
			default:
				continue // A key without a section can only come first.
			}
			open = s
		}
		out = fmt.Appendf(out, "\t%s = \"%s\"\n", s.Key, quoter.Replace(s.Value))
	}
	return out
}

// EditConfig takes settings out of a file that ParseConfig accepts and adds others at its end. Comments stay.
func EditConfig(data []byte, drop func(Setting) bool, add []Setting) []byte {
	p := newConfigParser(data)
	settings, _ := p.file()
	var out []byte
	endLine := func() {
		if len(out) > 0 && out[len(out)-1] != '\n' {
			out = append(out, '\n')
		}
	}
	at := 0
	for i, s := range settings {
		if drop(s) {
			out, at = append(out, strings.TrimRight(p.text[at:p.spans[i][0]], configSpace)...), p.spans[i][1]
			endLine()
		}
	}
	out = append(out, p.text[at:]...)
	endLine()
	if strings.HasSuffix(string(out), "\\\n") {
		out = append(out, '\n') // Or the last value would go on into what is added.
	}
	return append(out, FormatConfig(add)...)
}

func (s Setting) expressible() bool {
	return s.Key != "" && isLetter(s.Key[0]) && madeOf(s.Key, isKeyByte) && madeOf(s.Section, isSectionByte) &&
		!strings.ContainsAny(s.Subsection, "\n\x00") && !strings.Contains(s.Value, "\x00")
}

func madeOf(text string, accept func(byte) bool) bool {
	for i := range len(text) {
		if !accept(text[i]) {
			return false
		}
	}
	return true
}

// Name is the setting's name as `git config` spells it.
func (s Setting) Name() string {
	switch {
	case s.Subsection != "":
		return s.Section + "." + s.Subsection + "." + s.Key
	case s.Section != "":
		return s.Section + "." + s.Key
	}
	return s.Key
}
