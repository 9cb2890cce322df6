package clone

import (
	"maps"
	"path"
	"slices"

	"github.com/parcai/parcai/internal/diff/merge"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// model is the clone as two plain folders. A path is staged where they differ.
type model struct {
	view, host tree
	// base is the host's version that a staged path came from.
	base tree
	// doubtful is where the host meddled with a staged path, perhaps leaving no trace.
	doubtful relpath.Set
}

// unknown is a base that may or may not be the host's version.
var unknown = node{look: look{kind: '?'}}

func (m model) clone() model {
	return model{maps.Clone(m.view), maps.Clone(m.host), maps.Clone(m.base), maps.Clone(m.doubtful)}
}

func (m model) staged() []string { return differing(m.view, m.host) }

func (m model) isStaged(name string) bool { return m.view[name].look != m.host[name].look }

func (m model) addsFolder(name string) bool {
	return m.view[name].isFolder() && !m.host[name].isFolder()
}

func (m model) removesFolder(name string) bool {
	return m.host[name].isFolder() && !m.view[name].isFolder()
}

// implied reports whether a path is a folder that comes or goes with what is in it.
func (m model) implied(name string) bool {
	return (!m.view[name].exists() || !m.host[name].exists()) && anyBelow(name, m.staged())
}

// forgetUnstaged rebases the paths on which both sides agree.
func (m model) forgetUnstaged() {
	for _, name := range slices.AppendSeq(pathsOf(m.view, m.host, m.base), maps.Keys(m.doubtful)) {
		if !m.isStaged(name) {
			m.base.set(name, m.host[name])
			delete(m.doubtful, name)
		}
	}
}

// follow takes in a new host: the view shows it wherever nothing is staged.
func (m *model) follow(host tree) {
	view := tree{}
	for _, name := range slices.Backward(pathsOf(m.view, m.host, host)) {
		if m.isStaged(name) && (m.view[name].look != host[name].look || m.view[name].isFolder()) ||
			!host[name].isFolder() && m.view[name].isFolder() && anyBelow(name, m.ownPaths(view, host)) {
			view.set(name, m.view[name])
		} else {
			view.set(name, host[name])
		}
	}
	for _, name := range pathsOf(view) {
		if folder := path.Dir(name); folder != "." && !view[folder].isFolder() {
			delete(view, name)
		}
	}
	m.view, m.host = view, host
	m.forgetUnstaged()
}

func (model) ownPaths(view, host tree) []string {
	return slices.DeleteFunc(pathsOf(view), func(name string) bool { return view[name].look == host[name].look })
}

// conflicts returns the staged paths that the host changed too, and those that go with them.
// With nil for doubtful, it returns only the certain ones.
func (m model) conflicts(doubtful relpath.Set) relpath.Set {
	found, staged := relpath.Set{}, m.staged()
	for _, name := range staged {
		remade := m.view[name].isFolder() && !m.host[name].exists()
		changed := m.base[name] != m.host[name] && (m.base[name] != unknown || doubtful != nil)
		if (changed || doubtful[name]) && !remade {
			found[name] = true
		}
		for folder := range relpath.Above(name) {
			found[name] = found[name] || found[folder] && m.addsFolder(folder)
		}
	}
	for _, name := range slices.Backward(staged) {
		if folder := path.Dir(name); found[name] && m.removesFolder(folder) {
			found[folder] = true
		}
	}
	maps.DeleteFunc(found, func(_ string, conflict bool) bool { return !conflict })
	return found
}

// carry makes the wanted paths of one side those of the other, as far as that
// leaves a tree. A folder that holds nothing else goes with the last thing in it.
func (m model) carry(from, to tree, wanted func(string) bool) {
	staged := m.staged()
	implied := relpath.Set{}
	for _, name := range staged {
		implied[name] = m.implied(name)
	}
	for _, name := range slices.Backward(staged) {
		switch {
		case implied[name] && !from[name].exists():
			if !anyBelow(name, pathsOf(to)) {
				delete(to, name)
			}
		case !wanted(name) || implied[name] || !from[name].isFolder() && anyBelow(name, pathsOf(to)):
		default:
			to.set(name, from[name])
			for folder := range relpath.Above(name) {
				if from[name].exists() && !to[folder].isFolder() {
					to[folder] = from[folder]
				}
			}
		}
	}
}

func (m model) dropStaged(wanted func(string) bool) {
	m.carry(m.host, m.view, wanted)
	m.forgetUnstaged()
}

// apply leaves what is blocked, and all of a folder that a blocked file is to replace.
func (m model) apply(picked, blocked relpath.Set) {
	whole := relpath.Set{}
	for name, stopped := range blocked {
		if stopped && picked.Covers(name) && m.removesFolder(name) && m.view[name].exists() {
			whole[name] = true
		}
	}
	m.carry(m.view, m.host, func(name string) bool { return picked.Covers(name) && !blocked[name] && !whole.Covers(name) })
}

// merged returns what a staged file becomes when it takes in the host's edit.
func (m model) merged(name string) (result look, clean bool) {
	base, own, host := m.base[name], m.view[name], m.host[name]
	if base == host || base.kind != 'f' && base.kind != 'l' {
		return result, false
	}
	if base.look == host.look {
		return own.look, true
	}
	text, clean := merge.Text([]byte(base.text), []byte(own.text), []byte(host.text))
	result = look{'f', own.mode, string(text)}
	if own.mode == base.mode {
		result.mode = host.mode
	}
	return result, clean && base.kind == 'f' && own.kind == 'f' && host.kind == 'f' && (host.mode == base.mode || host.mode == result.mode)
}

// mergeAll puts what merges on the host's version, but for the files that the host is writing.
func (m model) mergeAll(writing relpath.Set) {
	for _, name := range m.staged() {
		if result, clean := m.merged(name); clean && !writing[name] {
			m.view.set(name, node{look: result})
			m.base[name] = m.host[name]
			delete(m.doubtful, name)
		}
	}
}

// allowLateFollowing accepts that the real view has caught up with the host where
// only a neighbour kept it from that: what the host added to a deleted folder, once
// the folder is back, a folder that the host removed, once it is empty, and the host's
// new mode of one that a command removed and made again as it was.
func (m model) allowLateFollowing(view, host tree) {
	for _, name := range slices.Backward(m.staged()) {
		untouched := m.base[name].look == m.view[name].look || m.base[name] == unknown
		remade := m.view[name].isFolder() && m.host[name].isFolder()
		if untouched && (!m.view[name].exists() || remade || m.addsFolder(name) && !anyBelow(name, pathsOf(m.view))) && view[name].look == host[name].look {
			m.view.set(name, view[name])
		}
	}
}
