package remote

import (
	"slices"
	"sync"

	"github.com/parcai/parcai/server/internal/broker/push"
)

// Consents is what has been agreed to for the commands that run in a sandbox. The kernel does
// not say which of them is behind a connection, so each counts for all. The zero value is ready.
type Consents struct {
	mu   sync.Mutex
	held map[Holder][]*consent
}

// Holder is a command, or with Call one of an agent's tool calls.
type Holder struct {
	Command any
	Call    string
}

// consent is a yes to a command's own prompt, or with at set, one that was given as git reached that remote.
type consent struct {
	push.Consent
	at     address
	extent extent
	// once says that one push uses it up.
	once bool
}

// extent is how far a consent goes. Each includes those before it.
type extent uint8

const (
	toReach extent = iota
	toLock
	toUpload
	toPush
)

// Begin says that a holder starts, and which pushes have been agreed to for it.
func (c *Consents) Begin(holder Holder, pushes []push.Consent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held == nil {
		c.held = map[Holder][]*consent{}
	}
	delete(c.held, Holder{})
	c.held[holder] = nil
	for _, agreed := range pushes {
		c.held[holder] = append(c.held[holder], &consent{Consent: agreed, extent: toPush})
	}
}

// End forgets a holder's consents, and a command's also those of its calls.
func (c *Consents) End(holder Holder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other := range c.held {
		if other == holder || holder.Call == "" && other.Command == holder.Command {
			delete(c.held, other)
		}
	}
}

// add keeps a yes for as long as what now runs does. One for a background process lasts until the next command.
func (c *Consents) add(given *consent) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.held) == 0 {
		c.held = map[Holder][]*consent{{}: nil}
	}
	inCall := map[any]bool{}
	for holder := range c.held {
		inCall[holder.Command] = inCall[holder.Command] || holder.Call != ""
	}
	for holder := range c.held {
		if holder.Call != "" || !inCall[holder.Command] {
			c.held[holder] = append(c.held[holder], given)
		}
	}
}

// any reports whether a consent passes a test, which may change it.
func (c *Consents) any(test func(*consent) bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, consents := range c.held {
		if slices.ContainsFunc(consents, test) {
			return true
		}
	}
	return false
}

// isFor reports whether a consent is about a remote. all are the named ones.
func (c *consent) isFor(r remote, all []remote) bool {
	if c.at != (address{}) {
		return c.at == r.identity()
	}
	leadsThere := func(url string) bool {
		written, _, _ := parseURL(url)
		return written.identity() == r.identity()
	}
	if c.Remote == push.Any {
		return true
	}
	if len(c.URLs) > 0 && !slices.ContainsFunc(c.URLs, leadsThere) {
		return false
	}
	namesakes := slices.DeleteFunc(slices.Clone(all), func(other remote) bool { return other.name != c.Remote || !other.pushes })
	if at := slices.IndexFunc(namesakes, func(other remote) bool { return other.identity() == r.identity() }); at >= 0 {
		// Only the URLs tell the project's origin from a submodule's.
		return len(c.URLs) > 0 || !slices.ContainsFunc(namesakes, func(other remote) bool { return other.of != namesakes[at].of })
	}
	url := c.Remote
	if len(all) > 0 {
		url = pushURL(all[0].of.settings, url)
	}
	written, _, _ := parseURL(url)
	// A name that only the clone has stands for a remote that was asked about by its URL.
	return leadsThere(url) || len(namesakes) == 0 && written.transport == inFolder && r.of == nil
}
