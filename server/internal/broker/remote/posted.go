package remote

import (
	"context"
	"io"
	"net/http"
	"strings"

	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/push"
)

// holdPosted holds a push over https, and returns the answer for git if it may not go.
func (b *Broker) holdPosted(x *exchange) (*http.Response, error) {
	ctx, request, source := x.request.Context(), push.Request{Unreadable: true}, x.request.Body
	if source != nil && x.request.Header.Get("Content-Encoding") == "" {
		var head []byte
		var err error
		if request, head, err = push.Read(source); err != nil {
			return nil, err
		}
		x.putBack(head, source)
	}
	if request.Empty() {
		// Git tries the server with this before a large push. Nothing may follow it.
		x.body, x.replayable, x.request.ContentLength = []byte(push.Flush), true, int64(len(push.Flush))
		x.what = "lists the refs of " + x.remote.String()
		return nil, nil
	}
	if !x.replayable {
		pack := b.spools.New(x.request.Body, b.box.Host().StateDir)
		context.AfterFunc(ctx, func() { pack.Close() })
		x.request.Body = readCloser{pack, source}
	}
	b.mu.Lock()
	listing := b.listings[x.identity()]
	b.mu.Unlock()
	b.weigh(request, x.remote, "", listing.Branches())
	err := b.approvePush(ctx, x.remote, request)
	if err == nil {
		x.what, x.pushed = "sends a push to "+x.remote.String(), &request
		x.request.Header.Del("Accept-Encoding") // The answer is read here too.
		return nil, nil
	}
	if rejection := request.Rejection("not approved", broker.Complain(b.box, err)); rejection != nil {
		return x.answer(http.StatusOK, "application/x-git-receive-pack-result", rejection), nil
	}
	return x.refuse(b.box, err), nil
}

func (x *exchange) listsForPush() bool {
	return x.action == listsRefs && strings.HasSuffix(x.request.URL.RawQuery, receivePack)
}

// listen learns from an answer where the remote's branches stand, or what became of a push.
func (b *Broker) listen(x *exchange, response *http.Response) {
	const mostListings = 16
	reply := &push.Reply{}
	switch {
	case x.pushed != nil && response.StatusCode/100 == 4:
		b.recordRejection(x.remote, *x.pushed)
		return
	case x.pushed != nil:
		reply.Await(*x.pushed, func(rejected push.Request) { b.recordRejection(x.remote, rejected) })
	case x.listsForPush() && response.StatusCode == http.StatusOK:
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.listings) == mostListings {
			clear(b.listings)
		}
		b.listings[x.identity()] = reply
	default:
		return
	}
	response.Body = readCloser{io.TeeReader(response.Body, reply), response.Body}
}
