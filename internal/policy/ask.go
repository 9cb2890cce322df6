package policy

import (
	"slices"

	"github.com/parcai/parcai/internal/hostrule"
)

// FirmAllowlists returns those of Allowlists that no answer gets a host past.
func (p Policy) FirmAllowlists() []hostrule.List {
	return slices.DeleteFunc(slices.Clone(p.Allowlists), func(list hostrule.List) bool { return slices.Contains(p.Askable, list.From) })
}

// askable reports whether a person may answer past a file's allowlist.
func (l *Layers) askable(file *layer, trusted bool) bool {
	return file != &l.admin && (file.network.ask || l.admin.network.ask || l.user.network.ask || trusted && l.project.network.ask)
}

// askLoosens reports whether the project's ask would open another file's allowlist to answers.
func (l *Layers) askLoosens() bool {
	return slices.ContainsFunc(l.files(), func(file *layer) bool {
		return len(file.network.allowlist) > 0 && l.askable(file, true) != l.askable(file, false)
	})
}

// asksAboutAll returns a file, other than the project's, that wants a question for
// every host. Beside it a project's allowlist takes questions away, and so widens.
func (l *Layers) asksAboutAll() *layer {
	if l.admin.network.restricted || l.user.network.restricted {
		return nil
	}
	for _, file := range l.files() {
		if file != &l.project && file.network.ask && !file.network.restricted {
			return file
		}
	}
	return nil
}

// resolveAsk follows resolveNetwork. granted is the hosts of the rules for commands.
func (l *Layers) resolveAsk(p *Policy, trusted bool, granted []hostrule.Rule) {
	for _, file := range l.files() {
		p.AskHosts = p.AskHosts || file.network.ask
		if file.network.restricted && l.askable(file, trusted) {
			p.Askable = append(p.Askable, file.file)
		}
	}
	asker, hasList := l.asksAboutAll(), l.project.network.restricted
	if !trusted && !p.NoNetwork && (l.askLoosens() || asker != nil && hasList) {
		p.AwaitsTrust = true
	}
	if asker == nil && l.project.network.ask && len(p.Allowlists) == 0 {
		asker = &l.project
	}
	if asker != nil && (!trusted || !hasList) {
		p.Allowlists = append(p.Allowlists, hostrule.List{From: asker.file, Rules: slices.Clone(granted)})
		p.Askable = append(p.Askable, asker.file)
	}
}
