// Package effect says what an HTTP request publishes or deletes, and which requests a command's text
// describes. It only decides: package hold asks. Start at Read and Described.
package effect

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/parcai/parcai/store"
)

// MaxHead is the most of a body that is read to describe it.
const MaxHead = 1 << 20

// Request is one that is about to get a real credential.
type Request struct {
	Method string
	Host   string
	Port   uint16
	URL    *url.URL
	Header http.Header
	// Length is the body's, or -1 if that is not known.
	Length int64
	// Head returns the body from its start each time. It fails after MaxHead bytes.
	Head func() io.Reader
	// AWSService and AWSRegion are those that it is signed for.
	AWSService, AWSRegion string
}

// Effect is what a request does for good. Its texts may hold any bytes.
type Effect struct {
	Kind store.EffectKind
	// What completes "a command ...".
	What string
	// Scope says what a lasting yes would cover, and is equal for all of that. It may be empty.
	Scope string
	// Identity is equal for a request and its retries, and for the files of one release. It may be empty.
	Identity string
	// Unreadable says that the request may do this, and does not parse.
	Unreadable bool

	// action is the vendor's name for it, and targets are what it is done to.
	action  string
	targets []string
	// several says that it publishes more than one version.
	several bool
	// followedBy is the action with which the client finishes this one, on the same targets.
	followedBy string
	request    *Request
	form       form
}

// Read returns nothing for a request that neither publishes nor deletes.
func Read(r *Request) (all []Effect) {
	for _, method := range r.methods() {
		for _, e := range r.readAs(method) {
			e.request = r
			all = append(all, e)
		}
	}
	digest := sync.OnceValue(r.digest)
	for i := range all {
		if all[i].Identity == "" {
			all[i].Identity = digest()
		}
	}
	return all
}

func (r *Request) readAs(method string) []Effect {
	if r.AWSService != "" && r.AWSService != "appsync" {
		effects := readAWS(r, method)
		// Behind a gateway or a function there may be any server.
		if len(effects) > 0 || method == http.MethodDelete || !among(r.AWSService, "lambda execute-api") {
			return effects
		}
	}
	for _, v := range vendors() {
		if effects, decided := v.read(r, method); decided {
			return effects
		}
	}
	return nil
}

// methods has each that a server may take the request for.
func (r *Request) methods() []string {
	all := []string{r.Method}
	for _, name := range []string{"X-Http-Method-Override", "X-Http-Method", "X-Method-Override"} {
		all = append(all, r.Header.Values(name)...)
	}
	if r.URL.RawQuery != "" {
		all = append(all, r.URL.Query()["_method"]...)
	}
	all = strings.FieldsFunc(strings.ToUpper(strings.Join(all, ",")), func(c rune) bool { return c == ',' || c == ' ' })
	slices.Sort(all)
	return slices.Compact(all)
}

// digest is "" for a request that is too long to be told from another.
func (r *Request) digest() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q %q %q %q", r.methods(), r.site(), r.URL.RequestURI(), r.AWSRegion, r.Header.Values(awsTarget))
	if _, err := io.Copy(sum, r.Head()); err != nil {
		return ""
	}
	return string(sum.Sum(nil))
}

// site is the host, with its port unless that is the usual one.
func (r *Request) site() string {
	if r.Port == 443 {
		return r.Host
	}
	return net.JoinHostPort(r.Host, strconv.Itoa(int(r.Port)))
}

// Sequel returns the consent that a yes to this effect gives to the client's next request, if it has one.
func (e Effect) Sequel() (Consent, bool) {
	site, action, targets := e.request.site(), e.followedBy, e.targets
	return Consent{once: true, covers: func(next Effect) bool {
		return next.action == action && next.request.site() == site && slices.Equal(next.targets, targets)
	}}, action != ""
}

func unreadable(r *Request, what string) Effect {
	return Effect{Kind: store.Delete, Unreadable: true, What: fmt.Sprintf("sends %s %s that cannot be read, and may delete something", r.site(), what)}
}

// listed names the first few.
func listed(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
