package clone

import (
	"bytes"
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/parcai/parcai/internal/clone/gitdir"
	"github.com/parcai/parcai/internal/sqlitefile"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// Make and editors tell a change by a later modification time, so content that arrives
// needs the present. But a product with a new time would look built from sources that it
// has never seen. Nothing says which file is made from which, so their roles are guessed.

// role orders files by how likely others are made from them.
type role uint8

const (
	product role = iota // binary or empty
	text
	tracked
)

// arrival is a version of a file that takes the place of another, or of none.
type arrival struct {
	time, replacedTime int64
	role               role
}

// newest is, for each role, the latest time among the files that stay.
type newest [tracked + 1]int64

func (n newest) any() int64 { return slices.Max(n[:]) }

// mayBeStale reports whether a file that stays is newer and may be the arrival's source.
// Text is taken for a source itself once anything may have been built from what it replaces.
func (a arrival) mayBeStale(others newest) bool {
	switch a.role {
	case product:
		return slices.Max(others[text:]) > a.time
	case text:
		return slices.Max(others[text:]) > a.time && slices.Max(others[:tracked]) <= max(a.time, a.replacedTime)
	}
	return false
}

// presentTimes gives files times in the present, in the order of their own, so that what was
// built stays newer than its sources. Any later write gets a later time.
func presentTimes(files map[string]nofollow.Version) map[string]int64 {
	if len(files) == 0 {
		return nil
	}
	now, times := time.Now().UnixNano(), map[string]int64{}
	names := slices.SortedFunc(maps.Keys(files), func(a, b string) int { return cmp.Compare(files[a].Stamp.ModTime, files[b].Stamp.ModTime) })
	for i, name := range names {
		old := files[name].Stamp.ModTime
		if i == 0 || old != files[names[i-1]].Stamp.ModTime {
			now++
		}
		times[name] = max(old, now)
	}
	nofollow.Outwait(now)
	return times
}

// roleOf goes by content. Git's index may know better.
func roleOf(version nofollow.Version) role {
	content, err := version.Open()
	if err != nil {
		return product
	}
	defer content.Close()
	start, _ := io.ReadAll(io.LimitReader(content, 512))
	if len(start) == 0 || bytes.IndexByte(start, 0) >= 0 {
		return product
	}
	return text
}

// rolesOf takes versions by their paths in the project.
func (c *Clone) rolesOf(versions map[string]nofollow.Version) map[string]role {
	if len(versions) == 0 {
		return nil
	}
	indexed := gitdir.Tracked(c.config.Git.GitDir, func(name []byte) bool { _, wanted := versions[string(name)]; return wanted })
	roles := make(map[string]role, len(versions))
	for name, version := range versions {
		if _, isTracked := indexed[name]; isTracked {
			roles[name] = tracked
		} else {
			roles[name] = roleOf(version)
		}
	}
	return roles
}

func (c *Clone) newestOf(versions map[string]nofollow.Version) (found newest) {
	for name, role := range c.rolesOf(versions) {
		found[role] = max(found[role], versions[name].Stamp.ModTime)
	}
	return found
}

// isRecord reports a file that a running program keeps, and that no build reads or makes.
func isRecord(name string) bool {
	_, side := sqlitefile.Split(name)
	return side != "" || slices.Contains([]string{".log", ".pid", ".db", ".sqlite", ".sqlite3"}, path.Ext(name))
}
