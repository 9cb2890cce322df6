package remote

import (
	"slices"
	"sync"

	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/push"
	"github.com/parcai/parcai/server/internal/inbox"
)

// Consents is what has been agreed to for git in a sandbox. The zero value is ready.
type Consents struct{ broker.Consents[consent] }

// Agreed is some pushes, and the yes that they have.
type Agreed struct {
	push.Consent
	Answer inbox.Answer
	// WithCommand says that the yes was to the command, before it started.
	WithCommand bool
}

// consent is a yes to a command's own prompt, or with at set, one that was given as git reached that remote.
type consent struct {
	Agreed
	at     address
	extent extent
	// once says that one push uses it up.
	once bool
	// recorded has the uploads that are in the trail.
	recorded sync.Map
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
func (c *Consents) Begin(holder broker.Holder, pushes []Agreed) {
	var all []*consent
	for _, agreed := range pushes {
		all = append(all, &consent{Agreed: agreed, extent: toPush})
	}
	c.Consents.Begin(holder, all)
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
