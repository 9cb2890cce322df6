package secrets

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

// Redact replaces the secrets in a command with [secret NAME] or [secret]: the values of
// known secrets and of the environment's credentials, and what its shape or place gives away.
//
// Whoever judges the command has to see what it does, and its author may choose the
// environment too. So shell syntax is never replaced, even inside a secret, and
// neither are paths, nor plain words that only their value would mark.
func Redact(text string, environ []string, known []Secret) string {
	r := redactor{text: text}
	for _, secret := range known {
		r.hideValue(secret.Name, secret.Real)
	}
	for _, assignment := range environ {
		name, value, _ := strings.Cut(assignment, "=")
		value = strings.TrimSpace(value)
		if r.holds(value) && IsSecretName(name) && !isSetting(name, value) {
			r.hideValue(name, value)
		}
		if _, rest, ok := strings.Cut(value, "://"); ok {
			password := passwordSpan(rest)
			r.hideValue(name, rest[password.start:password.end])
		}
	}
	whole := entry{text: literal(text, 0, len(text))}
	for _, f := range slices.Concat(tokens(whole), webhooks(whole)) {
		r.hide(f.span(), "")
	}
	r.hideKeyBlocks()
	r.hideURLPasswords()
	r.hideLabelled()
	return r.result()
}

type redactor struct {
	text   string
	hidden []redaction
}

type redaction struct {
	span
	name string
}

func (r *redactor) hide(place span, name string) {
	if place.start < place.end {
		r.hidden = append(r.hidden, redaction{place, name})
	}
}

func (r *redactor) result() string {
	slices.SortStableFunc(r.hidden, func(a, b redaction) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for _, h := range r.hidden {
		if h.start >= done {
			out.WriteString(r.text[done:h.start])
			out.WriteString(marker(h.name))
		}
		done = max(done, h.end)
	}
	return out.String() + r.text[done:]
}

var markerName = anchored(`[\w.-]{1,64}$`)

func marker(name string) string {
	if markerName().MatchString(name) {
		return "[secret " + name + "]"
	}
	return "[secret]"
}

// isInert reports a byte that neither ends a shell's word nor expands in the middle of one.
func isInert(c byte) bool {
	return isTokenByte(c) || c >= 0x80 || strings.IndexByte("+/=.,:@%^~#!", c) >= 0
}

// runEnd returns where the bytes of a class end, from a position on.
func runEnd(text string, at int, class func(byte) bool) int {
	for at < len(text) && class(text[at]) {
		at++
	}
	return at
}

var (
	plainWords   = anchored(`-{0,2}(?:[a-z]{1,15}|[A-Z][a-z]{1,14}|[A-Z]{1,15})(?:[-_.=](?:[a-z]{1,15}|[A-Z]{1,15}))*$|-[a-zA-Z]{1,4}$|\d{1,5}$|[^\pL\d]+$`)
	relativePath = anchored(`(?:[a-z]+=)?~?(?:[a-z_.-]*\d{0,4}/)+[a-z_.-]*\d{0,4}$|(?:[a-z]+=)?/dev/|mkfs\.`)
)

func isPath(word string) bool {
	return word == "~" || word == "." || word == ".." || strings.Contains(word, "/..") || filePath().MatchString(word) || relativePath().MatchString(word)
}

// isLegible reports what may be a command, an option or a path.
func isLegible(word string) bool { return plainWords().MatchString(word) || isPath(word) }

// hidePieces hides what is neither syntax nor legible.
func (r *redactor) hidePieces(within span, name string) {
	text := r.text[:within.end]
	for at := within.start; at < within.end; at++ {
		end := runEnd(text, at, isInert)
		if end > at {
			if !isLegible(text[at:end]) {
				r.hide(span{at, end}, name)
			}
			at = end - 1
		}
	}
}

// holds passes over values so short that a command may have them by chance.
func (r *redactor) holds(value string) bool {
	const shortestValue = 6
	return len(value) >= shortestValue && strings.Contains(r.text, value)
}

func (r *redactor) hideValue(name, value string) {
	if !r.holds(value) || isBlankValue(value) {
		return
	}
	pieces := redactor{text: value}
	pieces.hidePieces(span{0, len(value)}, name)
	for at := 0; ; at += len(value) {
		next := strings.Index(r.text[at:], value)
		if next < 0 {
			return
		}
		at += next
		for _, piece := range pieces.hidden {
			r.hide(span{at + piece.start, at + piece.end}, name)
		}
	}
}

var (
	keyHeader = lazy.Regexp(`-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----`)
	// keyBody allows for headers, for margins, and for line breaks that are spelled \n.
	keyBody = anchored(keyGap + `(?:[A-Z][\w-]+: [\w ,.-]+` + keyGap + `){0,3}([\w+/]{40,}={0,2}(?:` + keyGap + `[\w+/]{40,}={0,2})*)` +
		`(?:` + keyGap + `([\w+/]+={0,2})(?:` + keyGap + `=[\w+/]{4})?` + keyGap + `-----END)?`)
)

const keyGap = `(?:\s|\\[rn])+`

// hideKeyBlocks hides only lines of base64, since commands may stand between a key's first and last lines.
func (r *redactor) hideKeyBlocks() {
	if !strings.Contains(r.text, "PRIVATE KEY") {
		return
	}
	headers := keyHeader().FindAllStringIndex(r.text, -1)
	for i, header := range headers {
		block := r.text[header[1]:]
		if i+1 < len(headers) {
			block = r.text[header[1]:headers[i+1][0]]
		}
		if match := keyBody().FindStringSubmatchIndex(block); match != nil {
			end := match[3]
			if match[4] >= 0 && !isLegible(block[match[4]:match[5]]) {
				end = match[5]
			}
			r.hide(span{header[1] + match[2], header[1] + end}, "")
		}
	}
}

// passwordSpan finds the password in what follows a URL's ://.
func passwordSpan(rest string) span {
	authority := rest[:runEnd(rest, 0, func(c byte) bool { return c != '/' && c != '"' && c != '\'' && !isBlank(c) })]
	colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	if colon < 0 || at < colon {
		return span{}
	}
	return span{colon + 1, at}
}

func (r *redactor) hideURLPasswords() {
	for at := 0; ; {
		next := strings.Index(r.text[at:], "://")
		if next < 0 {
			return
		}
		at += next + len("://")
		password := passwordSpan(r.text[at:])
		r.hideCredential(span{at + password.start, at + password.end})
	}
}

// hideCredential hides a value that its place marks, even if it begins with a plain word.
func (r *redactor) hideCredential(place span) {
	value := r.text[place.start:place.end]
	if isBlankValue(value) || isPath(value) {
		return
	}
	first := runEnd(r.text[:place.end], place.start, isInert)
	r.hide(span{place.start, first}, "")
	// The rest may be code.
	if !strings.ContainsAny(value, "`( \t") {
		r.hidePieces(span{first, place.end}, "")
	}
}
