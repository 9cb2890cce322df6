// Package lineage tells a supervisor's processes from all others where no PID
// namespace does, even on a system that hands every orphan to its first process.
package lineage

import "slices"

// Process is a living process. Started tells it from an earlier one with its id.
type Process struct {
	ID, Parent, Session int
	Started             int64
}

// Family is the processes that descend from a root. It misses only one that left
// its session and lost its parent between two calls of Members. It is not safe
// for concurrent use.
type Family struct {
	root int
	// started holds the members as last seen.
	started  map[int]int64
	sessions map[int]bool
}

// New returns the family of a process, which is not itself a member.
func New(root int) *Family { return &Family{root: root, sessions: map[int]bool{}} }

// AddSession notes a session that a child of the root has just begun.
func (f *Family) AddSession(id int) { f.sessions[id] = true }

// Members returns the family's ids among all of the system's processes, sorted.
// Call it often: it also forgets empty sessions, whose ids strangers may get next.
func (f *Family) Members(all []Process) []int {
	children, inSession := map[int][]Process{}, map[int][]Process{}
	var queue []Process
	for _, p := range all {
		children[p.Parent] = append(children[p.Parent], p)
		inSession[p.Session] = append(inSession[p.Session], p)
		if started, known := f.started[p.ID]; known && started == p.Started || p.Parent == f.root {
			queue = append(queue, p)
		} else {
			// Whatever has a session's id now, and is no member, is a stranger.
			delete(f.sessions, p.ID)
		}
	}
	for session := range f.sessions {
		queue = append(queue, inSession[session]...)
	}
	earlier := f.sessions
	f.started, f.sessions = map[int]int64{}, map[int]bool{}
	var members []int
	for i := 0; i < len(queue); i++ {
		p := queue[i]
		if _, seen := f.started[p.ID]; seen || p.ID == f.root || p.ID <= 1 {
			continue
		}
		f.started[p.ID], members = p.Started, append(members, p.ID)
		queue = append(queue, children[p.ID]...)
		if p.Session == p.ID || earlier[p.Session] {
			f.sessions[p.Session] = true
		}
		if p.Session == p.ID {
			queue = append(queue, inSession[p.ID]...)
		}
	}
	slices.Sort(members)
	return members
}
