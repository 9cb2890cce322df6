package history

import (
	"path/filepath"
	"slices"

	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// NewFolder stands for a folder that has to be made again.
var NewFolder = stamp{Type: nofollow.Folder, Mode: 0o755}

// mender adds the moves without which those of a side would not leave a whole tree.
type mender struct {
	*side
	// oldest is the oldest step that is reversed.
	oldest timeline.Step
	isView bool
}

// mendTrees does the host first, since the view shows its folders wherever nothing is staged.
func (r *Reversal) mendTrees() error {
	oldest := r.Steps[len(r.Steps)-1]
	if err := (mender{&r.real, oldest, false}).mend(); err != nil {
		return err
	}
	shared, err := r.sharedMoves()
	if err != nil {
		return err
	}
	for m, host := range shared {
		if m.To.Base == nil {
			m.set(host.To, oldest.ID)
		} else if m.step == 0 && m.To.standsOn(host.To) && host.changesRealFile() {
			m.set(m.To, oldest.ID) // Its base is back, with another stamp.
		}
	}
	if err := (mender{&r.staged, oldest, true}).mend(); err != nil {
		return err
	}
	for m, host := range shared {
		// A folder that only one side has had to keep is a staged change.
		switch base := m.To.Base; {
		case !host.From.Stamp.IsFolder() && !host.To.Stamp.IsFolder():
		case m.To.Equal(host.To):
			m.set(host.To, oldest.ID)
		case base == nil || !base.Stamp.Exists() && host.To.Stamp.IsFolder():
			m.set(m.To.On(&Base{Version: host.To}), oldest.ID)
		}
	}
	return nil
}

// sharedMoves pairs the moves of the view with those of the host, also above and below what is staged.
func (r *Reversal) sharedMoves() (map[*Move]*Move, error) {
	shared := map[*Move]*Move{}
	if len(r.real.moves) == 0 {
		return shared, nil
	}
	afterwards := r.stagedAfterwards()
	for _, host := range r.real.inOrder() {
		folder, found := afterwards[filepath.Dir(host.Full())]
		if m := r.staged.moves[filepath.Dir(host.Full())]; m != nil {
			folder, found = m.Place, !m.Outside
		}
		place, isStaged := afterwards[host.Full()]
		if !isStaged {
			place = folder.beside(relpath.Join(folder.Path, filepath.Base(host.Path)))
		}
		if isStaged || found && !r.view.Denies(place) {
			if _, err := r.staged.at(place); err != nil {
				return nil, err
			}
		}
	}
	for _, staged := range afterwards {
		for name := range relpath.Above(staged.Path) {
			if r.real.moves[filepath.Join(staged.Root, name)] == nil {
				continue
			}
			if _, err := r.staged.at(staged.beside(name)); err != nil {
				return nil, err
			}
		}
	}
	for name, m := range r.staged.moves {
		if host := r.real.moves[name]; host != nil && !m.Outside {
			shared[m] = host
		}
	}
	return shared, nil
}

func (t mender) mend() error {
	for _, m := range slices.Backward(t.inOrder()) {
		dir, err := t.dir(m.Root)
		if err == nil && m.From.Stamp.IsFolder() && !m.To.Stamp.IsFolder() {
			err = t.emptyFolder(dir, m)
		} else if err == nil && !m.From.Equal(m.To) {
			err = t.dropLaterSideFiles(dir, m)
		}
		if err != nil {
			return err
		}
	}
	return t.addParents()
}

// replace gives a path that no step names another version.
func (t mender) replace(m *Move, to stamp) {
	base := m.From.Base
	if t.isView && base == nil {
		base = &Base{Version: m.From}
	}
	m.set(Version{Stamp: to, Base: base}, t.oldest.ID)
	if base != nil && base.Stamp.Type == to.Type {
		m.To = base.Version
	}
}

// beside returns another place below the same root.
func (p Place) beside(name string) Place {
	place := Place{Root: p.Root, Path: name, Outside: p.Outside}
	if p.Unit != "" && relpath.Holds(p.Unit, name) {
		place.Unit = p.Unit
	}
	return place
}

// clash passes over the private home, in which the user does no work.
func (t mender) clash(m *Move) {
	if m.Root != "" {
		t.clashes = append(t.clashes, m.Place)
	}
}

// emptyFolder deals with what was put since into a folder that is to go: the folder stays,
// unless a file needs its place. Half of a git folder would be no use, and its spare objects are nobody's work.
func (t mender) emptyFolder(dir *nofollow.Dir, folder *Move) error {
	stays := func(name string) bool {
		m := t.moves[filepath.Join(folder.Root, name)]
		return m == nil || m.To.Stamp.Exists()
	}
	if folder.To.Stamp.Exists() || folder.Path == folder.Unit {
		return dir.Walk(folder.Path, func(name string, now stamp) error {
			if name == folder.Path || !stays(name) {
				return nil
			}
			m, err := t.at(folder.beside(name))
			if t.isView && m.From.Base == nil && !m.Outside && t.oldest.Kind == timeline.Discard && m.step == 0 {
				m.set(Version{Base: &Base{}}, t.oldest.ID) // It stays on the host, where it contests the file.
				return err
			}
			t.replace(m, stamp{})
			if folder.Unit == "" || !now.IsFolder() && !PlaceOf(m.Root, name).Object {
				t.clash(m)
			}
			return err
		})
	}
	inside, err := dir.Sub(folder.Path)
	if err != nil {
		return err
	}
	defer inside.Close()
	names, err := inside.Names()
	if slices.ContainsFunc(names, func(name string) bool { return stays(relpath.Join(folder.Path, name)) }) {
		folder.set(folder.From, 0)
	}
	return err
}

// dropLaterSideFiles removes those that a database has got since. They would be taken for the earlier database's.
func (t mender) dropLaterSideFiles(dir *nofollow.Dir, m *Move) error {
	database, suffix := sqlitefile.Split(m.Path)
	if suffix == "" && !sqlitefile.FitsSize(m.From.Stamp.Size) && !sqlitefile.FitsSize(m.To.Stamp.Size) {
		return nil
	}
	if !sqlitefile.IsAt(dir, database) && (m.Source.Dir == nil || suffix != "" || !sqlitefile.IsAt(m.Source.Dir, m.Source.Name)) {
		return nil
	}
	for _, name := range sqlitefile.Files(database)[1:] {
		now, isIndex := dir.Version(name).Stamp, name == database+sqlitefile.Index
		// One that is older than the step belongs to both versions.
		if t.moves[filepath.Join(m.Root, name)] != nil || now.Type != nofollow.File || now.ChangeTime < t.oldest.Time.UnixNano() && !isIndex {
			continue
		}
		side, err := t.at(m.beside(name))
		if err != nil {
			return err
		}
		if t.isView && side.From.Base == nil {
			continue // It is the host's, and the clone sees to that.
		}
		t.replace(side, stamp{})
		if now.Size > 0 && !isIndex {
			t.clash(side)
		}
	}
	return nil
}

// addParents makes again the folders that have been taken away since.
func (t mender) addParents() error {
	seen := map[string]bool{}
	for _, m := range t.inOrder() {
		for name := range relpath.Above(m.Path) {
			if !m.To.Stamp.Exists() || seen[filepath.Join(m.Root, name)] {
				break
			}
			seen[filepath.Join(m.Root, name)] = true
			parent, err := t.at(m.beside(name))
			switch {
			case err != nil:
				return err
			case parent.To.Stamp.IsFolder():
			case parent.From.Stamp.IsFolder():
				parent.set(parent.From, 0)
			default:
				if parent.To.Stamp.Exists() {
					t.clash(parent)
				}
				t.replace(parent, NewFolder)
			}
		}
	}
	return nil
}
