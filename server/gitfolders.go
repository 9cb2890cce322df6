package server

import (
	"fmt"
	"strings"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/gitmerge"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// gitFolderMessages lists only so much, since all of it goes into the first page of a status.
func gitFolderMessages(folders []clone.GitFolder) []*parcaiv1.GitFolder {
	const longest = 300
	changesLeft, commitsLeft := 500, 2000
	clip := func(text string) []byte { return []byte(text[:min(len(text), longest)]) }
	commits := func(list []gitmerge.Commit) []*parcaiv1.GitCommit {
		list = list[:min(len(list), commitsLeft)]
		commitsLeft -= len(list)
		return each(list, func(commit gitmerge.Commit) *parcaiv1.GitCommit {
			return &parcaiv1.GitCommit{Id: commit.ID.String(), Subject: clip(commit.Subject)}
		})
	}
	return each(folders, func(folder clone.GitFolder) *parcaiv1.GitFolder {
		listed := folder.Changes[:min(len(folder.Changes), changesLeft)]
		changesLeft -= len(listed)
		changes := each(listed, func(change gitmerge.Change) *parcaiv1.GitChange {
			return &parcaiv1.GitChange{
				Ref: []byte(change.Ref), Text: clip(change.String()), LandsOn: []byte(change.LandsOn), Commits: commits(change.Commits), Dropped: commits(change.Dropped),
			}
		})
		if more := len(folder.Changes) - len(listed); more > 0 {
			changes = append(changes, &parcaiv1.GitChange{Text: fmt.Appendf(nil, "and %d more, which `parcaictl diff` names", more)})
		}
		return &parcaiv1.GitFolder{Path: []byte(folder.Path), Summary: strings.ToValidUTF8(folder.Summary, "?"), Changes: changes}
	})
}
