package history

// Resume plans what is left of the newest step, an undo whose real files are in place but whose view may not be.
// The plan must be closed.
func (h *History) Resume(view View) (r *Reversal, err error) {
	r = &Reversal{History: h, view: view, roots: h.newRoots()}
	defer func() { r.closeIfFailed(err) }()
	contents, err := h.Read(h.Head.Step)
	if err != nil {
		return r, err
	}
	displaced := map[string]Version{}
	for _, change := range contents.Real {
		displaced[change.Full()] = change.Before
	}
	for _, change := range contents.View {
		now, err := view.Look(change.Place, change.Before, change.After)
		if err != nil {
			return r, err
		}
		// Any other version is someone's work, which gets a step of its own.
		isWork := now.Base != nil && now.Stamp.HasContent() && !now.Equal(change.Before) && !now.Equal(change.After)
		if isWork || view.Denies(change.Place) || change.Outside && change.After.Base == nil {
			continue
		}
		m, source := &Move{Place: change.Place, From: now.On(nil), To: change.After}, change.After
		if old, found := displaced[m.Full()]; found && old.Equal(m.To) {
			source, m.To.Masked = old, false
		}
		if m.To.Base != nil && m.To.Stamp.HasContent() {
			if m.Source, err = h.Fetch(source); err != nil && !now.Equal(m.To) {
				return r, err
			} else if err != nil {
				m.Source.Dir = nil
			}
		}
		r.View = append(r.View, m)
	}
	return r, nil
}
