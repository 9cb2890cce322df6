package inbox

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Grace is how long a prompt that nobody could be asked can still be answered, and how long that yes waits for the next try.
const Grace = 30 * time.Minute

// missed is a prompt that was refused because nobody could be asked.
type missed struct {
	Prompt
	meaning [sha256.Size]byte
	answer  Answer
}

// canBeMissed leaves out what has to be read whole before a yes, and hosts, of which a program tries many.
func canBeMissed(p Prompt) bool {
	return p.Exact != "" && p.Kind != Trust && p.Kind != Escalation && p.Kind != Host
}

// meaningOf is equal for a prompt and its next try.
func meaningOf(p Prompt) [sha256.Size]byte {
	// Its words are left out: they are cut short, and have counts that vary with the time that counting takes.
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q", p.Kind, p.Project, p.Session, p.Key, p.Exact))
}

func (i *Inbox) findMissed(is func(*missed) bool) *missed {
	i.missed = slices.DeleteFunc(i.missed, func(m *missed) bool { return time.Now().After(m.Expires) })
	if at := slices.IndexFunc(i.missed, is); at >= 0 {
		return i.missed[at]
	}
	return nil
}

func (i *Inbox) missedByID(id string) *missed {
	return i.findMissed(func(m *missed) bool { return strings.EqualFold(m.ID, id) })
}

// miss keeps a prompt for a late answer, and returns its id or "".
func (i *Inbox) miss(prompt Prompt) string {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.closed || !canBeMissed(prompt) {
		return ""
	}
	meaning := meaningOf(prompt)
	m := i.findMissed(func(m *missed) bool { return m.meaning == meaning })
	if m == nil {
		m = &missed{Prompt: Prompt{ID: i.newID()}, meaning: meaning}
		i.missed = append(i.missed[max(len(i.missed)+1-MaxPending, 0):], m)
	}
	// A late answer prints the words of the latest try.
	prompt.ID, prompt.Expires = m.ID, time.Now().Add(Grace)
	m.Prompt = prompt
	return m.ID
}

// AnswerLate answers a prompt that nobody could be asked. A yes holds for its next try, and a no takes that back.
func (i *Inbox) AnswerLate(id string, answer Answer) (prompt Prompt, found bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	m := i.missedByID(id)
	if m == nil {
		return Prompt{}, false
	}
	answer.Remember = answer.Remember && answer.Yes && m.Remember != ""
	m.answer, m.Expires = answer, time.Now().Add(Grace)
	return m.Prompt, true
}

// takeLateYes uses up the yes that an earlier try of this prompt has got.
func (i *Inbox) takeLateYes(prompt Prompt) (answer Answer, found bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	meaning := meaningOf(prompt)
	m := i.findMissed(func(m *missed) bool { return m.answer.Yes && m.meaning == meaning })
	if m == nil || i.closed {
		return Answer{}, false
	}
	i.missed = slices.DeleteFunc(i.missed, func(other *missed) bool { return other == m })
	return m.answer, true
}

// Remedy says how to get a yes where nobody could be asked.
func (a Answer) Remedy() string {
	const watch = "run `parcaictl watch` in a terminal to be asked"
	if a.Missed == "" {
		return watch
	}
	return watch + ", or `parcaictl approve " + a.Missed + "` before the next try"
}
