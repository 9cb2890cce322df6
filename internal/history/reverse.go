package history

import (
	"iter"
	"slices"

	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// View is what a reversal has to know of the clone.
type View interface {
	// Dir returns what commands see of a root.
	Dir(root string) (*nofollow.Dir, error)
	// Look returns the version at a place, which may well be one of the known ones.
	Look(place Place, known ...Version) (Version, error)
	// Staged yields the places in the project that have a staged version.
	Staged() iter.Seq2[Place, Version]
	// Denies reports a place that the policy hides.
	Denies(place Place) bool
}

// Request says what to reverse.
type Request struct {
	// Steps are newest first.
	Steps []timeline.Step
	// Paths are absolute; none means all.
	Paths []string
	// Force goes ahead over later changes, and without what is not kept.
	Force bool
	// Denied are absolute paths that the caller may neither change nor hear of.
	Denied []string
}

// RefuseDenied fails if the caller may not change a place.
func (r Request) RefuseDenied(place Place) error {
	if place.Root != "" && slices.ContainsFunc(r.Denied, func(tree string) bool { return relpath.MayHold(tree, place.Full()) }) {
		return problem.New("step %d changed a path that is denied", r.Steps[0].ID).Hint("name only the other paths")
	}
	return nil
}

// Move takes one path from the version that it has to the one that a reversal leaves.
type Move struct {
	Place
	From, To Version
	// Source has the content of To, unless the path has that already or follows the host.
	Source nofollow.Version

	// step is the one that To comes from, or 0 while the path stays as it is.
	step uint64
	// last is what To was before that step was reversed.
	last Version
}

// way says how a path got back over one step.
type way uint8

const (
	exactly way = iota + 1
	byMerge
	byForce
)

// side is the real files or the view.
type side struct {
	moves map[string]*Move
	look  func(Place, ...Version) (Version, error)
	dir   func(root string) (*nofollow.Dir, error)
	// clashes is where later work stands in the way.
	clashes []Place
}

func (s *side) at(place Place, known ...Version) (m *Move, err error) {
	m = s.moves[place.Full()]
	if m == nil {
		m = &Move{Place: place}
		m.From, err = s.look(place, known...)
		m.To, s.moves[place.Full()] = m.From, m
	}
	return m, err
}

func (m *Move) set(to Version, step uint64) { m.last, m.To, m.step = m.To, to, step }

// Reversal is the plan for reversing some steps. It has changed nothing, and must be closed.
type Reversal struct {
	*History
	Request
	// Real and View are in path order.
	Real, View []*Move
	// Spared names the files that stay as they are, because a background job keeps writing them.
	Spared []string
	// Restaged says that a step had been applied since, so that its reverse is only staged.
	Restaged bool

	view         View
	real, staged side
	roots        *roots
	// spent is the steps that have nothing left to undo afterwards.
	spent []uint64
	// named says that the steps have changed one of Paths.
	named bool
	// spared has the real paths of Spared.
	spared relpath.Set
	// stoodOn is the files in real git folders that the plan has looked at.
	stoodOn []Ground
	// overtaken is where the view's git has taken in work of the host's since a step.
	overtaken []Place
}

// Reverse plans a request, or refuses it.
func (h *History) Reverse(request Request, view View) (r *Reversal, err error) {
	r, err = h.plan(request, view, nil)
	defer func() { r.closeIfFailed(err) }()
	if err != nil {
		return r, err
	}
	// No undo could ever get past a server's log.
	if logs := r.jobFiles(r.staged.clashes); len(logs) > 0 {
		r.Close()
		if r, err = h.plan(request, view, logs); err != nil {
			return r, err
		}
	}
	return r, r.complete()
}

// jobFiles returns those of the places that a background job keeps writing, and was the last to write.
func (r *Reversal) jobFiles(places []Place) (found []Place) {
	if r.Force || len(r.Paths) > 0 || r.Steps[0].Ongoing {
		return nil
	}
	open, byJob := map[string]Place{}, relpath.Set{}
	for _, place := range places {
		if place.Unit == "" {
			open[place.Full()] = place
		}
	}
	for _, step := range r.History.Steps() {
		if len(open) == 0 {
			break
		}
		contents, _ := r.Read(step.ID) // What cannot be read spares nothing.
		for _, change := range contents.View {
			switch name := change.Full(); {
			case open[name] == Place{}:
			case step.Ongoing:
				found = append(found, open[name])
				delete(open, name)
			case step.Kind == timeline.Background:
				byJob[name] = true
			case !byJob[name]:
				delete(open, name)
			}
		}
	}
	return found
}

// plan takes every path but the spared ones back over the steps.
func (h *History) plan(request Request, view View, spared []Place) (*Reversal, error) {
	r := &Reversal{History: h, Request: request, view: view, roots: h.newRoots(), spared: relpath.Set{}}
	for _, place := range spared {
		r.spared[place.Full()], r.Spared = true, append(r.Spared, place.Shown(h.Project))
	}
	r.real = side{moves: map[string]*Move{}, look: r.lookAtReal(), dir: r.roots.dir}
	r.staged = side{moves: map[string]*Move{}, look: view.Look, dir: view.Dir}
	for _, step := range request.Steps {
		contents, err := h.Read(step.ID)
		if err == nil && step.Kind == timeline.Checkpoint {
			err = r.returnTo(step, contents)
		} else if err == nil {
			err = r.reverse(step, contents)
		}
		if err != nil {
			return r, err
		}
		r.spent = append(r.spent, step.ID)
	}
	if len(r.Paths) > 0 && !r.named {
		id := request.Steps[0].ID
		return r, problem.New("step %d did not change %s", id, ListSome(r.Paths)).Hint("`parcaictl show %d` shows what it did", id)
	}
	return r, nil
}

func (r *Reversal) closeIfFailed(err error) {
	if err != nil {
		r.Close()
	}
}

// Close releases the plan's folders and sources.
func (r *Reversal) Close() {
	r.roots.close()
	r.Release()
}

func (r *Reversal) lookAtReal() func(Place, ...Version) (Version, error) {
	names := map[string]*nofollow.Speller{}
	return func(place Place, known ...Version) (Version, error) {
		dir, err := r.roots.dir(place.Root)
		if err != nil {
			return Version{}, err
		}
		if names[place.Root] == nil {
			names[place.Root] = dir.Speller()
		}
		file := nofollow.Version{Dir: dir, Name: place.Path}
		if file.Stamp, err = names[place.Root].Stat(place.Path); err != nil {
			return Version{}, err
		}
		now, err := r.Observe(file, known...)
		if now.Index == "" {
			now.Index = IndexDigest(place, file)
		}
		return now, err
	}
}

// wanted returns the changes at the request's paths.
func (r *Reversal) wanted(changes []Change) []Change {
	if len(r.Paths)+len(r.spared) == 0 {
		return changes
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(change Change) bool { return !r.wants(change.Place) })
	r.named = r.named || len(changes) > 0
	return changes
}

func (r *Reversal) wants(place Place) bool {
	if r.spared[place.Full()] {
		return false
	}
	database, _ := sqlitefile.Split(place.Full())
	return len(r.Paths) == 0 || slices.ContainsFunc(r.Paths, func(name string) bool { return place.Root != "" && (place.liesIn(name) || name == database) })
}

// reverse takes the paths back over one step.
func (r *Reversal) reverse(step timeline.Step, contents Contents) error {
	// Before any other refusal can name the path.
	for _, change := range r.wanted(slices.Concat(contents.View, contents.Real)) {
		if err := r.RefuseDenied(change.Place); err != nil {
			return err
		}
	}
	if err := r.restatePacked(step.ID, &contents); err != nil {
		return err
	}
	// Now, while the plan still has the host's files as the view shows them.
	onTop, err := r.stagedOnTop(contents)
	if err != nil {
		return err
	}
	onHost, shown := leftBy(contents.Real, contents.Grounds), map[string]Version{}
	staying, err := r.checkGit(step, r.wanted(contents.Real), knowledge{onHost, len(contents.Grounds) > 0})
	if err != nil {
		return err
	}
	going := func(changes []Change) []Change {
		return slices.DeleteFunc(r.wanted(changes), func(change Change) bool { return staying[change.Full()] })
	}
	inView := going(slices.Concat(contents.View, onTop))
	for _, change := range inView {
		m, err := r.staged.at(change.Place, onHost[change.Full()], change.After, change.Before)
		if err != nil {
			return err
		}
		shown[m.Full()] = m.To
		if host := r.real.moves[m.Full()]; m.To.Base == nil && !m.Outside && host != nil && host.step != 0 {
			shown[m.Full()] = host.To
		}
	}
	ways, err := r.reverseReal(step, going(contents.Real))
	if err != nil {
		return err
	}
	for _, change := range inView {
		name := change.Full()
		switch denied := r.view.Denies(change.Place); {
		case denied && ways[name] == 0:
			return errDenied(change.Place)
		case !denied:
			r.reverseInView(step.ID, change, shown[name], ways[name])
		}
	}
	return nil
}

// stagedOnTop returns the real changes that the view only followed, and on which work has been staged since. That loses them too.
func (r *Reversal) stagedOnTop(contents Contents) (changes []Change, err error) {
	if len(contents.Real) == 0 {
		return nil, nil
	}
	staged := r.stagedAfterwards()
	for _, change := range contents.View {
		delete(staged, change.Full())
	}
	for _, change := range contents.Real {
		place, isStaged := staged[change.Full()]
		if !isStaged || place.Object {
			continue
		}
		m, err := r.staged.at(place)
		if err != nil {
			return nil, err
		}
		host, err := r.real.at(r.roots.reroot(change.Place), change.After, change.Before)
		if err != nil {
			return nil, err
		}
		if m.To.standsOn(host.To) {
			changes = append(changes, Change{place, change.Before, change.After})
		}
	}
	return changes, nil
}

// standsOn reports whether a version is staged on one of the host's, and so is in no conflict with it.
func (v Version) standsOn(host Version) bool {
	return v.Base != nil && !v.Base.Doubt && (v.Base.Equal(host) || v.Base.Masked && v.Base.Stamp.Like(host.Stamp))
}

// stagedAfterwards returns, by real path, the places in the project at which the plan so far leaves a staged version.
func (r *Reversal) stagedAfterwards() map[string]Place {
	staged := map[string]Place{}
	for place := range r.view.Staged() {
		staged[place.Full()] = place
	}
	for name, m := range r.staged.moves {
		staged[name] = m.Place
		if m.To.Base == nil || m.Outside {
			delete(staged, name)
		}
	}
	return staged
}

func errDenied(place Place) error {
	return problem.New("it would show %s, which is now denied", place.Path).Hint("run a command without that denial first")
}

func (r *Reversal) reverseReal(step timeline.Step, changes []Change) (map[string]way, error) {
	ways, added := map[string]way{}, relpath.Set{}
	for _, change := range changes {
		if !change.Before.Stamp.Exists() && change.Path == change.Unit {
			added[change.Full()] = true
		}
	}
	for _, change := range changes {
		// The host may have come to rely on an object, and a spare one harms nothing.
		if change.Object && !change.Before.Stamp.Exists() && !added[change.Line().Full()] {
			continue
		}
		m, err := r.real.at(r.roots.reroot(change.Place), change.After, change.Before)
		if err != nil {
			return nil, err
		}
		to, how := r.back(m.To, change)
		if how == byForce && m.Root != "" {
			r.real.clashes = append(r.real.clashes, m.Place)
		}
		m.set(to, step.ID)
		ways[m.Full()] = how
	}
	return ways, nil
}

// reverseInView takes a path that shows now back over a change. onHost says how the same step's real change there went back.
func (r *Reversal) reverseInView(step uint64, change Change, now Version, onHost way) {
	m, before := r.staged.moves[change.Full()], change.Before
	to, how := r.back(now, change)
	if change.Object {
		to, how = before, exactly
		if !before.Stamp.Exists() && before.Base == nil && onHost == 0 {
			m.set(m.To, step) // Later commits may need it, until dropSpareObjects finds none.
			return
		}
	}
	if isStagedAsItWas(now, change, how, onHost) {
		m.set(before, step)
		return
	}
	base := r.baseInView(change, now, to, how, onHost)
	if how == byForce && !change.Rebuildable {
		r.staged.clashes = append(r.staged.clashes, m.Place)
		r.noteOvertaken(change, now)
	}
	r.Restaged = r.Restaged || onHost == 0 && base != nil && wasAppliedSince(now, change) && !to.Equal(now)
	m.set(to.On(base), step)
}

// wasAppliedSince reports a change that was staged, at a path that follows the host again.
func wasAppliedSince(now Version, change Change) bool {
	return now.Base == nil && change.After.Base != nil && !change.After.Base.Equal(change.After)
}

// baseInView is baseAfterwards for a path that goes from now to another version, given what the plan does on the host.
func (r *Reversal) baseInView(change Change, now, to Version, how, onHost way) *Base {
	m, before := r.staged.moves[change.Full()], change.Before
	base := baseAfterwards(now, change, how, onHost)
	if host := r.real.moves[m.Full()]; onHost == byMerge && now.Base != nil && !now.standsOn(host.last) {
		base = now.Base // The host keeps an edit that the clone has never seen.
	} else if onHost == byMerge || onHost != 0 && before.Base == nil {
		base = &Base{Version: host.To}
	}
	// Outside, a redo applies it again, whatever the host has made of it.
	if before.Base == nil && (base != nil && to.Equal(base.Version) || m.Outside && onHost != 0 && now.Equal(before)) {
		base = nil
	}
	if base == nil && onHost == 0 && r.isFrozen(change, now) {
		base = now.Base
	}
	return base
}

// isStagedAsItWas reports a version that had left the view and does not merge with the host's. It is a conflict if the host has moved on.
func isStagedAsItWas(now Version, change Change, how, onHost way) bool {
	before, after := change.Before, change.After
	switch {
	case now.Base != nil || after.Base != nil || onHost == byMerge || onHost != 0 && before.Base == nil:
		return false
	case onHost == exactly:
		return change.Outside
	}
	return how != byMerge || before.Base == nil || !before.Base.Equal(after) || before.Equal(after)
}

// baseAfterwards returns the host's version that a path is staged on once a change is taken out of it, or nil if it follows the host.
func baseAfterwards(now Version, change Change, how, onHost way) *Base {
	before, after := change.Before, change.After
	switch {
	case onHost != 0:
		return before.Base
	case now.Base == nil:
		return &Base{Version: now} // The step has been applied since, so its reverse is staged on top.
	case how == byMerge || after.Base == nil || !after.Base.Equal(now.Base.Version):
	case before.Base == nil || !before.Base.Equal(after.Base.Version):
		return before.Base
	}
	return now.Base
}

// dropSpareObjects lets a git folder follow the host again when objects are all that would stay staged in it.
func (r *Reversal) dropSpareObjects() error {
	spare := map[Place]bool{}
	for _, m := range r.staged.inOrder() {
		if _, seen := spare[m.Line()]; m.Unit != "" && !seen {
			spare[m.Line()] = true
		}
		if m.Unit != "" && m.To.Base != nil && !m.Object && !m.To.Stamp.IsFolder() {
			spare[m.Line()] = false
		}
	}
	if len(spare) == 0 {
		return nil
	}
	var objects []Place
	for place, version := range r.view.Staged() {
		if m := r.staged.moves[place.Full()]; place.Object {
			objects = append(objects, place)
		} else if (m == nil || m.step == 0) && !version.Stamp.IsFolder() && spare[place.Line()] {
			spare[place.Line()] = false
		}
	}
	for _, place := range slices.DeleteFunc(objects, func(place Place) bool { return !spare[place.Line()] }) {
		m, err := r.staged.at(place)
		if err != nil {
			return err
		}
		if m.To.Base != nil && !m.To.Base.Stamp.Exists() {
			m.set(Version{}, r.Steps[0].ID)
		}
	}
	return nil
}

// back returns what a path that has now is without a change.
func (r *Reversal) back(now Version, change Change) (Version, way) {
	before, after := change.Before, change.After
	switch {
	case now.Equal(after), now.Stamp.IsFolder() && after.Stamp.IsFolder() && !before.Stamp.IsFolder():
		return before, exactly
	case change.Unit != "" && change.Path == change.Unit+sqlitefile.Index:
		return before, exactly // Reading the database changes it.
	case now.Equal(before):
		return now, exactly
	case before.Equal(after):
		return now, byMerge
	}
	if merged, clean := r.merge(now, change); clean {
		return merged, byMerge
	}
	return before, byForce
}

// merge takes a change out of a file that has changed since, if they concern different lines.
func (r *Reversal) merge(now Version, change Change) (merged Version, clean bool) {
	versions := []Version{change.After, now, change.Before}
	if change.Unit != "" || change.Root == "" || slices.ContainsFunc(versions, func(v Version) bool { return v.Stamp.Type != nofollow.File }) {
		return merged, false
	}
	var texts [3][]byte
	for i, version := range versions {
		var err error
		if texts[i], err = r.Bytes(version, merge.MaxSize); err != nil {
			return merged, false
		}
	}
	text, clean := merge.Text(texts[0], texts[1], texts[2])
	if !clean {
		return merged, false
	}
	merged, err := r.made(text, now)
	merged.Attributes, merged.Masked = now.Attributes, now.Masked && change.Before.Masked
	if now.Stamp.Permissions() == change.After.Stamp.Permissions() {
		merged.Stamp.Mode = change.Before.Stamp.Mode
	}
	return merged, err == nil
}
