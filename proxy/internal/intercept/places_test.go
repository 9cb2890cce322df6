package intercept

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
)

func TestAFakeIsSwappedOnlyInItsPlaces(t *testing.T) {
	placed := token
	placed.Places = Places{Headers: []string{"x-api-key"}, Query: []string{"key"}}
	seen, unswapped := make(chan string, 1), make(chan []string, 1)
	r := newRig(t, false, false, func(_ http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		seen <- fmt.Sprintln(r.Header.Get("X-Api-Key"), r.Header.Get("X-Note"), password, r.URL.RawQuery)
	}, withSecrets(placed, elsewhere), func(o *Options) {
		o.Missed = func(m Miss) { unswapped <- m.Secrets }
	})
	fake := token.Fake
	req := request("GET", fmt.Sprintf("/?key=%s&note=%[1]s&x=key=%[1]s&other=%s", fake, elsewhere.Fake), nil, "X-Api-Key", fake, "X-Note", fake)
	req.SetBasicAuth("me", fake)
	r.fetch(req)
	same(t, "the request", <-seen, fmt.Sprintf("%s %s %[2]s key=%[1]s&note=%[2]s&x=key=%[2]s&other=%s\n", token.Real, fake, elsewhere.Fake))
	same(t, "what was not swapped", fmt.Sprint(<-unswapped), "[OTHER TOKEN]")

	r.fetch(request("GET", "/", nil, "X-Api-Key", fake))
	same(t, "reports for a request that was swapped whole", len(unswapped), 0)
}

func TestAWordIsMaskedOnlyWhereItWasSent(t *testing.T) {
	word := Secret{Name: "WORD", Real: "postgres", Fake: "qwxzkvjy", Hosts: token.Hosts, Weak: true}
	r := newRig(t, false, false, func(w http.ResponseWriter, _ *http.Request) { put(w, "image: postgres") }, withSecrets(word))
	_, got := r.fetch(request("GET", "/", nil))
	same(t, "a download", got, "image: postgres")
	_, got = r.fetch(request("GET", "/", nil, "X-Password", word.Fake))
	same(t, "an echo", got, "image: "+word.Fake)
}

func TestADeferredValueIsFetchedOnlyForItsFake(t *testing.T) {
	const long = "REAL-and-longer-than-its-fake"
	late, answers := token, make(chan error, 1)
	late.Fetch = func(context.Context) (string, error) { return long, <-answers }
	r := newRig(t, false, false, func(w http.ResponseWriter, r *http.Request) {
		put(w, fmt.Sprintln(r.Header.Get("X-Key") == long, r.Header.Get("X-Key")))
	}, withSecrets(late))
	_, got := r.fetch(request("GET", "/", nil))
	mentions(t, got, "false")
	for want, err := range map[string]error{"true ": nil, "it is locked": errors.New("it is locked")} {
		answers <- err
		_, got = r.fetch(request("GET", "/", nil, "X-Key", late.Fake))
		mentions(t, got, want)
	}
}

func TestTheNamesThatARequestMayUse(t *testing.T) {
	for _, c := range []struct {
		to           target
		header, want string
	}{
		{target{host, 8443}, host, host + ":8443"},
		{target{host, 8443}, host + ":443", ""},
		{target{"127.0.0.1", 8443}, "localhost:8443", "localhost:8443"},
		{target{"127.0.0.1", 8443}, host + ":8443", ""},
		{target{host, 443}, "localhost", ""},
	} {
		named, err := c.to.named("", c.header)
		if (err == nil) != (c.want != "") || err == nil && named.String() != c.want {
			t.Errorf("%v: got %s, %v", c, named, err)
		}
	}
}
