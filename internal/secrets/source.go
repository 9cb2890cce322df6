package secrets

import (
	"strings"
)

// pair is one spelling of a secret, or of a line of one.
type pair struct{ real, fake string }

// learned is a secret that a source defines.
type learned struct {
	pair
	route
	name, key string
	finding   int // its place among those that were learned
	place     span
	committed bool
	written   pair   // as the source spells it
	spellings []pair // to search for
	weak      bool   // only its fake is searched for, since the value may be part of any text
}

// source is a file or a variable.
type source struct {
	secrets []learned
	// foreign are the values that the host's file has without defining them:
	// secrets of other sources, and fakes.
	foreign       map[string]bool
	loans         []loan
	strayDatabase string
	outside       bool // it is the user's, from outside the project
}

// define finds, routes and fakes a file's secrets.
func (v *Vault) define(path, content string, entries []entry) (*source, []finding, error) {
	findings, n := v.bindings.inFile(content, entries), newSiblings(path, entries)
	n.routeAll(findings)
	s, err := v.learn(content, findings)
	if err != nil {
		return nil, nil, err
	}
	s.loans = loansIn(entries)
	if !n.deployed {
		s.strayDatabase = n.strayDatabase(findings)
	}
	return s, findings, nil
}

// learn makes a fake for each finding, also for those that the scope leaves real: it may change.
func (v *Vault) learn(content string, findings []finding) (*source, error) {
	s := &source{}
	for i, f := range findings {
		if len(f.secret) >= shortest && v.wasIssued(f.secret) {
			continue
		}
		place, fake := f.span(), fakeOf(v.key, f.secret)
		spelled, ok := f.spell(content, fake)
		if !ok {
			return nil, errorAt(content, place.start, "a secret is written with an escape that has no fake")
		}
		// Copies, so that the file's content is not kept alive.
		l := learned{pair: pair{strings.Clone(f.secret), fake}, route: f.route, name: strings.Clone(f.name), key: strings.Clone(f.key)}
		l.finding, l.place, l.weak = i, place, isWeak(f.secret)
		l.written = pair{strings.Clone(content[place.start:place.end]), spelled}
		if len(fake) >= shortest {
			l.spellings = append(linePairs(l.pair), l.pair)
			if spelled != fake {
				l.spellings = append(l.spellings, l.written)
			}
		}
		s.secrets = append(s.secrets, l)
	}
	return s, nil
}

// edits put the fakes in place, but for the values that are kept.
func (s *source) edits(kept map[string]string) []edit {
	var edits []edit
	for _, l := range s.secrets {
		if kept[l.real] == "" {
			edits = append(edits, edit{l.place, l.written.fake})
		}
	}
	return edits
}

// linePairs lets a key be known line by line, as a diff shows it.
func linePairs(whole pair) []pair {
	const shortestLine = 24
	var pairs []pair
	at := 0
	for line := range strings.SplitSeq(whole.real, "\n") {
		if fake := whole.fake[at : at+len(line)]; len(line) >= shortestLine && len(line) < len(whole.real) && fake != line {
			pairs = append(pairs, pair{line, fake})
		}
		at += len(line) + 1
	}
	return pairs
}

func (s *source) fakes() []string {
	var fakes []string
	for _, l := range s.secrets {
		if len(l.fake) < shortest {
			fakes = append(fakes, shortMark(l.key, l.fake))
		}
		for _, p := range l.spellings {
			fakes = append(fakes, p.fake)
		}
	}
	return fakes
}

// concealer returns what fakes this source's secrets alone.
func (s *source) concealer(weakToo bool) *matcher {
	var m matcher
	for _, l := range s.secrets {
		for _, p := range l.spellings {
			if weakToo || !l.weak {
				m.add(p.real, p.fake)
			}
		}
	}
	return &m
}
