package secrets

import (
	"sort"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// UnmaskFile turns the fakes in the clone's version of a file back into real
// values. A sandboxed command wrote that version, so it refuses whatever would
// lose a real value, show one to the next command or send one somewhere new.
func (v *Vault) UnmaskFile(path string, data []byte) ([]byte, error) {
	if IsBuffer(path) {
		return data, nil
	}
	content := string(data)
	v.mu.Lock()
	defer v.mu.Unlock()
	entries, err := parse(path, content, v.scope.Auto)
	if err != nil {
		return nil, cannotApply(path, err)
	}
	u := unmasking{vault: v, known: v.known(), path: path, content: content}
	if s := v.files[path]; s != nil {
		u.foreign = s.foreign
	}
	edits, err := u.restorations(entries)
	if err != nil {
		return nil, err
	}
	restored := edited(content, edits)
	if err := u.check(string(restored), edits); err != nil {
		return nil, err
	}
	return restored, nil
}

func cannotApply(path string, cause error) error {
	return problem.New("cannot apply %s: %w", termsafe.Name(path), cause).Hint("correct it in the sandbox, or discard the change to this file")
}

type unmasking struct {
	vault         *Vault
	known         *index
	path, content string
	foreign       map[string]bool
}

func (u unmasking) refuse(at int, hint, format string, args ...any) error {
	args = append([]any{termsafe.Name(u.path), lineNumber(u.content, at)}, args...)
	return problem.New("cannot apply %s: line %d: "+format, args...).Hint("%s, or discard the change to this file", hint)
}

func (u unmasking) stale(at int, name string) error {
	// The way out is in the message too, since lists of obstacles show no hints.
	return u.refuse(at, "edit that line in the sandbox",
		"%s is a fake whose real value is no longer known: the host has since changed or removed the value, or the daemon restarted "+
			"(then one command makes a variable's value known again); the line can be replaced by one with the current fake",
		termsafe.Name(u.known.scrub.replace(name)))
}

func (u unmasking) nameOf(value string) string {
	if secrets := u.known.byReal[value]; len(secrets) > 0 {
		return termsafe.Name(u.known.conceal.replace(secrets[0].Name))
	}
	return "a secret"
}

// restorations reads fakes as values first, which finds short ones and those
// that were escaped or indented anew, and then searches the rest.
func (u unmasking) restorations(entries []entry) ([]edit, error) {
	var own []edit
	for _, f := range u.vault.bindings.inFile(u.content, entries) {
		value, ok := u.known.reveal.values[f.secret]
		if len(f.secret) < shortest {
			var err error
			if value, err = u.shortValue(f); err != nil {
				return nil, err
			}
			ok = value != ""
		}
		if !ok {
			continue
		}
		spelled, ok := f.spell(u.content, value)
		if !ok {
			return nil, u.refuse(f.span().start, "write it without escapes", "the fake of %s is escaped in a way that does not fit the real value", u.nameOf(value))
		}
		own = append(own, u.asTheHostWrote(edit{f.span(), spelled}))
	}
	return u.known.reveal.around(u.content, own), nil
}

// asTheHostWrote keeps the letter case of the host's escapes.
func (u unmasking) asTheHostWrote(e edit) edit {
	if s := u.vault.files[u.path]; s != nil && strings.ContainsAny(e.with, `\%`) {
		for _, l := range s.secrets {
			if l.written.fake == u.content[e.start:e.end] && strings.EqualFold(l.written.real, e.with) {
				return edit{e.span, l.written.real}
			}
		}
	}
	return e
}

// shortValue returns the real value of a short fake, or "". Short fakes may
// coincide, so the closest secret wins.
func (u unmasking) shortValue(f finding) (string, error) {
	const distinctive = 4
	name, key := u.known.reveal.replace(f.name), u.known.reveal.replace(f.key)
	for _, fits := range []func(shortSecret) bool{
		func(s shortSecret) bool { return s.source == u.path && s.name == name },
		func(s shortSecret) bool { return s.name == name },
		func(s shortSecret) bool { return s.key == key || len(f.secret) >= distinctive },
	} {
		value := ""
		for _, s := range u.known.short[f.secret] {
			if !fits(s) {
				continue
			}
			if value != "" && value != s.real {
				return "", u.refuse(f.span().start, "make the edit on the host", "%s may stand for either of two short secrets", termsafe.Name(f.name))
			}
			value = s.real
		}
		if value != "" {
			return value, nil
		}
	}
	if u.vault.wasIssued(shortMark(key, f.secret)) {
		return "", u.stale(f.span().start, f.name)
	}
	return "", nil
}

// check judges the restored file as a vault that knows nothing else would mask it.
func (u unmasking) check(restored string, edits []edit) error {
	entries, err := parse(u.path, restored, u.vault.scope.Auto)
	if err != nil {
		return cannotApply(u.path, err)
	}
	s, findings, err := u.vault.define(u.path, restored, entries)
	if err != nil {
		return problem.New("cannot apply %s: %w", termsafe.Name(u.path), err).Hint("write the character itself")
	}
	if err := u.checkNoFakeIsLeft(restored, entries, findings); err != nil {
		return err
	}
	for _, f := range findings {
		if place := f.span(); restored[place.start:place.end] != u.content[place.start:place.end] && u.known.byReal[f.secret] == nil {
			// Its fake would be a new one, and could keep real bytes as a prefix or as armour.
			return u.refuse(place.start, "keep each secret as a value of its own", "%s joins a secret with other text", termsafe.Name(u.known.scrub.replace(f.name)))
		}
	}
	if err := u.checkConsequences(s); err != nil {
		return err
	}
	faked := s.concealer(false).around(restored, s.edits(nil))
	for _, e := range edits {
		i := sort.Search(len(faked), func(i int) bool { return faked[i].end >= e.end })
		if (i == len(faked) || faked[i].start > e.start) && !u.foreign[e.with] && u.known.kept[e.with] == "" {
			return u.refuse(e.start, "keep it as the value of a secret's name", "the real value of %s would stand where it is not masked", u.nameOf(e.with))
		}
	}
	return nil
}

func (u unmasking) checkNoFakeIsLeft(restored string, entries []entry, findings []finding) error {
	left := func(value string) int {
		for _, e := range u.vault.issuedIn(value) {
			if !u.foreign[value[e.start:e.end]] {
				return e.start
			}
		}
		return -1
	}
	for _, f := range findings {
		if left(f.secret) >= 0 {
			return u.stale(f.span().start, f.name)
		}
	}
	for _, e := range entries {
		if left(e.value) >= 0 {
			return u.stale(e.span().start, e.name)
		}
		// A short fake under a name that is no secret's. Shorter ones match by chance.
		const unlikely = 6
		if short := u.known.short[e.value]; len(short) > 0 && len(e.value) >= unlikely && u.known.byReal[e.value] == nil {
			return u.refuse(e.span().start, "keep it as the value of a secret's name", "the real value of %s would stand where it is not masked", u.nameOf(short[0].real))
		}
	}
	if at := left(restored); at >= 0 {
		return u.stale(at, unnamed)
	}
	return nil
}
