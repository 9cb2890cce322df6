package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/server/internal/events"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

// network is what the proxies of a session's sandboxes share. They work without the session's lock.
type network struct {
	trail   *Trail
	publish func(events.Event)
	loadCA  func() (*proxy.CA, error)
}

// connect starts a sandbox's proxy, before any command runs in it.
// input has the caller's real variables, since a company's proxy may have a password.
func (n *network) connect(box *sandbox, view plan.Plan, input plan.Input) (err error) {
	gateway := box.TakeGateway()
	if view.Swap != nil {
		if gateway, err = box.OpenGateway(view.Swap.Relays || view.Git.Proxied || !box.Diverts()); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil {
			gateway.Close()
		}
	}()
	config := proxy.Config{Allow: input.Policy.Allowlists, Firm: input.Policy.FirmAllowlists(), Block: input.Policy.Blocklists, Hosts: input.Policy.Hosts}
	config.Open, config.Token, config.Carrier = view.Swap != nil, box.ProxyToken(), box.brokers.remotes
	vault := n.trail.masking.vault.Load()
	if input.Policy.AskHosts {
		sources := policy.Sources{AdminFile: policy.AdminFile, UserFile: statedir.Dir(input.StateDir).Config(), Project: input.Project, Home: input.Home}
		config.Ask = func(ctx context.Context, host string, port uint16) (bool, string) {
			return n.askAboutHost(ctx, box, userAllowlist{sources, n.trail.store}, host, port)
		}
	}
	config.Record = func(decision proxy.Decision) {
		if vault != nil {
			// A command can put a real value that it was given into a name.
			concealInName(vault.Secrets(), &decision)
		}
		n.trail.Record(store.Entry{Network: &store.NetworkDecision{
			Host: decision.Host, Port: decision.Port, Allowed: decision.Allowed, Rule: decision.Rule, Secrets: decision.Secrets,
		}})
		if decision.Allowed {
			n.trail.masking.swaps.note(decision.Secrets)
			box.traffic.contacted(decision.Host, decision.Secrets)
		} else {
			n.tellCommands(box, problem.Notice{Message: fmt.Sprintf("refused %s: %s", addressOf(decision.Host, decision.Port), decision.Rule), Hint: decision.Hint})
		}
	}
	if config.Upstream, config.NoProxy, config.ExtraRoots, err = plan.Upstream(input); err != nil {
		return err
	}
	if input.Policy.Masks() {
		config.Secrets = func() []proxy.Secret { return swappable(vault) }
		config.Missed = n.trail.masking.swaps.noteMiss
		config.Hold = box.brokers.requests.Hold
	}
	if input.OpensTLS() {
		if config.CA, err = n.loadCA(); err != nil {
			return err
		}
	}
	if box.proxy, err = proxy.Start(config, proxy.Listeners(gateway)); err != nil {
		return problem.New("cannot start the network filter: %w", err)
	}
	box.Publish(func(port uint16, err error) { n.tellCommands(box, portNotice(port, err)) })
	return nil
}

func portNotice(port uint16, err error) problem.Notice {
	hint := cmp.Or(problem.HintOf(err), "listen on a port that is free on the host")
	switch {
	case errors.Is(err, executor.ErrCrowded):
		return problem.Notice{Message: fmt.Sprintf("a connection to port %d was refused: %v", port, err), Hint: hint}
	case err != nil:
		return problem.Notice{Message: fmt.Sprintf("the sandbox's port %d cannot be published: %v", port, err), Hint: hint}
	}
	return problem.Notice{Message: fmt.Sprintf("the sandbox's port %d is published at http://localhost:%[1]d", port)}
}

// addressOf leaves out the port of a connection that was refused before it named one.
func addressOf(host string, port uint16) string {
	if port == 0 {
		return host
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// askAboutHost returns whether a connection may go ahead, and the rule behind that.
func (n *network) askAboutHost(ctx context.Context, box *sandbox, list userAllowlist, host string, port uint16) (bool, string) {
	entry := hostrule.Rule{Host: host, Port: port}
	if list.allows(entry) {
		return true, "it is in network.allowlist of " + list.sources.UserFile + " by now"
	}
	named := proxy.Decision{Host: host}
	concealInName(n.trail.KnownSecrets(), &named)
	address := addressOf(named.Host, port)
	title := "a command connects to " + address + ", which is not listed"
	callers, commands := box.traffic.callers()
	prompt := inbox.Prompt{
		Kind: inbox.Host, Title: title, Details: []string{"it can send there whatever it can read, and that cannot be undone"},
		Command: strings.Join(commands, "\n"), Question: "Let it connect?", Remember: "this host and port", Patience: inbox.Patience,
	}
	// A name that holds a secret goes into no file.
	if named.Host == host {
		prompt.Always, prompt.Keep = list.offer(entry), sync.OnceValue(func() error { return list.add(entry) })
	}
	answer, err := n.trail.Approve(ctx, Approval{Key: address, Subject: address, Title: title, Callers: callers, Prompt: prompt})
	switch {
	case err != nil:
		return false, err.Error()
	case answer.Always:
		if err := prompt.Keep(); err != nil {
			n.tellCommands(box, problem.Notice{Message: err.Error(), Hint: problem.HintOf(err)})
			return true, "approved by " + answer.By
		}
		return true, "approved by " + answer.By + ", and added to network.allowlist of " + list.sources.UserFile
	case answer.Yes:
		return true, "approved by " + answer.By
	case answer.By == inbox.ByNobody:
		return false, "it is not listed, and nobody could be asked, as no `parcaictl watch` is open"
	case answer.By == inbox.ByCaller, answer.By == inbox.ByWatcher:
		return false, "it is not listed, and the answer was no"
	}
	return false, "it is not listed, and no answer came"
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
