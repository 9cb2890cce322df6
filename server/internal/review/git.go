package review

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

const (
	namesShown = 5
	maxName    = 120
)

// pathGroup is the paths that are in one state.
type pathGroup struct {
	state string
	count int
	names []string
}

func (g *pathGroup) add(name string) {
	g.count++
	if g.count <= namesShown {
		g.names = append(g.names, strconv.Quote(shortName(name)))
	}
}

func (g *pathGroup) String() string {
	names := strings.Join(g.names, ", ")
	if more := g.count - len(g.names); more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	return fmt.Sprintf("%s %s: %s.", counted(g.count, "path"), g.state, names)
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

// DescribeGit puts the output of `git status --porcelain=v1 -z --branch --ignored` in plain words.
func DescribeGit(porcelain []byte) string {
	conflicted := pathGroup{state: "with unresolved conflicts"}
	changed := pathGroup{state: "with uncommitted changes, which git cannot restore"}
	deleted := pathGroup{state: "deleted since the last commit"}
	untracked := pathGroup{state: "untracked, which git cannot restore"}
	ignored := pathGroup{state: "ignored, which git cannot restore"}
	var sentences []string
	isOldName := false
	for record := range strings.SplitSeq(string(porcelain), "\x00") {
		if isOldName || len(record) < len("XY n") {
			isOldName = false
			continue
		}
		code, name := record[:2], record[3:]
		isOldName = strings.ContainsAny(code, "RC")
		switch {
		case code == "##":
			sentences = append(sentences, describeBranch(name))
		case code == "??":
			untracked.add(name)
		case code == "!!":
			ignored.add(name)
		case code == "AA" || code == "DD" || strings.Contains(code, "U"):
			conflicted.add(name)
		case strings.TrimSpace(code) == "D":
			deleted.add(name)
		default:
			changed.add(name)
		}
	}
	if len(sentences) == 0 {
		return "Git's status is not known: the project may not be a repository, so assume that git can restore nothing."
	}
	if conflicted.count+changed.count+deleted.count+untracked.count == 0 {
		sentences = append(sentences, "There are no uncommitted changes and no untracked files.")
	}
	for _, group := range []*pathGroup{&conflicted, &changed, &deleted, &untracked, &ignored} {
		if group.count > 0 {
			sentences = append(sentences, group.String())
		}
	}
	return strings.Join(sentences, " ")
}

// shortName cuts only after a slash or a space, since half of a secret would escape redaction.
func shortName(name string) string {
	if len(name) <= maxName {
		return name
	}
	return name[:strings.LastIndexAny(name[:maxName], "/ ")+1] + "…"
}

var ahead = lazy.Regexp(`\[ahead (\d+)`)

func describeBranch(header string) string {
	switch {
	case strings.HasPrefix(header, "No commits yet on "), strings.HasPrefix(header, "Initial commit on "):
		return "The repository has no commits yet."
	case header == "HEAD (no branch)":
		return "No branch is checked out."
	}
	branch, upstream, tracks := strings.Cut(header, "...")
	pushed := "whose commits are all pushed"
	if match := ahead().FindStringSubmatch(upstream); match != nil {
		count, _ := strconv.Atoi(match[1])
		pushed = "with " + counted(count, "unpushed commit")
	} else if !tracks || strings.HasSuffix(upstream, "[gone]") {
		pushed = "which has no upstream, so its commits may exist only here"
	}
	return fmt.Sprintf("On branch %q, %s.", shortName(branch), pushed)
}
