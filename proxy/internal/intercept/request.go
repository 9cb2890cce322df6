package intercept

import (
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
	bound  []Secret // to the request's target, longest first
	names  []string // of those swapped so far
	echoes []pair   // masks for the Basic tokens that were sent
}

func newUnmasker(secrets []Secret, to target) *unmasker {
	u := &unmasker{}
	for _, s := range secrets {
		if s.Fake != "" && len(s.Fake) == len(s.Real) && s.boundTo(to.host, to.port) {
			u.bound = append(u.bound, s)
		}
	}
	slices.SortStableFunc(u.bound, func(a, b Secret) int { return len(b.Fake) - len(a.Fake) })
	return u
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
	var pairs []pair
	for _, s := range u.bound {
		// A cookie or an OAuth parameter holds its value percent-encoded.
		raw := pair{s.Fake, s.Real, s.Name}
		pairs = append(append(pairs, raw), spelled(raw, percentSpellings)...)
	}
	r := newReplacer(pairs)
	swap := func(text string) string { return r.replace(text, func(name string) { u.note(name) }) }
	for _, values := range header {
		for i, value := range values {
			values[i] = u.basic(swap(value), swap)
		}
	}
}

// basic swaps inside a header value that holds Basic credentials.
func (u *unmasker) basic(value string, swap func(string) string) string {
	scheme, token, _ := strings.Cut(value, " ")
	if !strings.EqualFold(scheme, "Basic") {
		return value
	}
	credentials, err := base64.RawStdEncoding.DecodeString(strings.Trim(token, " ="))
	if err != nil {
		return value
	}
	swapped := swap(string(credentials))
	if swapped == string(credentials) {
		return value
	}
	// Without the padding, a mask also fits an echo that lost or escaped it.
	encode := base64.RawStdEncoding.EncodeToString
	u.echoes = append(u.echoes, masks(encode([]byte(swapped)), encode(credentials))...)
	return scheme + " " + base64.StdEncoding.EncodeToString([]byte(swapped))
}

// query swaps fakes however they are percent-encoded, and changes no other byte.
func (u *unmasker) query(query string) string {
	var out strings.Builder
next:
	for query != "" {
		for _, s := range u.bound {
			if n := spelledLength(query, s.Fake); n > 0 {
				// Not the client's own choice of escapes, whose echo no mask would fit.
				out.WriteString(strings.ReplaceAll(url.QueryEscape(s.Real), "+", "%20"))
				u.note(s.Name)
				query = query[n:]
				continue next
			}
		}
		out.WriteByte(query[0])
		query = query[1:]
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
