package remote

import (
	"context"
	"encoding/json"
	"net/http"
	"os/exec"
	"strings"

	"github.com/parcai/parcai/internal/problem"
)

// ticket is what git-lfs-authenticate gave for an ssh remote. It stays here, and Carry adds it.
type ticket struct {
	remote remote
	header http.Header
}

type ticketKey struct {
	server address
	upload bool
}

// lfsGrant is git-lfs-authenticate's answer.
type lfsGrant struct {
	Href      string            `json:"href"`
	Header    map[string]string `json:"header"`
	ExpiresIn json.RawMessage   `json:"expires_in,omitempty"`
	ExpiresAt json.RawMessage   `json:"expires_at,omitempty"`
}

// keepTicket runs git-lfs-authenticate, and gives git-lfs its answer without the token.
func (b *Broker) keepTicket(ctx context.Context, t transfer, command *exec.Cmd, operation string) (int, error) {
	said, stdout := &capped{}, t.Stdout
	t.Stdin, t.Stdout = strings.NewReader(""), said
	if code, err := b.run(ctx, t, command); code != 0 || err != nil {
		return code, err
	}
	var grant lfsGrant
	err := json.Unmarshal([]byte(said.String()), &grant)
	server, password, ok := parseURL(grant.Href)
	if err != nil || !ok || server.transport != overHTTPS || server.user+password != "" || strings.Contains(grant.Href, "?") {
		return 0, problem.New("%s names no plain https server for its LFS files, so its token cannot be kept out of the sandbox", t.remote).Hint("run the command with --escalate")
	}
	kept := ticket{remote: t.remote, header: http.Header{}}
	for name, value := range grant.Header {
		kept.header.Set(name, value)
	}
	b.mu.Lock()
	// Its server may also send git-lfs to a place beside info/lfs.
	for _, path := range []string{server.path, strings.TrimSuffix(server.path, lfsFolders[0])} {
		server.path = path
		b.tickets[ticketKey{server, operation == "upload"}] = kept
	}
	wired := b.wiring.lfs
	b.mu.Unlock()
	if !wired {
		if setting := obstacle(t.Host(), anyServer); setting != "" {
			return 0, problem.New("the LFS token for %s cannot be used, because of %s", server.host, setting).Hint("run the command with --escalate")
		}
		b.session.mu.Lock()
		defer b.session.mu.Unlock()
		b.session.lfs = true
		return 0, problem.New("this command's git-lfs does not reach %s through parcai, and the token for it stays outside the sandbox", server.host).
			Hint("run the command again: from now on this session's does")
	}
	grant.Header = map[string]string{"Authorization": withheld}
	return 0, json.NewEncoder(stdout).Encode(grant)
}

// ticketFor prefers the ticket that is made for what a request does.
func (b *Broker) ticketFor(e endpoint) (found ticket, ok bool) {
	if e.action < lfsBatch {
		return ticket{}, false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	found, ok = b.tickets[ticketKey{e.address, e.action != lfsReads}]
	if !ok {
		found, ok = b.tickets[ticketKey{e.address, true}]
	}
	return found, ok
}

// lfsServers lists the URLs that tickets and settings name.
func (b *Broker) lfsServers(all []remote) (servers []address) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key := range b.tickets {
		servers = append(servers, key.server)
	}
	for _, r := range all {
		if r.lfs {
			servers = append(servers, r.address)
		}
	}
	return servers
}
