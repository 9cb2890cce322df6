package secrets

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
)

// standIn names a credential from outside the project.
type standIn struct{ source, name string }

// Stand returns the fake for a credential from outside the project, and binds it to
// hosts, of which a plain http server has none. It takes the place of an earlier value of that source and name. It returns
// the value itself if that is unmasked, or has no character that could differ.
// A value that is a fake already stays that fake, and its real value is bound.
func (v *Vault) Stand(source, name, value string, hosts []hostrule.Rule) (fake string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	value = cmp.Or(v.known().reveal.values[value], value)
	id := standIn{source, name}
	s := v.standIns[id]
	if s == nil || s.secrets[0].real != value || !slices.Equal(s.secrets[0].hosts, hosts) {
		if !canFake(value) || v.wasIssued(value) {
			return value, nil
		}
		f := finding{text: literal(value, 0, len(value)), name: name, key: name[strings.LastIndexByte(name, ':')+1:], secret: value}
		f.hosts, f.unswappable = slices.Clone(hosts), isPlainHTTP
		if s, err = v.learn(value, []finding{f}); err != nil {
			return "", err
		}
		if err := v.record(v.variableFakes, s.fakes()); err != nil {
			return "", err
		}
		s.outside, v.standIns[id] = true, s
		v.index.Store(nil)
	}
	if v.known().kept[value] != "" {
		return value, nil
	}
	return s.secrets[0].fake, nil
}
