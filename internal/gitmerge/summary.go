package gitmerge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
)

// MaxListed is the most commits that a Change lists.
const MaxListed = 100

// The Texts of the Changes that take history away without moving a ref.
const (
	RepositoryRemoved = "the repository was removed"
	HistoryCut        = "the history was cut short"
)

func short(id gitfile.ObjectID) string { return fmt.Sprintf("%.7s", id.String()) }

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprintf("%d %s", n, thing)
}

func listed(commits []*commit) (list []Commit) {
	for _, c := range commits[:min(len(commits), MaxListed)] {
		list = append(list, Commit{c.id, c.subject})
	}
	return list
}

// summary says what the clone did.
func (r *repo) summary() (changes []Change, err error) {
	own := r.own()
	before, after := append(tipsOf(own.all(base)), own.Base.Commit), append(tipsOf(own.all(clone)), own.Clone.Commit)
	for name, value := range own.all(clone) {
		// All that `git clone` brought is not worth counting.
		if !own.isOn(base) && strings.HasPrefix(name, remotes) {
			before = append(before, value.ID)
		}
	}
	for _, name := range r.sharedChanges() {
		b, c, landing := own.all(base)[name], own.all(clone)[name], r.refs.landings[name]
		var added, dropped []*commit
		switch {
		case !strings.HasPrefix(name, branches):
		case b.ID == "" || c.ID == "":
			added, dropped = r.graph.only(c.ID, before...), r.graph.only(b.ID, after...)
		default:
			added, dropped = r.graph.only(c.ID, b.ID), r.graph.only(b.ID, c.ID)
		}
		changes = append(changes, Change{
			GitDir: r.name, Ref: name, Text: describeRef(name, b, c, len(added), len(dropped)),
			Outcome: landing.outcome, LandsOn: landing.on, Commits: listed(added), Dropped: listed(dropped),
		})
	}
	r.markStrandedTags(changes)
	if k := r.branchSource(); k != nil {
		name, added := branches+r.input.AsBranch.Name, r.graph.only(r.branchTip, tipsOf(own.all(host))...)
		text := describeRef(name, own.all(host)[name], r.refs.merged[name], len(added), 0)
		changes = append(changes, Change{GitDir: r.name, Ref: name, Text: text, Commits: listed(added)})
	}
	for _, k := range r.checkouts {
		changes = append(changes, k.summary()...)
	}
	stashes, err := r.stashSummary()
	return append(append(changes, stashes...), r.configSummary()...), err
}

// markStrandedTags notes the tags whose commits no branch will lead to. A tag is not moved with a replay, since it may be signed or pushed.
func (r *repo) markStrandedTags(changes []Change) {
	budget := 20 // Each takes a walk, and a fetch may bring thousands.
	for i, change := range changes {
		id := r.own().all(clone)[change.Ref].ID
		if !strings.HasPrefix(change.Ref, "refs/tags/") || id == "" || budget == 0 {
			continue
		}
		budget--
		tagged := r.graph.objects.Peel(id)
		if r.isOffBranches(tagged, r.refs.merged) {
			changes[i].Text += ", on no branch"
			changes[i].LeftBehind = !r.isOffBranches(tagged, r.own().all(clone))
		}
	}
}

func (r *repo) isOffBranches(id gitfile.ObjectID, refs map[string]gitfile.Ref) bool {
	var tips []gitfile.ObjectID
	for name, value := range refs {
		if value.ID != "" && (strings.HasPrefix(name, branches) || strings.HasPrefix(name, remotes)) {
			tips = append(tips, value.ID)
		}
	}
	return len(r.graph.only(id, tips...)) > 0
}

func describeRef(name string, b, c gitfile.Ref, added, dropped int) string {
	label := refLabel(name)
	var counts []string
	if added > 0 {
		counts = append(counts, count(added, "new commit"))
	}
	if dropped > 0 {
		counts = append(counts, "drops "+count(dropped, "commit"))
	}
	switch {
	case c == gitfile.Ref{}:
		return strings.Join(append([]string{label + " deleted"}, counts...), ", ")
	case c.Target != "":
		return label + ": now stands for " + refLabel(c.Target)
	case len(counts) > 0:
		return label + ": " + strings.Join(counts, ", ")
	case b == gitfile.Ref{}:
		return label + " created at " + short(c.ID)
	}
	return label + " moved to " + short(c.ID)
}

