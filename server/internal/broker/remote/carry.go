package remote

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/push"
)

// maxReplayed is the largest body that is kept, so that it can be sent again with a login.
const maxReplayed = 1 << 20

// Serves reports a server whose TLS the proxy is to open.
func (b *Broker) Serves(host string, port uint16) bool {
	site := address{transport: overHTTPS, host: host, port: port}
	b.session.mu.Lock()
	learned := slices.Contains(b.session.sites, site)
	b.session.mu.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	for key := range b.tickets {
		learned = learned || key.server.site() == site
	}
	return learned || slices.Contains(b.wiring.sites, site)
}

// exchange is one of git's or LFS's requests on its way.
type exchange struct {
	request *http.Request
	send    http.RoundTripper
	endpoint
	remote remote
	// body is the request's whole body, if replayable.
	body       []byte
	replayable bool
	// what is for the trail's entry about the login.
	what string
	// pushed is set once a push has its yes.
	pushed *push.Request
}

// Carry sends a request, with the user's login if it is git's own and the server wants one.
func (b *Broker) Carry(request *http.Request, send http.RoundTripper) (*http.Response, error) {
	const marks = "/info/ /git-upload-pack /objects/ /locks /verify"
	host, isPush := b.box.Host(), mayPush(request)
	// The proxy also carries every call of a model, which must not wait for git's settings to be read.
	if host == nil || !isPush && !slices.ContainsFunc(strings.Fields(marks), func(mark string) bool { return strings.Contains(request.URL.Path, mark) }) {
		return send.RoundTrip(request)
	}
	all := named(host, allSubmodules)
	x := &exchange{request: request.Clone(request.Context()), send: send, endpoint: classify(request, b.lfsServers(all))}
	if x.action == other && !isPush {
		return send.RoundTrip(request)
	}
	x.remote = identify(all, x.address)
	if err := x.keepBody(); err != nil {
		return nil, err
	}
	if x.action == lfsBatch {
		x.action = batchAction(x.body)
	}
	ticket, hasTicket := b.ticketFor(x.endpoint)
	if hasTicket {
		x.remote = ticket.remote
		x.remote.reached = x.site()
	}
	if refusal, err := b.hold(x, isPush); refusal != nil || err != nil {
		return refusal, err
	}
	response, err := b.forward(x, host, ticket, hasTicket)
	if err == nil {
		b.listen(x, response)
	}
	return response, err
}

// forward sends what may be sent, with the credential that it is due.
func (b *Broker) forward(x *exchange, host *broker.Host, ticket ticket, hasTicket bool) (*http.Response, error) {
	request := x.request
	// A login that the command has itself, such as a fake that was swapped, is none of the daemon's business.
	switch {
	case x.action == other, request.Header.Get("Authorization") != "" && !hasPlaceholder(request):
		return x.sendAsItIs()
	case hasTicket:
		if err := b.admit(request.Context(), x.remote, sshCredential); err != nil {
			return x.refuse(b.box, err), nil
		}
		b.note(x, sshCredential)
		return x.sendWith(ticket.header)
	}
	return b.sendWithLogin(x, host)
}

func (x *exchange) keepBody() (err error) {
	source := x.request.Body
	if source != nil {
		x.body, err = io.ReadAll(io.LimitReader(source, maxReplayed+1))
		x.putBack(x.body, source)
	}
	x.replayable = len(x.body) <= maxReplayed
	return err
}

func (x *exchange) putBack(head []byte, rest io.ReadCloser) {
	x.request.Body = readCloser{io.MultiReader(bytes.NewReader(head), rest), rest}
}

type readCloser struct {
	io.Reader
	io.Closer
}

// batchAction takes what it cannot read for an upload.
func batchAction(body []byte) action {
	var batch struct{ Operation string }
	if json.Unmarshal(body, &batch) == nil && batch.Operation == "download" && !bytes.Contains(body, []byte(`"upload"`)) {
		return lfsReads
	}
	return lfsUploads
}

// hold waits for a yes to whatever changes the remote. It returns the answer for git if there is none.
func (b *Broker) hold(x *exchange, isPush bool) (*http.Response, error) {
	ctx := x.request.Context()
	switch {
	case isPush:
		return b.holdPosted(x)
	case x.action == lfsUploads, x.action == lfsLocks:
		x.what = "sends LFS files or locks to " + x.remote.String()
		if err := b.approveUpload(ctx, x.remote, x.action == lfsLocks); err != nil {
			return x.refuse(b.box, err), nil
		}
	case x.action == lfsReads, x.action == lfsChecks:
		x.what = "reads the LFS files or locks of " + x.remote.String()
	case x.listsForPush():
		x.request.Header.Del("Accept-Encoding") // The answer is read here too.
		x.what = "lists the refs of " + x.remote.String()
	default:
		x.what = "fetches from " + x.remote.String()
	}
	return nil, nil
}

// refuse answers in the form in which git or git-lfs shows a server's words.
func (x *exchange) refuse(box Sandbox, err error) *http.Response {
	said := broker.Complain(box, err)
	if x.action < lfsBatch {
		return x.answer(http.StatusForbidden, "text/plain", []byte(said))
	}
	message, _ := json.Marshal(map[string]string{"message": said})
	return x.answer(http.StatusForbidden, "application/vnd.git-lfs+json", message)
}

// answer stands in for the server's. Git reads none before it has sent its whole request.
func (x *exchange) answer(status int, contentType string, body []byte) *http.Response {
	if x.request.Body != nil {
		_, _ = io.Copy(io.Discard, x.request.Body)
	}
	return &http.Response{
		StatusCode: status, Header: http.Header{"Content-Type": {contentType}}, Request: x.request,
		Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}
}

// next returns the request for one more try.
func (x *exchange) next() *http.Request {
	request := x.request.Clone(x.request.Context())
	if x.replayable && request.Body != nil {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(x.body)), nil }
		request.Body, _ = request.GetBody()
	}
	return request
}

// sendAsItIs leaves out only a placeholder, which a server would count as a failed login.
func (x *exchange) sendAsItIs() (*http.Response, error) {
	request := x.next()
	if hasPlaceholder(request) {
		request.Header.Del("Authorization")
	}
	return x.send.RoundTrip(request)
}

// recent has when each use was last written to the trail.
type recent map[string]time.Time

// note writes an exchange to the trail, but not each of the requests that make up one fetch.
func (b *Broker) note(x *exchange, credential string) {
	const again = time.Minute
	b.mu.Lock()
	maps.DeleteFunc(b.noted, func(_ string, at time.Time) bool { return time.Since(at) > again })
	_, known := b.noted[x.what]
	b.noted[x.what] = cmp.Or(b.noted[x.what], time.Now())
	b.mu.Unlock()
	if !known || x.action == listsRefs {
		b.record(x.remote, x.what, credential, false)
	}
}
