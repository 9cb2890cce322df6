package secrets

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
)

// pair is one spelling of a secret, or of a line of one.
type pair struct{ real, fake string }

// learned is a secret that a source defines.
type learned struct {
	pair
	route
	name, key string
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
	foreign map[string]bool
}

// learn makes a fake for each finding, also for those that the scope leaves real: it may change.
func (v *Vault) learn(content string, findings []finding) (*source, error) {
	s := &source{}
	for _, f := range findings {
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
		l.place, l.weak = place, isWeak(f.secret)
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

// index is all that is known at one moment. It never changes.
type index struct {
	secrets, real   []Secret          // faked, and kept
	kept            map[string]string // why, by value
	conceal, reveal matcher
	scrub           matcher             // as conceal, with weak values too
	byReal          map[string][]Secret // also by other spellings
	short           map[string][]shortSecret
}

// shortSecret is found by its fake.
type shortSecret struct{ real, name, key, source string }

// known returns the index, built anew after a change.
func (v *Vault) known() *index {
	if current := v.index.Load(); current != nil {
		return current
	}
	origins, sources := v.sources()
	x := &index{kept: v.scope.kept(sources), byReal: map[string][]Secret{}, short: map[string][]shortSecret{}}
	for i, s := range sources {
		x.add(origins[i], s, v.bindings)
	}
	x.secrets, x.real = x.listed(x.secrets), x.listed(x.real)
	v.index.Store(x)
	return x
}

// sources lists all that define secrets in a fixed order, each with the name that a Secret gives it.
func (v *Vault) sources() (origins []string, sources []*source) {
	for _, path := range slices.Sorted(maps.Keys(v.files)) {
		origins, sources = append(origins, path), append(sources, v.files[path])
	}
	for _, variable := range slices.Sorted(maps.Keys(v.variables)) {
		origins, sources = append(origins, Environment), append(sources, v.variables[variable].source)
	}
	for _, id := range slices.SortedFunc(maps.Keys(v.standIns), func(a, b standIn) int {
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.name, b.name))
	}) {
		origins, sources = append(origins, id.source), append(sources, v.standIns[id])
	}
	return origins, sources
}

// listed sorts secrets, drops repeats, and takes values out of names.
func (x *index) listed(secrets []Secret) []Secret {
	for i, s := range secrets {
		secrets[i].Name = x.conceal.replace(s.Name)
	}
	order := func(a, b Secret) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Fake, b.Fake),
			slices.CompareFunc(a.Hosts, b.Hosts, compareRules), cmp.Compare(a.AWS.KeyID, b.AWS.KeyID))
	}
	slices.SortStableFunc(secrets, order)
	return slices.Clip(slices.CompactFunc(secrets, func(a, b Secret) bool { return order(a, b) == 0 }))
}

func (x *index) add(origin string, s *source, b bindings) {
	for _, l := range s.secrets {
		secret := b.describe(l)
		secret.Source, secret.Kept = origin, x.kept[l.real]
		if secret.Kept == "" {
			x.secrets = append(x.secrets, secret)
		} else {
			x.real = append(x.real, secret)
		}
		if len(l.real) < shortest {
			x.short[l.fake] = append(x.short[l.fake], shortSecret{l.real, l.name, l.key, origin})
			x.byReal[l.real] = append(x.byReal[l.real], secret)
		}
		for _, p := range l.spellings {
			if !l.weak && secret.Kept == "" {
				x.conceal.add(p.real, p.fake)
			}
			x.scrub.add(p.real, p.fake)
			x.reveal.add(p.fake, p.real)
			x.byReal[p.real] = append(x.byReal[p.real], secret)
		}
	}
}

func compareRules(a, b hostrule.Rule) int { return cmp.Compare(a.String(), b.String()) }

// describe adds the user's hosts to the built-in ones. A secret has hosts or is unswappable, never both.
func (b bindings) describe(l learned) Secret {
	secret := Secret{Name: l.name, Real: l.real, Fake: l.fake}
	binding, _ := b.of(l.name, l.key)
	hosts := slices.Concat(l.hosts, binding.Hosts)
	switch {
	case len(l.real) < shortest:
		secret.Unswappable = tooShort
	case len(hosts) == 0:
		secret.Unswappable = cmp.Or(l.unswappable, noHost)
	default:
		slices.SortFunc(hosts, compareRules)
		secret.Hosts, secret.Bodies = slices.Compact(hosts), binding.Bodies
	}
	return secret
}
