package secrets

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

var (
	commentStart = lazy.Regexp(`(?:^|[ \t"',])(?:#|;|//|/\*)`)
	looseWord    = lazy.Regexp("[^\\s\"'`,;()<>\\[\\]{}#]+")
)

// leftovers finds what may be a secret outside the known entries: in comments and, if
// the file is broken, anywhere. People keep the old key in a comment behind the new one.
func leftovers(content string, known []entry, broken bool) []entry {
	taken := make(coverage, len(content))
	for _, e := range known {
		taken.add(e.span())
	}
	for _, f := range shapes(entry{text: literal(content, 0, len(content))}) {
		taken.add(f.span())
	}
	known = slices.SortedFunc(slices.Values(known), func(a, b entry) int { return a.span().start - b.span().start })
	var entries []entry
	for line := range lines(content) {
		owner := entry{name: unnamed}
		for ; len(known) > 0 && known[0].span().start < line.end; known = known[1:] {
			if e := known[0]; e.span().start >= line.start && (e.certain || IsSecretName(e.key)) {
				owner = entry{name: e.name, key: e.key, addresses: e.addresses}
			}
		}
		owner.commented = true
		comment := line.end
		for _, match := range commentStart().FindAllStringIndex(content[line.start:line.end], -1) {
			if at := line.start + match[1]; !taken[at-1] {
				comment = min(comment, at)
			}
		}
		if broken {
			entries = append(entries, looseSecrets(content, span{line.start, comment}, taken, owner, true)...)
		}
		entries = append(entries, looseSecrets(content, span{comment, line.end}, taken, owner, false)...)
	}
	return entries
}

// looseSecrets takes the words that look generated. Less is enough behind a secret, and anything after a secret's name if names count.
func looseSecrets(content string, within span, taken coverage, owner entry, namesCount bool) (entries []entry) {
	previous := ""
	for _, match := range looseWord().FindAllStringIndex(content[within.start:within.end], -1) {
		word := literal(content, within.start+match[0], within.start+match[1])
		word = word.slice(0, len(strings.TrimRight(word.value, ".:")))
		e := owner
		switch {
		case strings.Trim(word.value, "=") == "":
			continue
		case taken.touches(word.span()):
		case namesCount && IsSecretName(previous):
			e.text, e.name, e.key = word, previous, previous
		case owner.key != "" && isMixed(word.value) || isUnlabelledKey(entry{text: word}) && keyLike().MatchString(word.value):
			e.text, e.certain = word, true
		}
		previous = word.value
		if e.value != "" {
			entries, previous = append(entries, e), ""
		}
	}
	return entries
}

// isMixed tells a password from the words, dates, versions and addresses of a comment.
func isMixed(word string) bool {
	const shortestMixed = 10
	return len(word) >= shortestMixed && (isGenerated(word) || looksRandom(word) && strings.ContainsAny(word, "0123456789") && !isWeak(word)) &&
		strings.ToUpper(word) != word && !hostName().MatchString(word) && !strings.Contains(word, "://")
}
