package intercept

import (
	"io"
	"net/http"
	"slices"
	"strings"
)

// masker takes real values out of one response: those of every secret, since a
// server may know one that is not bound to it.
type masker struct {
	*replacer
	lowered []string // the real values, as a header's name would hold them
}

func newMasker(secrets []Secret, echoes []pair) *masker {
	m := &masker{}
	pairs := slices.Clone(echoes)
	for _, s := range secrets {
		if s.Real != "" {
			pairs = append(pairs, masks(s.Real, s.Fake)...)
			m.lowered = append(m.lowered, strings.ToLower(s.Real))
		}
	}
	m.replacer = newReplacer(pairs)
	return m
}

func (m *masker) text(text string) string { return m.replace(text, nil) }

func (m *masker) header(header http.Header) {
	for name, values := range header {
		// A name has lost its letter case, so there is no fake to put back.
		lowered := strings.ToLower(name)
		if slices.ContainsFunc(m.lowered, func(value string) bool { return strings.Contains(lowered, value) }) {
			delete(header, name)
		}
		for i, value := range values {
			values[i] = m.text(value)
		}
	}
}

// response masks the header now, the body as it is read, and the trailer at its end.
func (m *masker) response(res *http.Response) error {
	body, err := decode(res)
	if err != nil {
		return err
	}
	m.header(res.Header)
	m.header(res.Trailer)
	res.Body = &maskedBody{Reader: m.reader(body, nil), source: res.Body, closed: func() { m.header(res.Trailer) }}
	return nil
}

type maskedBody struct {
	io.Reader
	source io.Closer
	closed func()
}

func (b *maskedBody) Close() error {
	defer b.closed()
	return b.source.Close()
}
