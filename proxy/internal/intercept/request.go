package intercept

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/hex"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// unmasker puts real values into one request.
type unmasker struct {
	all    []Secret
	bound  []Secret // to the request's target, longest first
	names  []string // of those swapped so far
	echoes []pair   // masks for what was sent, beside those that every response gets
}

func newUnmasker(secrets []Secret, to target) *unmasker {
	u := &unmasker{all: secrets}
	for _, s := range secrets {
		if s.Fake != "" && s.AWS == nil && s.boundTo(to.host, to.port) {
			u.bound = append(u.bound, s)
		}
	}
	slices.SortStableFunc(u.bound, func(a, b Secret) int { return len(b.Fake) - len(a.Fake) })
	return u
}

func (p Places) anywhere() bool { return len(p.Headers) == 0 && !p.Basic && len(p.Query) == 0 }

// fetch gets the real values that are asked for only now.
func (u *unmasker) fetch(ctx context.Context, header http.Header) (err error) {
	for i, s := range u.bound {
		if s.Fetch == nil || !strings.Contains(readable(header, ""), s.Fake) {
			continue
		}
		if u.bound[i].Real, err = s.Fetch(ctx); err != nil {
			return err
		}
		u.echoes = append(u.echoes, masks(u.bound[i].Real, s.Fake)...)
	}
	return nil
}

// readable is a request's header and query as one text, with Basic auth and escapes decoded too.
func readable(header http.Header, query string) string {
	unescaped, _ := url.QueryUnescape(query)
	parts := []string{query, unescaped}
	for _, values := range header {
		for _, value := range values {
			_, credentials, _ := cutBasic(value)
			parts = append(parts, value, credentials)
		}
	}
	return strings.Join(parts, "\n")
}

// unswapped names the fakes that a rewritten request still holds.
func (u *unmasker) unswapped(r *http.Request) (names []string) {
	text := readable(r.Header, r.URL.RawQuery)
	for _, s := range u.all {
		if s.Fake != "" && strings.Contains(text, s.Fake) {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// weakEchoes returns masks for the weak secrets that were, or may yet be, sent.
func (u *unmasker) weakEchoes() (pairs []pair) {
	for _, s := range u.bound {
		if s.Weak && (s.Bodies || slices.Contains(u.names, s.Name)) {
			pairs = append(pairs, masks(s.Real, s.Fake)...)
		}
	}
	return pairs
}

// note records a swap, and reports whether it is the secret's first.
func (u *unmasker) note(name string) bool {
	if slices.Contains(u.names, name) {
		return false
	}
	u.names = append(u.names, name)
	return true
}

func (u *unmasker) header(header http.Header) {
	for name, values := range header {
		here := func(p Places) bool { return slices.Contains(p.Headers, strings.ToLower(name)) }
		for i, value := range values {
			values[i] = u.basic(name, u.swap(value, here))
		}
	}
}

// swap replaces the fakes that may stand where text does.
func (u *unmasker) swap(text string, here func(Places) bool) string {
	var pairs []pair
	// A cookie or an OAuth parameter holds its value percent-encoded.
	encoded := strings.ContainsAny(text, "%+")
	for _, s := range u.bound {
		if len(text) >= len(s.Fake) && (s.Places.anywhere() || here(s.Places)) {
			raw := pair{s.Fake, s.Real, s.Name}
			pairs = append(pairs, raw)
			if encoded {
				pairs = append(pairs, spelled(raw, percentSpellings)...)
			}
		}
	}
	if !slices.ContainsFunc(pairs, func(p pair) bool { return strings.Contains(text, p.from) }) {
		return text
	}
	return newReplacer(pairs).replace(text, func(name string) { u.note(name) })
}

// cutBasic decodes a header value that holds Basic credentials.
func cutBasic(value string) (scheme, credentials string, ok bool) {
	scheme, token, _ := strings.Cut(value, " ")
	if !strings.EqualFold(scheme, "Basic") {
		return "", "", false
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.Trim(token, " ="))
	return scheme, string(decoded), err == nil
}

// basic swaps inside a header value that holds Basic credentials.
func (u *unmasker) basic(name, value string) string {
	scheme, credentials, ok := cutBasic(value)
	if !ok {
		return value
	}
	swapped := u.swap(credentials, func(p Places) bool { return p.Basic && name == "Authorization" })
	if swapped == credentials {
		return value
	}
	// Without the padding, a mask also fits an echo that lost or escaped it.
	encode := base64.RawStdEncoding.EncodeToString
	u.echoes = append(u.echoes, masks(encode([]byte(swapped)), encode([]byte(credentials)))...)
	return scheme + " " + base64.StdEncoding.EncodeToString([]byte(swapped))
}

// query swaps fakes however they are percent-encoded, and changes no other byte.
func (u *unmasker) query(query string) string {
	var out strings.Builder
	parameter, start := "", 0 // whose value this is, and where its name starts
next:
	for at := 0; at < len(query); {
		for _, s := range u.bound {
			if n := spelledLength(query[at:], s.Fake); n > 0 && s.Fetch == nil && (s.Places.anywhere() || slices.Contains(s.Places.Query, parameter)) {
				// Not the client's own choice of escapes, whose echo no mask would fit.
				out.WriteString(strings.ReplaceAll(url.QueryEscape(s.Real), "+", "%20"))
				u.note(s.Name)
				at += n
				continue next
			}
		}
		switch query[at] {
		case '=':
			parameter = cmp.Or(parameter, query[start:at])
		case '&', ';':
			parameter, start = "", at+1
		}
		out.WriteByte(query[at])
		at++
	}
	return out.String()
}

// spelledByte returns how many bytes at the start of query stand for c, or 0.
func spelledByte(query string, c byte) int {
	if len(query) >= 3 && query[0] == '%' {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], []byte(query[1:3])); err == nil && decoded[0] == c {
			return 3
		}
	}
	if query != "" && (query[0] == c || query[0] == '+' && c == ' ') {
		return 1
	}
	return 0
}

// spelledLength returns how many bytes at the start of query stand for value, or 0.
func spelledLength(query, value string) (n int) {
	for i := range len(value) {
		width := spelledByte(query[n:], value[i])
		if width == 0 {
			return 0
		}
		n += width
	}
	return n
}

// bodyPairs returns the replacements for a request body with this header.
func (u *unmasker) bodyPairs(header http.Header) (pairs []pair) {
	if len(codings(header)) > 0 {
		return nil
	}
	var spellings []spelling
	switch kind := mediaType(header); {
	case kind == "application/x-www-form-urlencoded":
		spellings = percentSpellings
	case strings.HasSuffix(kind, "json"):
		spellings = jsonSpellings
	}
	for _, s := range u.bound {
		if s.Bodies {
			pairs = append(pairs, spelled(pair{s.Fake, s.Real, s.Name}, spellings)...)
		}
	}
	return pairs
}

func mediaType(header http.Header) string {
	kind, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	return kind
}
