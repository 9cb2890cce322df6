package ignore

import (
	"slices"
	"strings"
)

// pattern is one line of an ignore file. Git matches bytes, not characters.
type pattern struct {
	negated, foldersOnly bool
	// anchored matches the whole path from the file's folder, and else only its last name.
	anchored bool
	segments []segment
}

// segment matches one name of a path. Its nil tokens are stars, and the nil segment is "**".
type segment []*byteSet

type byteSet [256]bool

var anyByte, oneByte = func() (all *byteSet, one *[256]byteSet) {
	all, one = &byteSet{}, &[256]byteSet{}
	for c := range all {
		all[c], one[c][c] = true, true
	}
	return all, one
}()

// namedClasses has the first and last byte of each range.
var namedClasses = map[string]string{
	"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f", "digit": "09", "graph": "!~",
	"lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\n\r\r  ", "upper": "AZ", "xdigit": "09AFaf",
}

// parse leaves out the lines that can match nothing.
func parse(text string) (patterns []pattern) {
	for line := range strings.SplitSeq(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line = trimSpaces(strings.TrimSuffix(line, "\r"))
		if line == "" || line[0] == '#' {
			continue
		}
		var p pattern
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.foldersOnly = strings.CutSuffix(line, "/")
		p.anchored = strings.Contains(line, "/")
		p.segments = segmentsOf(strings.TrimPrefix(line, "/"))
		if p.segments != nil {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// trimSpaces drops the spaces at the end, but for one that is escaped.
func trimSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	if slashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); slashes%2 == 1 && trimmed != line {
		return trimmed + " "
	}
	return trimmed
}

// segmentsOf returns nil for a malformed glob.
func segmentsOf(glob string) []segment {
	segments := []segment{{}}
	for glob != "" {
		token, rest := &oneByte[glob[0]], glob[1:]
		switch glob[0] {
		case '*':
			token = nil
		case '?':
			token = anyByte
		case '\\':
			if rest == "" {
				return nil
			}
			token, rest = &oneByte[rest[0]], rest[1:]
		case '[':
			token, rest = classOf(rest)
			if token == nil {
				return nil
			}
		}
		glob = rest
		if token == &oneByte['/'] {
			segments = append(segments, segment{})
		} else {
			segments[len(segments)-1] = append(segments[len(segments)-1], token)
		}
	}
	for i, s := range segments {
		if len(s) > 1 && !slices.ContainsFunc(s, func(token *byteSet) bool { return token != nil }) {
			segments[i] = nil
		}
	}
	if segments[len(segments)-1] == nil {
		segments = append(segments, segment{nil}) // "a/**" is what lies in a, and not a itself.
	}
	return segments
}

// classOf reads what follows a "[". The set is nil if that is malformed.
func classOf(text string) (set *byteSet, rest string) {
	set = &byteSet{}
	negated := strings.HasPrefix(text, "!") || strings.HasPrefix(text, "^")
	if negated {
		text = text[1:]
	}
	previous := -1
	for first := true; text != "" && (first || text[0] != ']'); first = false {
		if name, after, ok := cutClassName(text); ok {
			ranges, known := namedClasses[name]
			if !known {
				return nil, ""
			}
			for i := 0; i < len(ranges); i += 2 {
				set.add(int(ranges[i]), int(ranges[i+1]))
			}
			previous, text = -1, after
		} else if previous >= 0 && len(text) > 1 && text[0] == '-' && text[1] != ']' {
			last, after := cutByte(text[1:])
			set.add(previous, last)
			previous, text = -1, after
		} else {
			previous, text = cutByte(text)
			set.add(previous, previous)
		}
	}
	if text == "" {
		return nil, ""
	}
	for c := range set {
		set[c] = set[c] != negated
	}
	return set, text[1:]
}

func cutClassName(text string) (name, rest string, ok bool) {
	inside, opens := strings.CutPrefix(text, "[:")
	inside, rest, closes := strings.Cut(inside, "]")
	name, named := strings.CutSuffix(inside, ":")
	return name, rest, opens && closes && named
}

func cutByte(text string) (int, string) {
	if text[0] == '\\' && len(text) > 1 {
		text = text[1:]
	}
	return int(text[0]), text[1:]
}

func (s *byteSet) add(first, last int) {
	for c := first; c <= last; c++ {
		s[c] = true
	}
}

// matches takes a path's names, from the folder of the pattern's file on.
func (p *pattern) matches(names []string, isFolder bool) bool {
	if !p.anchored {
		names = names[len(names)-1:]
	}
	return (isFolder || !p.foldersOnly) && match(len(p.segments), len(names),
		func(i int) bool { return p.segments[i] == nil }, func(i, j int) bool { return p.segments[i].matches(names[j]) })
}

func (s segment) matches(name string) bool {
	// Most patterns end in a fixed byte, and most names in another.
	if n := len(s); n > 0 && s[n-1] != nil && !s[n-1][name[len(name)-1]] {
		return false
	}
	return match(len(s), len(name), func(i int) bool { return s[i] == nil }, func(i, j int) bool { return s[i][name[j]] })
}

// match compares tokens with items, of which a star takes any number. It never goes back past the last star.
func match(tokens, items int, isStar func(token int) bool, takes func(token, item int) bool) bool {
	token, star, taken := 0, -1, 0
	for item := 0; item < items; {
		switch {
		case token < tokens && isStar(token):
			star, taken, token = token, item, token+1
		case token < tokens && takes(token, item):
			token, item = token+1, item+1
		case star < 0:
			return false
		default:
			taken++
			token, item = star+1, taken
		}
	}
	for token < tokens && isStar(token) {
		token++
	}
	return token == tokens
}
