package secrets

import (
	"cmp"
	"iter"
	"slices"
)

// matcher finds any of many strings in one pass. It ignores short ones.
type matcher struct {
	initials [256]bool
	shapes   map[string][]shape // by the first bytes; longest first
	values   map[string]string  // each string's counterpart
}

// shape rules most candidates out before they are hashed.
type shape struct {
	length int
	last   byte
}

// add keeps the first counterpart that a string is given.
func (m *matcher) add(key, counterpart string) {
	if _, known := m.values[key]; known || len(key) < shortest {
		return
	}
	if m.values == nil {
		m.shapes, m.values = map[string][]shape{}, map[string]string{}
	}
	m.values[key], m.initials[key[0]] = counterpart, true
	head, s := key[:shortest], shape{len(key), key[len(key)-1]}
	at, known := slices.BinarySearchFunc(m.shapes[head], s, func(a, b shape) int {
		return cmp.Or(cmp.Compare(b.length, a.length), cmp.Compare(a.last, b.last))
	})
	if !known {
		m.shapes[head] = slices.Insert(m.shapes[head], at, s)
	}
}

func (m *matcher) has(key string) bool {
	_, known := m.values[key]
	return known
}

// edit replaces a span with as many bytes.
type edit struct {
	span
	with string
}

// matches yields the leftmost, longest matches in a span of content. Of one that
// overlaps the last it yields the rest, or a planted value could shield a real one.
func (m *matcher) matches(content string, within span) iter.Seq[edit] {
	return func(yield func(edit) bool) {
		done := within.start
		for at := within.start; at+shortest <= within.end; at++ {
			if !m.initials[content[at]] {
				continue
			}
			for _, s := range m.shapes[content[at:at+shortest]] {
				end := at + s.length
				if end <= done || end > within.end || content[end-1] != s.last {
					continue
				}
				if with, ok := m.values[content[at:end]]; ok {
					start := max(at, done)
					if !yield(edit{span{start, end}, with[min(start-at, len(with)):]}) {
						return
					}
					done = end
					break
				}
			}
		}
	}
}

// around returns the given edits, which are in order, and the matches between them.
func (m *matcher) around(content string, given []edit) []edit {
	var all []edit
	at := 0
	for _, e := range given {
		if e.start >= at {
			all = append(slices.AppendSeq(all, m.matches(content, span{at, e.start})), e)
			at = e.end
		}
	}
	return slices.AppendSeq(all, m.matches(content, span{at, len(content)}))
}

func (m *matcher) replace(content string) string {
	return string(edited(content, m.around(content, nil)))
}

func edited(content string, edits []edit) []byte {
	result := []byte(content)
	for _, e := range edits {
		copy(result[e.start:e.end], e.with)
	}
	return result
}
