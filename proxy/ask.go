package proxy

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/parallel"
)

const (
	maxHeld      = 256 // connections that wait for an answer
	maxQuestions = 32
)

// question is one call of Ask, which every connection to its target waits for.
type question struct {
	waiting  int // guarded by questions.mu
	withdraw context.CancelFunc
	answered chan struct{} // closed once allowed and rule are set
	allowed  bool
	rule     string
}

type questions struct {
	mu   sync.Mutex
	open map[target]*question
	held int
}

// approval is the answer that a client got, which lasts as long as its connection.
type approval struct {
	target
	rule string
}

// judge is judgeName, but holds c for an answer where one could let it through.
// unwatched says that no one else reads from c, so that ctx would not show its leaving.
func (p *Proxy) judge(ctx context.Context, c *client, t target, unwatched bool) (string, *refusal) {
	reason, refused := p.rules.judgeName(t)
	if p.config.Ask == nil || refused == nil && len(p.rules.allow) > 0 || p.isGuarded(t) {
		return reason, refused
	}
	if _, firmly := p.firm.judgeName(t); firmly != nil {
		return "", firmly
	}
	if c.approved.target == t {
		return c.approved.rule, nil
	}
	if unwatched {
		var stop func()
		ctx, stop = c.watch(ctx)
		defer stop()
	}
	allowed, rule := p.ask(ctx, t)
	if allowed {
		c.approved = approval{t, cmp.Or(rule, "it was approved")}
		return c.approved.rule, nil
	}
	hint := addHint(t, "your configuration")
	if refused != nil {
		hint = refused.Hint
	}
	return "", t.refuse(cmp.Or(rule, "it was not approved"), hint)
}

// isGuarded reports a target that only its own entry opens, so that to ask would be idle.
func (p *Proxy) isGuarded(t target) bool {
	_, vouched := p.hosts[t.host]
	return !vouched && hostrule.IsGuarded(t.host)
}

// judgeClaim judges a host that c names inside its connection to t. An answer
// about a bare address covers such names, as far as an answer can.
func (p *Proxy) judgeClaim(c *client, t target, field, claimed string) *refusal {
	if c.approved.target == t {
		return p.firm.judgeClaim(t, field, claimed)
	}
	return p.rules.judgeClaim(t, field, claimed)
}

func (p *Proxy) ask(ctx context.Context, t target) (allowed bool, rule string) {
	q, tooMany := p.join(t)
	if q == nil {
		return false, tooMany
	}
	defer p.leave(t, q)
	select {
	case <-q.answered:
		return q.allowed, q.rule
	case <-ctx.Done():
		return false, "the connection ended before an answer came"
	}
}

// join returns the open question about t, or a new one, or else why there is no room.
func (p *Proxy) join(t target) (*question, string) {
	all := &p.questions
	all.mu.Lock()
	defer all.mu.Unlock()
	q := all.open[t]
	switch {
	case all.held >= maxHeld:
		return nil, fmt.Sprintf("%d connections already wait for an answer", maxHeld)
	case q == nil && len(all.open) >= maxQuestions:
		return nil, fmt.Sprintf("%d hosts already wait for an answer", maxQuestions)
	case q == nil:
		ctx, withdraw := context.WithCancel(p.ctx)
		q = &question{withdraw: withdraw, answered: make(chan struct{})}
		all.open[t] = q
		p.spawn(func() {
			defer close(q.answered)
			defer func() {
				all.mu.Lock()
				defer all.mu.Unlock()
				all.forget(t, q)
			}()
			q.allowed, q.rule = p.config.Ask(ctx, t.host, t.port)
		})
	}
	q.waiting++
	all.held++
	return q, ""
}

func (p *Proxy) leave(t target, q *question) {
	all := &p.questions
	all.mu.Lock()
	defer all.mu.Unlock()
	all.held--
	q.waiting--
	if q.waiting == 0 {
		all.forget(t, q)
		q.withdraw()
	}
}

// forget makes the next connection to t ask anew. The caller holds mu.
func (all *questions) forget(t target, q *question) {
	if all.open[t] == q {
		delete(all.open, t)
	}
}

// watch returns a context that ends when the client does. It keeps what the client
// sends meanwhile, and gives up on one that sends much. c is not to be read until stop.
func (c *client) watch(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(parent)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if c.readAhead() != nil {
			cancel()
		}
	}()
	return ctx, func() {
		lift := c.within(-time.Second)
		<-done
		lift()
		cancel()
	}
}

func (c *client) readAhead() (err error) {
	defer parallel.Contain(&err)
	for err == nil && len(c.unread) < maxHead/2 {
		err = c.fill(firstRead)
	}
	return err
}
