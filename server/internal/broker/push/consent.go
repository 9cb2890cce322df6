package push

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Consent is the pushes that a yes was about.
type Consent struct {
	// Remote is a name or a URL as the command has it, or Any. Until Resolve, "" is git's default.
	Remote string
	// URLs are where git pushes for that name, if Resolve could tell.
	URLs []string
	Refs []Refs
	// Dir is where git runs, or "" if that is not known.
	Dir string
	// Leases, unless nil, has the only branches that may lose commits.
	Leases map[string]Lease
}

// Any stands for every remote or ref.
const Any = "*"

// Refs is some refs, and the most that may be done to them.
type Refs struct {
	// Pattern is a ref, in full or short, and may have one *. Current stands for one branch.
	Pattern         string
	Replace, Delete bool
	// From is what is pushed there, as the command has it. It is "" for a deletion.
	From string
}

// Current is the branch that is checked out, whose name shows only once it is pushed.
const Current = "HEAD"

// Harmless covers every push that drops nothing.
func Harmless() Consent { return Consent{Remote: Any, Refs: []Refs{{Pattern: Any}}} }

// Drops reports whether a consent lets some ref be replaced or deleted.
func (c Consent) Drops() bool {
	return slices.ContainsFunc(c.Refs, func(refs Refs) bool { return refs.Replace || refs.Delete })
}

// Resolve fills in the remote and the branch that a command leaves to git. What stays open may drop nothing.
// git returns the words that git prints in Dir, or none. switches says that the command may check out another branch.
func (c Consent) Resolve(git func(args ...string) []string, switches bool) Consent {
	first := func(args ...string) string { return append(git(args...), "")[0] }
	var branch string
	if c.Dir != "" && !switches {
		branch = first("symbolic-ref", "-q", "HEAD")
	}
	if c.Remote == "" && branch != "" {
		c.Remote = first("for-each-ref", "--format=%(push:remotename)", branch)
		c.Remote = cmp.Or(c.Remote, "origin")
	}
	c.Remote = cmp.Or(c.Remote, Any)
	if c.Dir != "" && c.Remote != Any {
		c.URLs = git("remote", "get-url", "--push", "--all", "--", c.Remote)
	}
	c.Refs = slices.Clone(c.Refs)
	for i, refs := range c.Refs {
		switch {
		case c.Remote != Any && refs.Pattern != Current:
		case c.Remote != Any && refs.Replace && branch != "":
			c.Refs[i] = Refs{Pattern: branch, Replace: true, From: branch}
		default:
			c.Refs[i] = Refs{Pattern: refs.Pattern}
		}
	}
	return c
}

// Cover reports whether a consent covers every update. It then also returns what is
// left of it, in which Current has become the branch that it stood for.
func (c Consent) Cover(request Request) (Consent, bool) {
	c.Refs = slices.Clone(c.Refs)
	for _, u := range request.Updates {
		at := slices.IndexFunc(c.Refs, func(refs Refs) bool { return refs.Pattern != Current && refs.cover(u) })
		if at < 0 {
			at = slices.IndexFunc(c.Refs, func(refs Refs) bool { return refs.cover(u) })
		}
		switch {
		case !c.withinLease(u):
			return c, false
		case at >= 0 && c.Refs[at].Pattern == Current:
			c.Refs[at].Pattern = u.Ref
		case at < 0 && (u.Effect != Creates || !strings.HasPrefix(u.Ref, tags)):
			// New tags go along with any push, as push.followTags has it.
			return c, false
		}
	}
	return c, !request.Unreadable
}

func (r Refs) cover(u Update) bool {
	if u.Effect == Deletes && !r.Delete || u.Effect != Deletes && !u.DropsNothing() && !r.Replace {
		return false
	}
	return r.match(u.Ref)
}

