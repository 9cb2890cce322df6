package hook

import (
	"os"
	"slices"
)

// IsNews records which files are held in a project, and reports whether a conversation
// has yet to hear of just these. Without a record it is told again.
func (r Route) IsNews(conversation, project string, held []string) bool {
	record := r.State.Join("hooks", "pins", digest("held", r.Agent, conversation, project))
	if len(held) == 0 {
		_ = os.Remove(record)
		return true
	}
	now := digest(slices.Sorted(slices.Values(held))...)
	if told, _ := os.ReadFile(record); string(told) == now {
		return false
	}
	_ = writeFile(record, []byte(now), 0o600)
	return true
}
