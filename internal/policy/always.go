package policy

import (
	"errors"
	"slices"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/jsonedit"
)

var errNoEffect = errors.New("an entry there would not end the questions about that host")

// UserAllows reports whether the user's own allowlist names a host, and no file has it asked about or refused.
func (l *Layers) UserAllows(host string, port uint16, trusted bool) bool {
	names := func(list hostrule.List) bool {
		_, found := list.Match(host, port)
		return found
	}
	if !names(hostrule.List{Rules: l.user.network.allowlist}) {
		return false
	}
	p, err := l.Resolve(Flags{}, trusted)
	return err == nil && !p.NoNetwork && !slices.ContainsFunc(p.Blocklists, names) &&
		!slices.ContainsFunc(p.Allowlists, func(list hostrule.List) bool { return !names(list) })
}

// AddAllowed returns the text of the user's file with an entry more in its allowlist.
// It fails unless that would let the host through, and close no other.
func (l *Layers) AddAllowed(text []byte, entry hostrule.Rule, trusted bool) ([]byte, error) {
	if !entry.IsPlain() {
		return nil, errors.New("such an entry is to be written by hand")
	}
	// A first entry would refuse every other host, in the projects that do not ask.
	if !l.user.network.restricted && !l.user.network.ask && !l.admin.network.ask {
		return nil, errNoEffect
	}
	file, err := jsonedit.Parse(text)
	if err != nil {
		return nil, err
	}
	if text, err = file.Append(l.user.allowlistKeys(file), entry.String()); err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, errors.New("the file is full")
	}
	after := *l
	after.user = layer{file: l.user.file, origin: l.user.origin, isUser: true}
	if err := after.user.readText(text); err != nil {
		return nil, err
	}
	if !after.UserAllows(entry.Host, entry.Port, trusted) {
		return nil, errNoEffect
	}
	return text, nil
}

// allowlistKeys leads to the layer's allowlist, as its file spells the keys.
func (l *layer) allowlistKeys(file *jsonedit.Document) []string {
	if _, current := l.read["network.allowlist"]; l.network.restricted && !current {
		return []string{file.Spelled("allowed_domains")}
	}
	keys := []string{file.Spelled("network"), "allowlist"}
	if chain, _ := file.Descend(keys[0]); len(chain) > 1 {
		for _, item := range jsonedit.ItemsOf(chain[1]) {
			if fold(item.Name) == "allowlist" {
				keys[1] = item.Name
			}
		}
	}
	return keys
}