func (r Refs) match(ref string) bool {
	if r.Pattern == Current {
		return strings.HasPrefix(ref, branches)
	}
	return slices.ContainsFunc([]string{"", "refs/", branches, tags}, func(folder string) bool {
		start, end, wild := strings.Cut(folder+r.Pattern, "*")
		rest, starts := strings.CutPrefix(ref, start)
		return starts && (rest == "" || wild) && strings.HasSuffix(rest, end)
	})
}

// Described reads the arguments of a git command that starts in dir, and reports whether it pushes.
// The last unsure words are not known, and stand for any remote or ref, of which nothing may be dropped.
func Described(dir string, args []string, unsure int) (Consent, bool) {
	sure := len(args) - unsure
	dir, at := globalOptions(dir, args)
	if at > sure {
		dir = ""
	}
	if at >= len(args) || args[at] != "push" {
		return Consent{}, false
	}
	remote, operands, options := pushArguments(args[at+1:], sure-at-1)
	vague := slices.Contains(operands, Any)
	has := func(names ...string) bool {
		return slices.ContainsFunc(options, func(option string) bool { return slices.Contains(names, option) })
	}
	if len(operands) > 0 {
		remote, operands = operands[0], operands[1:]
	}
	most := Refs{Replace: !vague && has("f", "force", "force-with-lease", "mirror"), Delete: !vague && has("d", "delete", "prune", "mirror")}
	switch {
	case has("mirror"):
		operands = append(operands, "*")
	case has("all", "branches"):
		operands = append(operands, branches+"*")
	case has("tags"):
		operands = append(operands, tags+"*")
	case len(operands) == 0:
		operands = []string{Current}
	}
	return Consent{Remote: remote, Refs: refsOf(operands, most, has("d", "delete")), Dir: dir}, !has("n", "dry-run", "h", "help") || has("no-dry-run")
}

// pushArguments sorts what follows "push". remote is that of --repo. An operand that is not known is Any.
func pushArguments(args []string, sure int) (remote string, operands, options []string) {
	for at := 0; at < len(args); at++ {
		switch word := args[at]; {
		case !strings.HasPrefix(word, "-") && at >= sure && strings.ContainsAny(word, "$`"):
			operands = append(operands, Any)
		case !strings.HasPrefix(word, "-"):
			operands = append(operands, word)
		case word == "--repo" && at+1 < len(args):
			at++
			remote = args[at]
		case strings.HasPrefix(word, "--repo="):
			remote = strings.TrimPrefix(word, "--repo=")
		case slices.Contains([]string{"-o", "--push-option", "--receive-pack", "--exec"}, word):
			at++
		case strings.HasPrefix(word, "--"):
			name, _, _ := strings.Cut(word[2:], "=")
			options = append(options, name)
		default:
			letters, _, _ := strings.Cut(word[1:], "o")
			options = append(options, strings.Split(letters, "")...)
		}
	}
	return remote, operands, options
}

// globalOptions returns the folder that git's own options lead to, or "", and where they end.
func globalOptions(dir string, args []string) (_ string, end int) {
	for ; end < len(args) && strings.HasPrefix(args[end], "-"); end++ {
		switch option := args[end]; {
		case strings.HasPrefix(option, "--git-dir"):
			dir = ""
		case option != "-C" || end+1 == len(args) || dir == "":
		case path.IsAbs(args[end+1]):
			dir = args[end+1]
		default:
			dir += "/" + args[end+1]
		}
		if slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}, args[end]) {
			end++
		}
	}
	return dir, end
}

func refsOf(refspecs []string, most Refs, deletes bool) (all []Refs) {
	for _, refspec := range refspecs {
		refs := most
		spec, forced := strings.CutPrefix(refspec, "+")
		refs.Pattern = spec[strings.LastIndex(spec, ":")+1:]
		refs.Replace, refs.Delete = most.Replace || forced, most.Delete || len(spec) > 1 && spec[0] == ':'
		if !deletes {
			refs.From, _, _ = strings.Cut(spec, ":")
		}
		switch refs.Pattern {
		case "":
			refs.Pattern = branches + "*"
		case "@":
			refs.Pattern = Current
		}
		all = append(all, refs)
	}
	return all
}
