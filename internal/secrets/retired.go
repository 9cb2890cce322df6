package secrets

import "slices"

// retire notes those of a file's earlier secrets that no source has any more.
func (v *Vault) retire(path string, earlier []Secret) {
	const most = 256
	isKnown := func(s Secret) bool { return v.known().byReal[s.Real] != nil }
	retired := slices.DeleteFunc(slices.Clone(v.retired), isKnown)
	for _, s := range earlier {
		if s.Source == path && len(s.Hosts) > 0 && !isKnown(s) {
			retired = append(retired, s)
		}
	}
	v.retired = retired[max(0, len(retired)-most):]
}

// Retired lists the swappable secrets that the host has replaced or removed. A process that
// has read one goes on sending it, as it would on the host.
func (v *Vault) Retired() []Secret {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(v.retired), func(s Secret) bool { return v.known().byReal[s.Real] != nil })
}

// DropRetired is for when no process is left that could hold one.
func (v *Vault) DropRetired() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.retired = nil
}
