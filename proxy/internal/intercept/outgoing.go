package intercept

import (
	"net/http"
	"slices"
	"sync"
)

// Outgoing is a request as its client sent it. Whoever reads from its body has to put that back.
type Outgoing struct {
	Request *http.Request
	// Host and Port are those whose certificate will be verified.
	Host string
	Port uint16
	// AWSService and AWSRegion are set if it is to be signed with a real key.
	AWSService, AWSRegion string
	// Secrets names those whose real values it is to get. The first call costs as much as the swap.
	Secrets func() []string
}

func (e *exchange) outgoing(r *http.Request) Outgoing {
	out := Outgoing{Request: r, Host: e.to.host, Port: e.to.port, Secrets: sync.OnceValue(func() []string { return e.secretsFor(r) })}
	if e.signed != nil {
		out.AWSService, out.AWSRegion = e.signed.service, e.signed.region
	}
	return out
}

// secretsFor tries the swap on a copy. A body has not been read yet, so it counts as holding all that it may.
func (e *exchange) secretsFor(r *http.Request) []string {
	trial := unmasker{bound: e.unmasker.bound}
	trial.header(r.Header.Clone())
	trial.query(r.URL.RawQuery)
	for _, s := range trial.bound {
		if s.Bodies && r.ContentLength != 0 {
			trial.note(s.Name)
		}
	}
	if e.signed != nil {
		trial.note(e.signed.key.Name)
	}
	return slices.Sorted(slices.Values(trial.names))
}
