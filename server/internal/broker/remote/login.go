package remote

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/server/internal/broker"
)

const (
	httpsCredential = "git login"
	// loginLife is how long a login stays in memory.
	loginLife = 2 * time.Minute
)

// login is that of a repository whose server has asked for one.
type login struct {
	mu sync.Mutex
	// current is nil once it has lapsed or failed.
	current *credential
	// proven says that the helpers have been told that it works.
	proven bool
}

// sendWithLogin sends a request as the user's git would: with its extra headers, and after a 401 with a login.
func (b *Broker) sendWithLogin(x *exchange, host *broker.Host) (response *http.Response, err error) {
	ctx, settings := x.request.Context(), x.remote.settings(host)
	header := extraHeaders(settings, x.remote.address)
	b.mu.Lock()
	known := b.logins[x.identity()]
	b.mu.Unlock()
	if known == nil {
		if x.remote.of != nil && len(header) > 0 {
			b.note(x, httpsCredential)
			response, err = x.sendWith(header)
		} else {
			response, err = x.sendAsItIs()
		}
		if err != nil || response.StatusCode != http.StatusUnauthorized || !x.replayable || x.remote.password == "" && !hasLogins(host, settings) {
			return response, err
		}
	}
	if response != nil {
		response.Body.Close()
	}
	err = b.admit(ctx, x.remote, httpsCredential)
	var used *credential
	if err == nil && header.Get("Authorization") == "" {
		known = b.loginFor(x.identity())
		used, err = known.get(ctx, host, x.remote)
	}
	if err != nil {
		b.dropLogin(x.identity())
	}
	switch {
	case err != nil && !hasPlaceholder(x.request):
		// Git may have a login of its own. If not, it comes back with the placeholder.
		challenge := x.answer(http.StatusUnauthorized, "text/plain", nil)
		challenge.Header.Set("WWW-Authenticate", `Basic realm="git"`)
		return challenge, nil
	case err != nil:
		return x.refuse(b.box, err), nil
	}
	if used != nil {
		maps.Copy(header, used.header())
	}
	b.note(x, httpsCredential)
	if response, err = x.sendWith(header); err != nil {
		return nil, err
	}
	known.settle(ctx, used, response.StatusCode)
	if response.StatusCode != http.StatusUnauthorized {
		return response, nil
	}
	response.Body.Close()
	b.dropLogin(x.identity())
	err = problem.New("%s did not take your git login", x.remote.address).Hint("run `git ls-remote %s` on the host, and log in again", x.remote.address)
	return x.refuse(b.box, err), nil
}

func (b *Broker) loginFor(repository address) *login {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.logins[repository] == nil {
		b.logins[repository] = &login{}
	}
	return b.logins[repository]
}

// dropLogin has the next request go without one first, since the repository may be open for reading.
func (b *Broker) dropLogin(repository address) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.logins, repository)
}

func (l *login) get(ctx context.Context, host *broker.Host, r remote) (*credential, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.current != nil {
		return l.current, nil
	}
	found, err := findCredential(ctx, host, r)
	if err == nil {
		l.current, l.proven = found, false
		time.AfterFunc(loginLife, func() { l.forget(found) })
	}
	return found, err
}

func (l *login) forget(used *credential) (was bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	was = l.current == used
	if was {
		l.current = nil
	}
	return was
}

// settle tells the user's helpers what the server made of a credential, which may be nil.
func (l *login) settle(ctx context.Context, used *credential, status int) {
	if used == nil {
		return
	}
	l.mu.Lock()
	proven := l.proven
	l.proven = proven || status == http.StatusOK
	l.mu.Unlock()
	switch {
	case status == http.StatusOK && !proven:
		used.tell(ctx, "approve")
	// A login that has worked is not erased for a request that the command chose.
	case status == http.StatusUnauthorized && l.forget(used) && !proven:
		used.tell(ctx, "reject")
	}
}

// serveLogin is git's last credential helper. It gives a placeholder for a server that git reaches
// through the proxy. For any other, it has the session's later commands wired that way.
func (b *Broker) serveLogin(_ context.Context, call broker.Call) (int, error) {
	_, args := newTransfer(call)
	if !slices.Equal(args, []string{"get"}) {
		return 0, nil
	}
	asked, err := io.ReadAll(io.LimitReader(call.Stdin, maxReplayed))
	fields := parseCredential(string(asked))
	site, _, ok := parseURL(fields["protocol"] + "://" + fields["host"])
	if err != nil || !ok || site.transport != overHTTPS || b.box.Network() == Off {
		return 0, err
	}
	if b.isWired(site) {
		_, err = io.WriteString(call.Stdout, "username="+cmp.Or(fields["username"], withheld)+"\npassword="+withheld+"\n")
		return 0, err
	}
	if setting := obstacle(call.Host(), remote{address: site}); setting != "" {
		return 0, problem.New("your git login for %s cannot be used, because of %s", site.host, setting).Hint("use an ssh URL for it, or run the command with --escalate")
	}
	b.session.learn(site)
	_, _ = io.WriteString(call.Stdout, "quit=1\n")
	return 0, problem.New("%s wants a login, and this command's git does not reach it through parcai", site.host).
		Hint("run the command again: from now on this session can use your login there")
}

func (b *Broker) isWired(site address) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Contains(b.wiring.sites, site)
}

func (s *Session) learn(site address) {
	const most = 64
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sites) < most && !slices.Contains(s.sites, site.site()) {
		s.sites = append(s.sites, site.site())
	}
}

func parseCredential(text string) map[string]string {
	fields := map[string]string{}
	for line := range strings.SplitSeq(text, "\n") {
		key, value, _ := strings.Cut(line, "=")
		fields[key] = value
	}
	return fields
}
