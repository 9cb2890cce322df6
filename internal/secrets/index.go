package secrets

import (
	"cmp"
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/hostrule"
)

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
	x := newIndex(v.definitions(v.files), v.scope, v.bindings)
	v.index.Store(x)
	return x
}

// definition is a secret with its source's name, and with what other sources say of it.
type definition struct {
	learned
	origin string
}

// definitions lists the secrets of these files and of all other sources, in a fixed order.
func (v *Vault) definitions(files map[string]*source) []definition {
	var origins []string
	var sources []*source
	for _, path := range slices.Sorted(maps.Keys(files)) {
		origins, sources = append(origins, path), append(sources, files[path])
	}
	for _, key := range slices.Sorted(maps.Keys(v.callers)) {
		origins, sources = append(origins, Environment), append(sources, v.callers[key].source)
	}
	for _, id := range slices.SortedFunc(maps.Keys(v.standIns), func(a, b standIn) int {
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.name, b.name))
	}) {
		origins, sources = append(origins, id.source), append(sources, v.standIns[id])
	}
	stray := ""
	for _, s := range sources {
		stray = cmp.Or(stray, s.strayDatabase)
	}
	var all []definition
	for i, s := range sources {
		for _, l := range s.secrets {
			if _, bound := v.bindings.of(l.name, l.key); bound {
				l.verdict = verdict{} // The user has said where it goes.
			} else if !s.outside {
				l = withLoans(l, sources)
			}
			if l.local == isContainers && stray != "" && slices.ContainsFunc(nameWords(l.name), sqlWords.has) {
				l.verdict, l.target = verdict{unsure: true}, stray
			}
			all = append(all, definition{l, origins[i]})
		}
	}
	return all
}

func newIndex(all []definition, scope Scope, b bindings) *index {
	x := &index{kept: scope.kept(all), byReal: map[string][]Secret{}, short: map[string][]shortSecret{}}
	shown := map[string]string{}
	for _, d := range all {
		if x.kept[d.real] == "" {
			shown[d.real] = d.fake
		}
	}
	for _, d := range all {
		secret := b.describe(d.learned)
		secret.Source, secret.Kept = d.origin, x.kept[d.real]
		secret.AWS.KeyID = cmp.Or(shown[d.aws.KeyID], d.aws.KeyID)
		x.add(d.learned, secret)
	}
	x.secrets, x.real = x.listed(x.secrets), x.listed(x.real)
	return x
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

func (x *index) add(l learned, secret Secret) {
	if secret.Kept == "" {
		x.secrets = append(x.secrets, secret)
	} else {
		x.real = append(x.real, secret)
	}
	if len(l.real) < shortest {
		x.short[l.fake] = append(x.short[l.fake], shortSecret{l.real, l.name, l.key, secret.Source})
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

func compareRules(a, b hostrule.Rule) int {
	if order := cmp.Compare(a.String(), b.String()); order != 0 || a.Exact == b.Exact {
		return order
	}
	if a.Exact {
		return -1
	}
	return 1
}

// describe adds the user's hosts to the built-in ones. A secret has hosts or is unswappable, never both.
func (b bindings) describe(l learned) Secret {
	secret := Secret{Name: l.name, Real: l.real, Fake: l.fake, Weak: l.weak, AWS: l.aws}
	binding, _ := b.of(l.name, l.key)
	hosts := slices.Concat(l.hosts, binding.Hosts)
	switch {
	case len(l.real) < shortest:
		secret.Unswappable, secret.Target = tooShort, l.target
	case len(hosts) == 0:
		secret.Unswappable, secret.Target = cmp.Or(l.unswappable, noHost), l.target
	default:
		slices.SortFunc(hosts, compareRules)
		secret.Hosts, secret.Bodies = slices.Compact(hosts), binding.Bodies
		if len(binding.Hosts) == 0 {
			secret.Places = l.places
		}
	}
	return secret
}
