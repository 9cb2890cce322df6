package secrets

import (
	"maps"
	"slices"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// checkConsequences judges a command's version of a file by what the vault would then say of every
// secret: an edit of DB_HOST or OPENAI_BASE_URL touches no fake, and could still give a value away.
func (u unmasking) checkConsequences(next *source) error {
	v, host := u.vault, u.vault.files[u.path]
	if host == nil {
		host = &source{}
	}
	for _, l := range next.loans {
		if !slices.Contains(host.loans, l) && !l.isPublic() {
			return u.refuseEdit(termsafe.Name(u.known.scrub.replace(l.variable)), "would go to a registry that it is not bound to", "")
		}
	}
	// Auto decides even in a strict session, since the next session may be in auto.
	scope, files := Scope{Auto: true, Unmask: v.scope.Unmask}, maps.Clone(v.files)
	files[u.path] = next
	was := v.definitions(v.files)
	before, after := newIndex(was, scope, v.bindings), newIndex(v.definitions(files), scope, v.bindings)
	isFaked := func(value string) bool { return u.known.byReal[value] != nil && u.known.kept[value] == "" }

	var opened []string
	for _, s := range after.real {
		if before.kept[s.Real] == "" {
			opened = append(opened, s.Real)
		}
	}
	// One file that still has the value faked is no safeguard: the same apply may change that file too.
	for _, l := range next.secrets {
		if l.local != "" && before.kept[l.real] == "" && !slices.ContainsFunc(was, func(d definition) bool { return d.real == l.real && d.local != "" }) {
			opened = append(opened, l.real)
		}
	}
	if i := slices.IndexFunc(opened, isFaked); i >= 0 {
		name := u.nameOf(opened[i])
		return u.refuseEdit(name, "would no longer be masked", ", or run `parcaictl secrets unmask "+name+"` and repeat the command")
	}
	for _, s := range slices.Concat(after.secrets, after.real) {
		if isFaked(s.Real) && slices.ContainsFunc(s.Hosts, func(rule hostrule.Rule) bool { return !goesTo(u.known.byReal[s.Real], s, rule) }) {
			// The host goes unnamed: it was read from text with real values in it.
			return u.refuseEdit(u.nameOf(s.Real), "would go to a host that it is not bound to", "")
		}
	}
	return nil
}

// goesTo reports whether a value, of which now lists the secrets, is already sent to a host as then would be.
func goesTo(now []Secret, then Secret, host hostrule.Rule) bool {
	return slices.ContainsFunc(now, func(s Secret) bool {
		return slices.Contains(s.Hosts, host) && (s.Bodies || !then.Bodies) && s.AWS.Role == then.AWS.Role && (s.Places.Anywhere() || !then.Places.Anywhere())
	})
}

// refuseEdit has the way out in its message too, since lists of obstacles show no hints.
func (u unmasking) refuseEdit(name, consequence, otherWay string) error {
	return problem.New("cannot apply %s: %s %s; discard it and make the edit on the host%s", termsafe.Name(u.path), name, consequence, otherWay).
		Hint("if that is meant, make the edit on the host, or discard the change to this file")
}
