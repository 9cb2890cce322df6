package session

import (
	"slices"
	"sync"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/events"
	"github.com/parcai/parcai/server/internal/inbox"
)

// maxContacts is how many hosts, and how many secrets, a command's record names.
const maxContacts = 50

// Contacts is what a command's sandbox reached while it ran.
type Contacts struct{ Hosts, Secrets []string }

func withNew(list []string, names ...string) []string {
	for _, name := range names {
		if name != "" && len(list) < maxContacts && !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}

// traffic tells a sandbox's commands of its connections. The kernel does not say
// which of them made one, so all hear of it.
type traffic struct {
	mu   sync.Mutex
	runs map[*Run]Contacts
	// unheard is what happened while no command ran, for the next one.
	unheard []events.Event
}

func (n *network) tellCommands(box *sandbox, notice problem.Notice) {
	n.tellEvent(box, events.Event{Notice: notice})
}

func (n *network) tellEvent(box *sandbox, event events.Event) {
	const maxUnheard = 10
	t := &box.traffic
	n.publish(event)
	t.mu.Lock()
	defer t.mu.Unlock()
	for run := range t.runs {
		run.Events.Add(event)
	}
	if len(t.runs) == 0 && len(t.unheard) < maxUnheard && !slices.Contains(t.unheard, event) {
		t.unheard = append(t.unheard, event)
	}
}

func (t *traffic) contacted(host string, secrets []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for run, earlier := range t.runs {
		t.runs[run] = Contacts{Hosts: withNew(earlier.Hosts, host), Secrets: withNew(earlier.Secrets, secrets...)}
	}
}

func (t *traffic) markExplained() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for run := range t.runs {
		run.explained.Store(true)
	}
}

func (t *traffic) callers() (callers []*inbox.Party, commands []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for run := range t.runs {
		callers, commands = append(callers, run.caller), append(commands, run.activity.Label)
	}
	return callers, commands
}

func (t *traffic) join(run *Run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.runs == nil {
		t.runs = map[*Run]Contacts{}
	}
	t.runs[run] = Contacts{}
	run.Events = events.NewQueue()
	run.Agree("", run.agreed)
	run.AgreeToRequests("", run.agreedRequests)
	for _, event := range t.unheard {
		run.Events.Add(event)
	}
	t.unheard = nil
}

func (t *traffic) leave(run *Run) Contacts {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer delete(t.runs, run)
	run.Withdraw("")
	return t.runs[run]
}
