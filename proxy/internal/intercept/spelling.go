package intercept

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A spelling is one way to write a value inside a URL or a JSON string.
type spelling func(value string) string

// Encoders differ in what they leave alone, and in the case of their digits.
var (
	percentSpellings = []spelling{
		percent("-_.~", "%%%02X", "+"),                   // Go, Python
		percent("-_.~", "%%%02X", "%20"),                 // RFC 3986
		percent("-_.~", "%%%02x", "+"),                   // older curl
		percent("-_.~", "%%%02x", "%20"),                 // older curl
		percent("-_.~/", "%%%02X", "%20"),                // Python's quote
		percent("-_.*", "%%%02X", "+"),                   // browsers' forms, Java
		percent("-_.~!*'()", "%%%02X", "%20"),            // encodeURIComponent
		percent("-_.!*()", "%%%02x", "+"),                // .NET
		percent("-_.~!*'();/?:@&=+$,#", "%%%02X", "%20"), // encodeURI
	}
	jsonSpellings = []spelling{
		jsonStyle{digits: `\u%04x`}.spell,                                   // JavaScript
		jsonStyle{digits: `\u%04x`, ascii: true}.spell,                      // Python
		jsonStyle{digits: `\u%04x`, ascii: true, slash: true}.spell,         // PHP
		jsonStyle{digits: `\u%04x`, numeric: "<>&"}.spell,                   // Go
		jsonStyle{digits: `\u%04x`, numeric: "<>&='"}.spell,                 // Gson
		jsonStyle{digits: `\u%04X`, numeric: "<>&'+`\"", ascii: true}.spell, // .NET
	}
	allSpellings = slices.Concat(percentSpellings, jsonSpellings)
)

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// plain reports whether every spelling leaves value as it is.
func plain(value string) bool { return strings.Trim(value, alphanumerics+"-_.") == "" }

func percent(kept, digits, space string) spelling {
	return func(value string) string {
		out := make([]byte, 0, len(value))
		for _, c := range []byte(value) {
			switch {
			case strings.IndexByte(alphanumerics, c) >= 0 || strings.IndexByte(kept, c) >= 0:
				out = append(out, c)
			case c == ' ':
				out = append(out, space...)
			default:
				out = fmt.Appendf(out, digits, c)
			}
		}
		return string(out)
	}
}

type jsonStyle struct {
	digits  string // the format of a numeric escape
	numeric string // ASCII that gets one
	ascii   bool   // all beyond ASCII gets one
	slash   bool   // "/" gets a backslash
}

func (style jsonStyle) spell(value string) string {
	const special, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	out := make([]byte, 0, len(value))
	for _, r := range value {
		short := strings.IndexRune(special, r)
		switch {
		case strings.ContainsRune(style.numeric, r), r < ' ' && short < 0, r >= utf8.RuneSelf && style.ascii:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, style.digits, unit)
			}
		case short >= 0:
			out = append(out, '\\', letters[short])
		case r == '/' && style.slash:
			out = append(out, `\/`...)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}

// spelled returns p in each of the spellings, and then as it is. Where several
// write p.from alike, the first decides how p.to is written.
func spelled(p pair, spellings []spelling) []pair {
	if plain(p.from) && plain(p.to) {
		return []pair{p}
	}
	var pairs []pair
	add := func(from, to string) {
		if !slices.ContainsFunc(pairs, func(q pair) bool { return q.from == from }) {
			pairs = append(pairs, pair{from, to, p.name})
		}
	}
	for _, spell := range spellings {
		add(spell(p.from), spell(p.to))
	}
	add(p.from, p.to)
	return pairs
}

// masks returns the replacements that hide value behind fake, however a server
// spells it. None changes the length, on which Content-Length, ranges and
// WebSocket frames rest.
func masks(value, fake string) []pair {
	asIs := func(s string) string { return s }
	pairs := spelled(pair{from: value, to: fake}, append([]spelling{asIs}, allSpellings...))
	for i, p := range pairs {
		if len(p.to) != len(p.from) {
			pairs[i].to = stretch(fake, p.from)
		}
	}
	return pairs
}

// stretch makes fake as long as model, a spelling of a value whose punctuation
// differs. Needless escapes keep it the fake once decoded; where they cannot
// make up the difference, filler does.
func stretch(fake, model string) string {
	digits, gain := `\u%04x`, 5
	if !strings.Contains(model, `\`) {
		digits, gain = "%%%02X", 2
	}
	missing := len(model) - len(fake)
	escapes := make([]bool, len(fake))
	for _, needed := range []bool{true, false} {
		for i := len(fake) - 1; i >= 0 && missing >= gain; i-- {
			if plain(fake[i:i+1]) != needed {
				escapes[i], missing = true, missing-gain
			}
		}
	}
	var out []byte
	for i, c := range []byte(fake) {
		switch {
		case escapes[i]:
			out = fmt.Appendf(out, digits, c)
		case c == '"' || c == '\\' || c == '%' || c < ' ':
			out = append(out, 'x') // unescaped, it would break the document
		default:
			out = append(out, c)
		}
	}
	return (string(out) + strings.Repeat("x", max(missing, 0)))[:len(model)]
}
