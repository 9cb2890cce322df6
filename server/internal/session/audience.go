package session

import (
	"slices"
	"sync"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/inbox"
)

// maxContacts is how many hosts, and how many secrets, a command's record names.
const maxContacts = 50

// Contacts is what a command's sandbox reached while it ran.
type Contacts struct{ Hosts, Secrets []string }

// audience is the commands that hear of what happens in one sandbox. The kernel
// does not say which of them made a connection, so all do.
type audience struct {
	mu      sync.Mutex
	members map[*Run]*member
	// unheard is what happened while no command ran, for the next one.
	unheard []problem.Notice
}

type member struct {
	notify   func(problem.Notice)
	caller   *inbox.Party
	label    string
	contacts Contacts
}

func (a *audience) tell(notice problem.Notice) {
	const maxUnheard = 10
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, m := range a.members {
		m.notify(notice)
	}
	if len(a.members) == 0 && len(a.unheard) < maxUnheard && !slices.Contains(a.unheard, notice) {
		a.unheard = append(a.unheard, notice)
	}
}

func (a *audience) contacted(host string, secrets []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, m := range a.members {
		m.contacts = Contacts{Hosts: withNew(m.contacts.Hosts, host), Secrets: withNew(m.contacts.Secrets, secrets...)}
	}
}

func withNew(list []string, names ...string) []string {
	for _, name := range names {
		if len(list) < maxContacts && !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

func (a *audience) callers() (callers []*inbox.Party, commands []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, m := range a.members {
		callers, commands = append(callers, m.caller), append(commands, m.label)
	}
	return callers, commands
}

func (a *audience) join(run *Run, request Request) {
	if request.Notify == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.members == nil {
		a.members = map[*Run]*member{}
	}
	a.members[run] = &member{notify: request.Notify, caller: request.Caller, label: request.Label}
	for _, notice := range a.unheard {
		request.Notify(notice)
	}
	a.unheard = nil
}

func (a *audience) leave(run *Run) (contacts Contacts) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if m := a.members[run]; m != nil {
		contacts = m.contacts
	}
	delete(a.members, run)
	return contacts
}