func (k *checkout) summary() (changes []Change) {
	r, outcome := k.repo, ""
	if !k.together() {
		outcome = hostStays
	}
	head := Change{GitDir: k.GitDir, Ref: "HEAD", Outcome: outcome}
	switch {
	case !k.isOn(clone):
		if !k.outside && k.isOn(base) && k.isOn(host) {
			head.Text = "the worktree was removed"
		}
	case k.Clone.Ref == "" && k.Clone != k.Base:
		head.Text = "HEAD: now detached at " + short(k.Clone.Commit)
		added := r.graph.only(k.Clone.Commit, append(tipsOf(r.own().all(clone)), k.Base.Commit)...)
		if len(added) > 0 {
			head.Text, head.Commits = head.Text+", with "+count(len(added), "new commit"), listed(added)
		}
		if aside, ok := r.refs.landings[k.path("HEAD")]; ok {
			head.Outcome, head.LandsOn = aside.outcome, aside.on
		}
	case k.Clone.Ref != k.Base.Ref:
		head.Text = "HEAD: now on " + refLabel(k.Clone.Ref)
	}
	if head.Text != "" {
		if k.Base.Ref == "" {
			if left := r.graph.only(k.Base.Commit, append(tipsOf(r.own().all(clone)), k.Clone.Commit)...); len(left) > 0 {
				head.Text, head.Dropped = head.Text+", drops "+count(len(left), "commit"), listed(left)
			}
		}
		changes = append(changes, head)
	}
	if k.index.cloneChanged && (k.Clone == k.Base || k.stagesMore()) {
		changes = append(changes, Change{GitDir: k.GitDir, Text: "the index changed", Outcome: outcome})
	}
	if k.CloneBusy != "" && k.CloneBusy != k.BaseBusy {
		changes = append(changes, Change{GitDir: k.GitDir, Text: "a " + k.CloneBusy + " is under way", Outcome: outcome})
	}
	return changes
}

// stagesMore reports whether the clone has changed its index in a way that its new HEAD does not explain.
func (k *checkout) stagesMore() bool {
	for _, s := range byPath([3][]gitfile.Entry{k.index.sides[base].Entries, k.index.sides[clone].Entries}) {
		if s[0].same(s[1]) {
			continue
		}
		if committed, err := k.repo.graph.staged(k.Clone.Commit, slices.Concat(s[0], s[1])[0].Path); err != nil || !committed.same(s[1]) {
			return true
		}
	}
	return false
}

func (r *repo) stashSummary() (changes []Change, err error) {
	lists, err := r.stashes()
	list := func(entries []gitfile.LogEntry) (commits []Commit) {
		for i := len(entries) - 1; i >= 0 && len(commits) < MaxListed; i-- {
			commits = append(commits, Commit{entries[i].New, fmt.Sprintf("%.200s", entries[i].Message)})
		}
		return commits
	}
	if added := without(lists[clone], lists[base]); len(added) > 0 {
		changes = append(changes, Change{GitDir: r.name, Ref: stash, Text: fmt.Sprintf("stash: %d new", len(added)), Commits: list(added)})
	}
	if dropped := without(lists[base], lists[clone]); len(dropped) > 0 {
		change := Change{GitDir: r.name, Ref: stash, Text: fmt.Sprintf("stash: %d dropped", len(dropped)), Dropped: list(dropped)}
		if r.keepsStashes() {
			change.Outcome = hostStays
		}
		changes = append(changes, change)
	}
	return changes, err
}

// configSummary counts keys and names none, since a key may hold a URL with a password.
func (r *repo) configSummary() (changes []Change) {
	if r.own().isNew() {
		return []Change{{GitDir: r.name, Text: "the repository is new"}}
	}
	taken, refused := configChanges(r.config)
	if len(taken) > 0 {
		changes = append(changes, Change{GitDir: r.name, Text: "config: " + count(len(taken), "setting") + " changed"})
	}
	if len(refused) > 0 {
		changes = append(changes, Change{GitDir: r.name, Text: "config: " + count(len(refused), "setting") + " changed", Outcome: hostStays})
	}
	return changes
}
