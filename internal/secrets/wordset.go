package secrets

import (
	"strings"
	"sync"
)

// wordSet is a list with blanks between, indexed at its first use so that it costs a start nothing.
type wordSet struct {
	words   string
	once    sync.Once
	members map[string]bool
}

func set(words string) *wordSet { return &wordSet{words: words} }

func (s *wordSet) has(word string) bool {
	s.once.Do(func() {
		s.members = map[string]bool{}
		for member := range strings.FieldsSeq(s.words) {
			s.members[member] = true
		}
	})
	return s.members[word]
}
