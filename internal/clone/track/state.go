package track

// State is how the clone's version of a path stands to the host's.
type State uint8

// The states.
const (
	InSync   State = iota
	Touched        // differs only in what status does not list: a time, a socket, a lock
	Behind         // only the host changed it
	Frozen         // kept as it is for now: part of a git folder or database that has stopped following
	Changed        // only the clone changed it
	Conflict       // both did, or may have
)

// Decide is where a conflict is decided. The clone's scanner feeds it one path. Then reconsiderFolder,
// judgeGitFolder and judgeDatabase carry the result over to the paths that belong with that one.
func Decide(cloneChanged, hostChanged, retimed bool) State {
	switch {
	case cloneChanged && hostChanged:
		return Conflict
	case cloneChanged:
		return Changed
	case hostChanged:
		return Behind
	case retimed:
		return Touched
	}
	return InSync
}
