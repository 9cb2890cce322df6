package render

import (
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// writeGitChanges names each ref below its git folder's row, with its newest commits.
func writeGitChanges(text *strings.Builder, folder *parcaiv1.GitFolder) {
	const indent, mostCommits = "              ", 5
	for _, change := range folder.GetChanges() {
		if line := string(change.GetText()); line != folder.GetSummary() {
			fmt.Fprintf(text, "%s%s\n", indent, termsafe.Line(line))
		}
		for i, commits := range [][]*parcaiv1.GitCommit{change.GetCommits(), change.GetDropped()} {
			for _, commit := range commits[:min(len(commits), mostCommits)] {
				fmt.Fprintf(text, "%s  %c %.7s %s\n", indent, "+-"[i], commit.GetId(), termsafe.Line(string(commit.GetSubject())))
			}
			if len(commits) > mostCommits {
				fmt.Fprintf(text, "%s  %c and more, which `parcaictl diff` names\n", indent, "+-"[i])
			}
		}
	}
}

func gitChangesJSON(folder *parcaiv1.GitFolder) []Object {
	commit := func(commit *parcaiv1.GitCommit) Object {
		return Object{"id": commit.GetId()}.With("subject", commit.GetSubject())
	}
	return each(folder.GetChanges(), func(change *parcaiv1.GitChange) Object {
		return Object{"commits": each(change.GetCommits(), commit), "dropped": each(change.GetDropped(), commit)}.
			With("ref", change.GetRef()).With("text", change.GetText()).With("lands_on", change.GetLandsOn())
	})
}
