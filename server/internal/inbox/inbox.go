// Package inbox holds the questions that wait for a person. Anything but a yes is a no.
package inbox

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/problem"
)

const (
	// MaxPending is how many prompts can wait at once.
	MaxPending = 100
	// Patience is how long a prompt about a command or a host waits.
	Patience = 5 * time.Minute
	idLength = 6
)

// Kind is what a prompt asks for. The values are stored in the log.
type Kind string

// The kinds of prompt.
const (
	Command    Kind = "command"
	Escalation Kind = "escalation"
	Host       Kind = "host"
	// Push is asked as a push leaves, and Remote before the user's credentials go to one that the repository does not name.
	Push   Kind = "push"
	Remote Kind = "remote"
	// Publish and Delete are asked before such a request gets the user's credential.
	Publish Kind = "publish"
	Delete  Kind = "delete"
	// Trust goes to the caller alone.
	Trust Kind = "trust"
)

// Who answered, or why nobody did. The values are stored in the log.
const (
	ByCaller        = "caller"
	ByWatcher       = "watcher"
	ByDialog        = "agent's dialog"
	ByFlag          = "--yes"
	ByEarlierAnswer = "earlier answer"
	ByRule          = "rule"
	ByModel         = "model"
	ByNobody        = "nobody"
	ByTimeout       = "timeout"
	ByDisconnection = "disconnection"
)

// Prompt is a question. Its text may hold any bytes.
type Prompt struct {
	// ID and Expires are set by Ask.
	ID      string
	Expires time.Time

	Kind             Kind
	Project, Session string
	Title            string
	Details          []string
	Command          string
	Question         string
	// Key is equal for whatever one lasting answer covers.
	Key string
	// Exact is equal only for a try with the same consequence, which words may shorten. Without it there is no late answer.
	Exact string
	// Remember says what a lasting yes would cover, or is "" if none is offered.
	Remember string
	// Always says what Keep would write to the user's own file, or is "" if that is not offered.
	// Keep does so once, however often it is called.
	Always string
	Keep   func() error
	// Patience is how long it waits. Zero is for ever.
	Patience time.Duration
	// Opened, if set, is told the id once the prompt waits.
	Opened func(id string)
}

// Answer is what became of a prompt.
type Answer struct {
	Yes, Remember, Always bool
	By                    string
	// PID is the process that answered, if one did.
	PID int
	// Missed, if nobody could be asked, may be an id for AnswerLate.
	Missed string
}

type pending struct {
	Prompt
	// parties were offered it, and can still answer.
	parties []*Party
	// answer is set before done is closed.
	answer Answer
	done   chan struct{}
}

// Inbox is ready to use as it is, from any goroutine.
type Inbox struct {
	mu       sync.Mutex
	pending  []*pending
	missed   []*missed
	watchers []*Party
	closed   bool
}

// Ask offers a prompt to the callers and to every watcher, and returns the first
// answer. With nobody to ask it returns at once.
func (i *Inbox) Ask(ctx context.Context, prompt Prompt, callers ...*Party) (Answer, error) {
	if answer, found := i.takeLateYes(prompt); found {
		return answer, nil
	}
	p, err := i.open(prompt, callers)
	if err != nil {
		return Answer{By: ByNobody}, err
	}
	if p == nil {
		return Answer{By: ByNobody, Missed: i.miss(prompt)}, nil
	}
	if prompt.Opened != nil {
		prompt.Opened(p.ID)
	}
	var lapsed <-chan time.Time
	if prompt.Patience > 0 {
		lapsed = time.After(prompt.Patience)
	}
	by := ByDisconnection
	select {
	case <-p.done:
	case <-ctx.Done():
	case <-lapsed:
		by = ByTimeout
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.settle(p, Answer{By: by}, nil)
	return p.answer, nil
}

func (i *Inbox) open(prompt Prompt, callers []*Party) (*pending, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	p := &pending{Prompt: prompt, done: make(chan struct{})}
	if prompt.Kind != Trust {
		p.parties = slices.Clone(i.watchers)
	}
	for _, caller := range callers {
		if caller != nil && !caller.left {
			p.parties = append(p.parties, caller)
		}
	}
	if i.closed || len(p.parties) == 0 {
		return nil, nil
	}
	if len(i.pending) == MaxPending {
		return nil, problem.New("%d prompts are waiting already", MaxPending).Hint("answer them with `parcaictl watch`")
	}
	p.ID = i.newID()
	if p.Patience > 0 {
		p.Expires = time.Now().Add(p.Patience)
	}
	i.pending = append(i.pending, p)
	for _, party := range p.parties {
		party.add(Event{Prompt: p.Prompt})
	}
	return p, nil
}

// newID is random, so that an answer meant for an earlier daemon's prompt meets none.
func (i *Inbox) newID() (id string) {
	for id == "" || i.find(id) != nil || i.missedByID(id) != nil {
		id = strings.ToLower(rand.Text()[:idLength])
	}
	return id
}

func (i *Inbox) find(id string) *pending {
	if at := slices.IndexFunc(i.pending, func(p *pending) bool { return strings.EqualFold(p.ID, id) }); at >= 0 {
		return i.pending[at]
	}
	return nil
}

// settle closes a prompt that is still open, and tells every party but the one that answered.
func (i *Inbox) settle(p *pending, answer Answer, from *Party) {
	at := slices.Index(i.pending, p)
	if at < 0 {
		return
	}
	i.pending = slices.Delete(i.pending, at, at+1)
	answer.Remember = answer.Remember && answer.Yes && p.Remember != ""
	answer.Always = answer.Always && answer.Yes && p.Always != ""
	p.answer = answer
	for _, party := range p.parties {
		if party != from {
			party.withdraw(p.Prompt, answer)
		}
	}
	close(p.done)
}

// Answer settles a prompt. A caller, given as from, can answer only those it was offered.
func (i *Inbox) Answer(id string, answer Answer, from *Party) (Prompt, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	p := i.find(id)
	if p == nil || from == nil && p.Kind == Trust || from != nil && !slices.Contains(p.parties, from) {
		return Prompt{}, problem.New("no prompt %q is waiting: it was answered, or has lapsed", id).Hint("`parcaictl watch --once` lists those that wait")
	}
	i.settle(p, answer, from)
	return p.Prompt, nil
}

// Waiting lists the prompts that a watcher could answer, oldest first.
func (i *Inbox) Waiting() []Prompt {
	i.mu.Lock()
	defer i.mu.Unlock()
	var prompts []Prompt
	for _, p := range i.pending {
		if p.Kind != Trust {
			prompts = append(prompts, p.Prompt)
		}
	}
	return prompts
}

// Close says no to every prompt, now and later.
func (i *Inbox) Close() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.closed = true
	for _, p := range slices.Clone(i.pending) {
		i.settle(p, Answer{By: ByDisconnection}, nil)
	}
}
