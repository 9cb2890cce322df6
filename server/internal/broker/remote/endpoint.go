package remote

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

// action is what a request does at a repository's server.
type action uint8

const (
	// other is anything but git's and LFS's own requests. It never gets a credential.
	other action = iota
	listsRefs
	fetches
	pushes
	// lfsBatch reads or uploads, as its body says.
	lfsBatch
	lfsReads
	// lfsChecks changes nothing, but is part of an upload.
	lfsChecks
	lfsUploads
	lfsLocks
)

// endpoint is the repository that a request is for, and what it does there.
type endpoint struct {
	address
	action action
}

type route struct {
	method, path string
	action       action
}

var (
	gitRoutes = []route{
		{http.MethodGet, "/info/refs?service=" + uploadPack, listsRefs},
		{http.MethodGet, "/info/refs?service=" + receivePack, listsRefs},
		{http.MethodPost, "/" + uploadPack, fetches},
		{http.MethodPost, "/" + receivePack, pushes},
	}
	// lfsRoutes follow an LFS server's URL. Where objects lie is each server's choice, and these are the usual places.
	lfsRoutes = []route{
		{http.MethodPost, "/objects/batch", lfsBatch},
		{http.MethodGet, "/objects/ID", lfsReads},
		{http.MethodPut, "/objects/ID", lfsUploads},
		{http.MethodPost, "/verify", lfsChecks},
		{http.MethodPost, "/objects/ID/verify", lfsChecks},
		{http.MethodGet, "/locks", lfsReads},
		{http.MethodPost, "/locks/verify", lfsChecks},
		{http.MethodPost, "/locks", lfsLocks},
		{http.MethodPost, "/locks/ID/unlock", lfsLocks},
	}
	lfsFolders = []string{"/info/lfs", "/gitlab-lfs"}

	objectID = lazy.Regexp(`^(/objects/)[0-9a-f]{64}(?:/\d+)?|^(/locks/)[\w-]+(/unlock)$`)
	// A server may read these as a way to another path.
	evasive = lazy.Regexp(`(?i)/\.\.?(/|$)|//|[;\\]|%(2e|2f|5c|25|3b|3f|23|[01].|7f)`)
)

// siteOf is the server that a request goes to.
func siteOf(request *http.Request) address {
	port, _ := strconv.ParseUint(request.URL.Port(), 10, 16)
	return address{transport: overHTTPS, host: request.URL.Hostname(), port: uint16(port)}
}

// classify reads a request's method and URL. lfsServers are the known URLs of such servers.
func classify(request *http.Request, lfsServers []address) endpoint {
	e, path := endpoint{address: siteOf(request)}, request.URL.Path
	if evasive().MatchString(request.URL.EscapedPath()) || request.Header.Get("Upgrade") != "" {
		return e
	}
	for _, r := range gitRoutes {
		suffix, query, _ := strings.Cut(r.path, "?")
		if repository, ok := strings.CutSuffix(path, suffix); ok && request.Method == r.method && request.URL.RawQuery == query {
			e.path, e.action = repository, r.action
			return e
		}
	}
	try := func(repository, rest string) {
		rest = objectID().ReplaceAllString(rest, "${1}${2}ID${3}")
		at := slices.IndexFunc(lfsRoutes, func(r route) bool { return r.method == request.Method && r.path == rest })
		if at >= 0 && e.action == other && (request.URL.RawQuery == "" || request.Method == http.MethodGet && rest == "/locks") {
			e.path, e.action = repository, lfsRoutes[at].action
		}
	}
	for _, server := range lfsServers {
		if rest, ok := strings.CutPrefix(path, server.path); ok && server.site() == e.site() {
			try(server.path, rest)
		}
	}
	for _, folder := range lfsFolders {
		if repository, rest, ok := strings.Cut(path, folder); ok {
			try(repository, rest)
		}
	}
	return e
}

// mayPush reports whatever some server could take for a push, however it is spelled.
func mayPush(request *http.Request) bool {
	for part := range strings.SplitSeq(strings.ToLower(request.URL.Path), "/") {
		if name, _, _ := strings.Cut(part, ";"); name == receivePack && request.ContentLength != 0 {
			return true
		}
	}
	return strings.Contains(strings.ToLower(strings.Join(request.Header.Values("Content-Type"), " ")), receivePack)
}
