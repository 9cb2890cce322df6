package clone

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/gitmerge"
)

// GitFolder sums up the changes in one git folder.
type GitFolder struct {
	Path, Summary string
	// Changes names each ref. Commands chose its texts.
	Changes []gitmerge.Change
}

// reviewGit sums up the git folders that have a wanted item.
func (c *Clone) reviewGit(items []*item, wanted func(*item) bool) (folders []GitFolder) {
	for _, members := range byGitFolder(items) {
		if slices.ContainsFunc(members, func(it *item) bool { return it.staged() && wanted(it) }) {
			folders = append(folders, c.summarise(members))
		}
	}
	return folders
}

func (c *Clone) summarise(members []*item) GitFolder {
	a, folder := members[0].area, members[0].gitFolder
	summary, g := GitFolder{Path: a.shown(folder), Summary: "changed"}, a.gits.staged[folder]
	switch head := path.Join(folder, "HEAD"); {
	case g == nil || c.lending && g.reviewed != stampsOf(members):
	case !a.view.Version(head).Stamp.Exists():
		summary.Summary = "deleted, with its history"
	case g.isContested():
		summary.Summary = cannotMerge(g.failure)
	case !a.host.Version(head).Stamp.Exists():
		summary.Summary = "a new repository"
	default:
		if stamps := stampsOf(members); g.reviewed != stamps {
			k, err := c.compareGit(members, question{})
			if err != nil {
				summary.Summary = "changed; " + err.Error()
				return summary
			}
			g.review, g.reviewed = k.forReview(), stamps
			k.close()
		}
		// A folder that is not rebased lands as it is.
		for i := 0; i < len(g.review) && !g.diverged; i++ {
			g.review[i].Outcome, g.review[i].LandsOn = "", ""
		}
		summary.Changes, summary.Summary = g.review, headline(g.review)
	}
	return summary
}

// forReview adds to the changes which checkouts an apply leaves alone, since their files are listed like any others.
func (k *comparison) forReview() []gitmerge.Change {
	lines := slices.Clone(k.Changes)
	for _, t := range k.trees() {
		if t.isApart() {
			lines = append(lines, gitmerge.Change{GitDir: t.GitDir, Text: "apply leaves your checkout as it is", Outcome: t.Apart})
		}
	}
	return lines
}

func cannotMerge(why error) string { return "cannot be merged with the host's: " + why.Error() }

// headline counts the new commits on branches, or else names the first change.
func headline(changes []gitmerge.Change) string {
	commits, more := map[gitfile.ObjectID]bool{}, ""
	for _, change := range changes {
		if change.Ref == "HEAD" || strings.HasPrefix(change.Ref, "refs/heads/") {
			for _, commit := range change.Commits {
				commits[commit.ID] = true
			}
			if len(change.Commits) == gitmerge.MaxListed {
				more = " or more"
			}
		}
	}
	switch {
	case len(commits) == 1:
		return "1 new commit"
	case len(commits) > 1:
		return fmt.Sprintf("%d%s new commits", len(commits), more)
	case len(changes) == 1:
		return changes[0].String()
	}
	return "changed"
}

// lines is the review as text.
func (f GitFolder) lines() (lines []string) {
	for _, change := range f.Changes {
		lines = append(lines, f.Path+": "+change.String())
		for _, commit := range change.Commits {
			lines = append(lines, "  + "+commit.String())
		}
		for _, commit := range change.Dropped {
			lines = append(lines, "  - "+commit.String())
		}
	}
	return lines
}

// lossesIn names the refs that an automatic apply, which nobody has reviewed, deletes or takes commits from.
func (c *Clone) lossesIn(items, chosen []*item, options ApplyOptions) (lines []string) {
	for _, members := range byGitFolder(chosen) {
		if options.Automatic && slices.ContainsFunc(members, (*item).mayLoseCommits) {
			lines = append(lines, c.lossesOf(members[0].area.membersOf(items, members[0].gitFolder))...)
		}
	}
	return lines
}

func (c *Clone) lossesOf(members []*item) (lines []string) {
	k, err := c.compareGit(members, question{refsOnly: true})
	if err != nil {
		return nil
	}
	defer k.close()
	for _, change := range k.Changes {
		isMovedTag := strings.HasPrefix(change.Ref, "refs/tags/") && strings.Contains(change.Text, " moved to ")
		if len(change.Dropped) > 0 || isMovedTag || strings.HasSuffix(change.Text, " deleted") || change.Text == gitmerge.RepositoryRemoved {
			change.Outcome = ""
			lines = append(lines, change.String())
		}
	}
	return lines
}

// mayLoseCommits reports a change to a file of refs, unless that is a branch whose log shows only plain commits.
func (it *item) mayLoseCommits() bool {
	a := it.area
	name := a.git.InGitDir(it.path)
	if !it.staged() || !it.host.HasContent() || !strings.HasPrefix(name, "refs/") && name != "packed-refs" && !strings.HasPrefix(name, "reftable/") {
		return false
	}
	log := path.Join(strings.TrimSuffix(it.path, name), "logs", name)
	added, grew := strings.CutPrefix(string(a.own.ReadSmall(log)), string(a.host.ReadSmall(log)))
	return !grew || added == "" || strings.Count(added, "\n") != strings.Count(added, "\tcommit: ")
}
