// Package remote is git's way from a sandbox to its remotes: over the user's ssh, over https with
// their login, or to a folder that the sandbox does not show. No credential enters, and a push waits for a yes.
package remote

import (
	"context"
	"io"
	"sync"

	"github.com/parcai/parcai/internal/brokercall"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/push"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

// Sandbox is the one that a Broker serves.
type Sandbox interface {
	broker.Sandbox
	// Ask gets an answer, and writes it to the trail.
	Ask(ctx context.Context, question broker.Question) (inbox.Answer, error)
	// Network says how the sandbox is connected.
	Network() Network
	// Permit judges a host as the proxy of a filtered sandbox would.
	Permit(ctx context.Context, host string, port uint16) error
	// RecordEffect returns once the effect is on disk.
	RecordEffect(store.EffectRecord) error
	// Redact takes the secrets out of a text.
	Redact(string) string
	// CatFile runs `git cat-file --batch` inside, in a folder that is named as on the host, until Close.
	CatFile(dir string) (io.ReadWriteCloser, error)
	// Folders lists some of those in which the sandbox's processes may be working.
	Folders() []string
}

// Network is how a sandbox is connected.
type Network uint8

// The kinds of Network.
const (
	Open Network = iota
	Filtered
	Off
)

// Broker serves one sandbox. It is also the proxy's Carrier.
type Broker struct {
	box      Sandbox
	session  *Session
	consents *Consents
	spools   broker.Spools

	mu sync.Mutex
	// wiring is that of the latest command.
	wiring  Wiring
	logins  map[address]*login
	tickets map[ticketKey]ticket
	noted   recent
	// listings are what each repository last said of its refs, ahead of a push over https.
	listings map[address]*push.Reply
	// refused is the latest remote that was not admitted.
	refused refusal
}

// New returns the broker of a sandbox.
func New(box Sandbox, session *Session, consents *Consents) *Broker {
	return &Broker{
		box: box, session: session, consents: consents,
		logins: map[address]*login{}, tickets: map[ticketKey]ticket{}, noted: recent{}, listings: map[address]*push.Reply{},
	}
}

// Handlers are the verbs that Wiring makes git call.
func (b *Broker) Handlers() map[string]broker.Handler {
	return map[string]broker.Handler{brokercall.GitSSH: b.serveSSH, brokercall.GitFolder: b.serveFolder, brokercall.GitLogin: b.serveLogin}
}

// record writes what was done with a remote to the trail.
func (b *Broker) record(r remote, what, credential string, refused bool) {
	server := r.server()
	b.box.Record(broker.Use{Host: server.host, Port: server.port, What: what, Credential: credential, Refused: refused})
}
