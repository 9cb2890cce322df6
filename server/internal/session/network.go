package session

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/store"
)

// connect starts the proxy of a filtered sandbox, before any command runs in it.
// input has the caller's real variables, since a company's proxy may have a password.
func (s *Session) connect(box *sandbox, input plan.Input) (err error) {
	config := proxy.Config{Allow: input.Policy.Allowlists, Firm: input.Policy.FirmAllowlists(), Block: input.Policy.Blocklists, Hosts: input.Policy.Hosts}
	name, masking := s.record.Name, s.masking
	config.Record = func(decision proxy.Decision) {
		if masking != nil {
			// A command can put a real value that it was given into a name.
			concealInName(masking.Secrets(), &decision)
		}
		s.manager.store.Append(store.Entry{Project: []byte(s.Project), Session: name, Network: &store.NetworkDecision{
			Host: decision.Host, Port: decision.Port, Allowed: decision.Allowed, Rule: decision.Rule, Secrets: decision.Secrets,
		}})
		if !decision.Allowed {
			address := net.JoinHostPort(decision.Host, strconv.Itoa(int(decision.Port)))
			box.audience.tell(problem.Notice{Message: fmt.Sprintf("refused %s: %s", address, decision.Rule), Hint: decision.Hint})
		}
	}
	if config.Upstream, config.NoProxy, config.ExtraRoots, err = plan.Upstream(input); err != nil {
		return err
	}
	if input.Policy.Secrets {
		config.Secrets = func() []proxy.Secret { return swappable(masking.Vault) }
		if config.CA, err = s.manager.loadCA(); err != nil {
			return err
		}
	}
	if box.proxy, err = proxy.Start(config, proxy.Listeners(box.TakeGateway())); err != nil {
		return problem.New("cannot start the network filter: %w", err)
	}
	box.Publish(func(port uint16, err error) {
		notice := problem.Notice{Message: fmt.Sprintf("the sandbox's port %d is published at http://localhost:%[1]d", port)}
		if err != nil {
			notice = problem.Notice{Message: fmt.Sprintf("the sandbox's port %d cannot be published: %v", port, err), Hint: "listen on a port that is free on the host"}
		}
		box.audience.tell(notice)
	})
	return nil
}

// concealInName fakes a real value in a decision's host, which is in lower case by now.
func concealInName(known []secrets.Secret, decision *proxy.Decision) {
	for _, secret := range known {
		if value := strings.ToLower(secret.Real); len(value) >= minSearched && strings.Contains(decision.Host, value) {
			for _, text := range []*string{&decision.Host, &decision.Rule, &decision.Hint} {
				*text = strings.ReplaceAll(*text, value, strings.ToLower(secret.Fake))
			}
		}
	}
}

// audience is the commands that hear of what happens in one sandbox. The kernel
// does not say which of them made a connection, so all do.
type audience struct {
	mu        sync.Mutex
	listeners map[*Run]func(problem.Notice)
	// unheard is what happened while no command ran, for the next one.
	unheard []problem.Notice
}

func (a *audience) tell(notice problem.Notice) {
	const maxUnheard = 10
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, listener := range a.listeners {
		listener(notice)
	}
	if len(a.listeners) == 0 && len(a.unheard) < maxUnheard && !slices.Contains(a.unheard, notice) {
		a.unheard = append(a.unheard, notice)
	}
}

func (a *audience) join(run *Run, listener func(problem.Notice)) {
	if listener == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.listeners == nil {
		a.listeners = map[*Run]func(problem.Notice){}
	}
	a.listeners[run] = listener
	for _, notice := range a.unheard {
		listener(notice)
	}
	a.unheard = nil
}

func (a *audience) leave(run *Run) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.listeners, run)
}
