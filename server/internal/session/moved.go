package session

import (
	"fmt"
	"os"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
)

// ProjectGone reports whether the session's project was moved or deleted.
func (i Info) ProjectGone() bool {
	_, err := os.Stat(string(i.Project))
	return nofollow.IsGone(err)
}

// LeftBehind tells of the sessions that a project used for staging before it was moved.
func (m *Manager) LeftBehind(project string) (notices []problem.Notice) {
	identity := identityOf(project)
	for _, info := range m.List() {
		if identity != "" && info.Identity == identity && string(info.Project) != project && info.ForReview && clone.Exists(info.Dir) {
			notices = append(notices, problem.Notice{
				Message: fmt.Sprintf("this project was at %s, and any changes that were staged there have not moved with it", info.Project),
				Hint:    fmt.Sprintf("move it back to apply them; `parcaictl session rm --force %s` deletes them", info.ID),
			})
		}
	}
	return notices
}
