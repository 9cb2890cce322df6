package remote

import (
	"cmp"
	"slices"

	"github.com/parcai/parcai/internal/gitfile"
)

// ancestry asks git in the sandbox how commits are related. dir is where git runs, which a request over https does not tell.
func (b *Broker) ancestry(dir string, r remote) func(older, newer gitfile.ObjectID) (is, known bool) {
	const mostChecks = 200
	checks := 0
	if r.of != nil {
		dir = cmp.Or(dir, r.of.workTree)
	}
	has := func(dir string, id gitfile.ObjectID) int { return b.box.Git(dir, "cat-file", "-e", id.String()) }
	return func(older, newer gitfile.ObjectID) (is, known bool) {
		checks++
		if checks == 1 && (dir == "" || has(dir, newer) != 0) {
			folders := b.box.Folders()
			dir = ""
			if at := slices.IndexFunc(folders, func(folder string) bool { return has(folder, newer) == 0 }); at >= 0 {
				dir = folders[at]
			}
		}
		if dir == "" || checks > mostChecks {
			return false, false
		}
		const yes, no = 0, 1
		answer := b.box.Git(dir, "merge-base", "--is-ancestor", older.String(), newer.String())
		// A repository that lacks the older commit cannot build on it.
		return answer == yes, answer == yes || answer == no || has(dir, older) == no
	}
}
