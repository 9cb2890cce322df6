package inbox

import "slices"

// Party is a client that can answer: a command's caller, or a watcher.
type Party struct {
	inbox *Inbox
	// News has a value when Take may have events.
	News chan struct{}

	// These are guarded by the inbox's lock.
	events []Event
	left   bool
}

// Event is a prompt that has opened or, with Answer, closed.
type Event struct {
	Prompt Prompt
	Answer *Answer
}

// Caller makes a party that gets only the prompts which name it.
func (i *Inbox) Caller() *Party { return &Party{inbox: i, News: make(chan struct{}, 1)} }

// Watcher makes a party that gets every prompt, starting with those that wait.
func (i *Inbox) Watcher() *Party {
	party := i.Caller()
	i.mu.Lock()
	defer i.mu.Unlock()
	i.watchers = append(i.watchers, party)
	for _, p := range i.pending {
		if p.Kind != Trust {
			p.parties = append(p.parties, party)
			party.add(Event{Prompt: p.Prompt})
		}
	}
	return party
}

func (p *Party) withdraw(prompt Prompt, answer Answer) {
	// A client that is far behind is spared the prompt, which bounds its queue.
	unseen := slices.IndexFunc(p.events, func(event Event) bool { return event.Prompt.ID == prompt.ID })
	if unseen >= 0 && len(p.events) > MaxPending {
		p.events = slices.Delete(p.events, unseen, unseen+1)
		return
	}
	p.add(Event{Prompt: prompt, Answer: &answer})
}

func (p *Party) add(event Event) {
	p.events = append(p.events, event)
	select {
	case p.News <- struct{}{}:
	default:
	}
}

// Take returns the events since the last call.
func (p *Party) Take() []Event {
	p.inbox.mu.Lock()
	defer p.inbox.mu.Unlock()
	events := p.events
	p.events = nil
	return events
}

// Leave ends the party. A prompt that nobody else can answer gets a no.
func (p *Party) Leave() {
	i := p.inbox
	i.mu.Lock()
	defer i.mu.Unlock()
	p.left = true
	isThis := func(other *Party) bool { return other == p }
	i.watchers = slices.DeleteFunc(i.watchers, isThis)
	for _, waiting := range slices.Clone(i.pending) {
		waiting.parties = slices.DeleteFunc(waiting.parties, isThis)
		if len(waiting.parties) == 0 {
			i.settle(waiting, Answer{By: ByDisconnection}, nil)
		}
	}
}
