package intercept

import (
	"net/http"
	"slices"
	"strings"
)

// masker takes real values out of responses: those of every secret, since a
// server may know one that is not bound to it.
type masker struct {
	*replacer
	secrets []Secret
	pairs   []pair
	lowered []string // the real values, as a header's name would hold them
}

func newMasker(secrets []Secret) *masker {
	m := &masker{secrets: slices.Clone(secrets)}
	for _, s := range secrets {
		if s.Real != "" && !s.Weak {
			m.pairs = append(m.pairs, masks(s.Real, s.Fake)...)
			m.lowered = append(m.lowered, strings.ToLower(s.Real))
		}
	}
	m.replacer = newReplacer(m.pairs)
	return m
}

// maskerFor keeps the latest masker: secrets seldom change, and spelling dozens
// of them costs more than a request does.
func (i *Interceptor) maskerFor(secrets []Secret) *masker {
	m := i.masker.Load()
	if m == nil || !slices.EqualFunc(m.secrets, secrets, func(a, b Secret) bool { return a.Real == b.Real && a.Fake == b.Fake && a.Weak == b.Weak }) {
		m = newMasker(secrets)
		i.masker.Store(m)
	}
	return m
}

// with returns a masker that also makes these replacements.
func (m *masker) with(pairs []pair) *masker {
	return &masker{replacer: newReplacer(slices.Concat(pairs, m.pairs)), lowered: m.lowered}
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
	source := res.Body
	res.Body = readCloser{m.reader(body, nil), func() error {
		defer func() { m.header(res.Trailer) }()
		return source.Close()
	}}
	return nil
}
