package push

import (
	"slices"
	"strings"
)

// Consent is the pushes that a yes was about.
type Consent struct {
	// Remote is a name or a URL, as the command has it. "" is any.
	Remote string
	Refs   []Refs
}

// Refs is some refs, and the most that may be done to them.
type Refs struct {
	// Pattern is a ref, in full or short, and may have one *. Current stands for one branch.
	Pattern         string
	Replace, Delete bool
}

// Current is the branch that is checked out, whose name shows only once it is pushed.
const Current = "HEAD"

// Harmless covers every push that drops nothing.
func Harmless() Consent { return Consent{Refs: []Refs{{Pattern: "*"}}} }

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
	if r.Pattern == Current {
		return strings.HasPrefix(u.Ref, branches)
	}
	return slices.ContainsFunc([]string{"", "refs/", branches, tags}, func(folder string) bool {
		start, end, wild := strings.Cut(folder+r.Pattern, "*")
		rest, starts := strings.CutPrefix(u.Ref, start)
		return starts && (rest == "" || wild) && strings.HasSuffix(rest, end)
	})
}

// Described reads the arguments of a git command, and reports whether it pushes.
// The last unsure words are not known, and stand for any remote or ref.
func Described(args []string, unsure int) (Consent, bool) {
	sure := len(args) - unsure
	at := 0
	for ; at < len(args) && strings.HasPrefix(args[at], "-"); at++ {
		if slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}, args[at]) {
			at++
		}
	}
	if at >= len(args) || args[at] != "push" {
		return Consent{}, false
	}
	var operands, options []string
	for at++; at < len(args); at++ {
		switch word := args[at]; {
		case !strings.HasPrefix(word, "-") && at >= sure && strings.ContainsAny(word, "$`"):
			operands = append(operands, word[:len(word)-len(strings.TrimLeft(word, "+:"))]+"*")
		case !strings.HasPrefix(word, "-"):
			operands = append(operands, word)
		case slices.Contains([]string{"-o", "--push-option", "--repo", "--receive-pack", "--exec"}, word):
			at++
		case strings.HasPrefix(word, "--"):
			name, _, _ := strings.Cut(word[2:], "=")
			options = append(options, name)
		default:
			letters, _, _ := strings.Cut(word[1:], "o")
			options = append(options, strings.Split(letters, "")...)
		}
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(options, func(option string) bool { return slices.Contains(names, option) })
	}
	var remote string
	if len(operands) > 0 {
		remote, operands = strings.TrimPrefix(operands[0], "*"), operands[1:]
	}
	most := Refs{Replace: has("f", "force", "force-with-lease", "mirror"), Delete: has("d", "delete", "prune", "mirror")}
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
	return Consent{Remote: remote, Refs: refsOf(operands, most)}, !has("n", "dry-run", "h", "help") || has("no-dry-run")
}

func refsOf(refspecs []string, most Refs) (all []Refs) {
	for _, refspec := range refspecs {
		refs := most
		spec, forced := strings.CutPrefix(refspec, "+")
		refs.Pattern = spec[strings.LastIndex(spec, ":")+1:]
		refs.Replace, refs.Delete = most.Replace || forced, most.Delete || len(spec) > 1 && spec[0] == ':'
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
