package clone

import (
	"bytes"
	"errors"

	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/sys/relpath"
)

// A staged secret file does not follow the host, so it keeps the fakes and real values with which it was
// written. When masking begins or ends, or a value changes sides, they are exchanged in place. That is no step.

// reshowSecrets comes after a sync.
func (c *Clone) reshowSecrets() (err error) {
	for _, a := range c.inside() {
		if a.reshowDue && !c.lending {
			err = errors.Join(err, c.reshowIn(a))
		}
	}
	return err
}

func (c *Clone) reshowIn(a *area) error {
	names := relpath.SetOf(a.masks.Files())
	for name := range a.head.Below(a.path, ".") {
		if a.masks.Covers(name) {
			names[name] = true
		}
	}
	var placements []placement
	doubted := relpath.Set{}
	for name := range names {
		own, e := a.own.Version(name), a.ledger.Root.Find(name)
		if own.Stamp.Type != nofollow.File || e == nil {
			continue
		}
		content, err := own.Bytes(secrets.MaxFileSize)
		if err != nil {
			continue
		}
		shown := a.masks.Reshow(name, content)
		if bytes.Equal(shown, content) {
			continue
		}
		p := placement{path: name, from: own.Stamp, base: e.Base, unchanged: !e.CloneChanged(own.Stamp), pinned: e.Pinned}
		own.Stamp.Size = int64(len(shown))
		if p.to, err = a.scratch.Store(shown, own.Stamp); err != nil {
			return err
		}
		defer a.release(p.to)
		if host := a.host.Version(name); !e.HostChanged(host.Stamp) {
			p.baseContent = a.masks.Shown(host)
		}
		placements, doubted[name] = append(placements, p), e.Doubt
	}
	err := c.placeQuietly(a, placements)
	a.reshowDue = err != nil
	for _, p := range placements {
		a.ledger.Root.Ensure(p.path).Doubt = doubted[p.path]
		a.reshowDue = a.reshowDue || a.own.Version(p.path).Stamp.Same(p.from) // A process is writing it.
	}
	return err
}
