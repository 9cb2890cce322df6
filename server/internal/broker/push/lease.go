package push

import (
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// Lease is what a person was shown of a remote's branch, and so the most that their yes lets it lose.
type Lease struct {
	tip gitfile.ObjectID
	// most counts the commits. It is 0 where the prompt gave no number, as when the command has yet to rewrite them.
	most int
}

// withinLease reports whether an update drops only what was shown. Git tracks branches alone.
func (c Consent) withinLease(u Update) bool {
	if c.Leases == nil || u.DropsNothing() || !strings.HasPrefix(u.Ref, branches) {
		return true
	}
	lease, shown := c.Leases[u.Ref]
	return shown && lease.tip == u.Old && (lease.most == 0 || u.dropped.bound == exactly && u.dropped.count <= lease.most)
}

// Foresee returns the push that a resolved consent would be now, were the remote as at the last fetch. git is as for Resolve.
func (c Consent) Foresee(git func(args ...string) []string) (request Request, there Branches) {
	if c.Dir == "" || c.Remote == Any {
		return request, nil
	}
	here, there, tracking := Branches{}, Branches{}, "refs/remotes/"+c.Remote+"/"
	for _, line := range git("for-each-ref", "--format=%(objectname) %(refname)", branches, tracking) {
		id, ref, _ := strings.Cut(line, " ")
		if name, tracked := strings.CutPrefix(ref, tracking); !tracked {
			here[ref] = gitfile.ParseID(id)
		} else if name != "HEAD" {
			there[branches+name] = gitfile.ParseID(id)
		}
	}
	for _, ref := range slices.Sorted(maps.Keys(there)) {
		at := slices.IndexFunc(c.Refs, func(refs Refs) bool { return (refs.Replace || refs.Delete) && refs.match(ref) })
		if at < 0 {
			continue
		}
		refs, u := c.Refs[at], Update{Ref: ref, Old: there[ref], New: here[ref]}
		wild := strings.Contains(refs.Pattern, "*")
		if !wild {
			u.New = ""
		}
		if !wild && refs.From != "" {
			u.New = gitfile.ParseID(append(git("rev-parse", "-q", "--verify", "--end-of-options", refs.From+"^{commit}"), "")[0])
		}
		switch {
		case u.New == "" && refs.Delete:
			u.Effect = Deletes
		case !refs.Replace, wild && (u.New == "" || u.New == u.Old):
			continue
		case u.New == "":
			u.New = u.Old // The command has yet to make what it pushes.
		}
		request.Updates = append(request.Updates, u)
	}
	return request, there
}

// Lease binds a consent to a foreseen push, which has been weighed, and words that for the prompt.
func (c Consent) Lease(foreseen Request, redact func(string) string) (_ Consent, lines []string) {
	const mostKept = 5
	c.Leases = map[string]Lease{}
	var dropping Request
	for _, u := range foreseen.Updates {
		lease := Lease{tip: u.Old}
		if u.Effect == Replaces && u.dropped.bound == exactly {
			lease.most = u.dropped.count
		}
		switch {
		case !u.DropsNothing():
			u.added.shown = nil
			dropping.Updates = append(dropping.Updates, u)
		case len(lines) == mostKept:
			continue
		default:
			lines = append(lines, redact("as of the last fetch, "+strings.TrimPrefix(u.Ref, branches)+" on "+c.Remote+
				" loses no commit, unless the command itself rewrites "+u.Old.String()[:7]+" or an earlier one"))
		}
		c.Leases[u.Ref] = lease
	}
	if dropping.Empty() {
		return c, lines
	}
	summary, details := dropping.Describe(c.Remote, redact)
	return c, slices.Concat([]string{"as of the last fetch, it " + summary}, details, lines)
}
