// Package secrets finds secrets in files and environments, and stands fakes in for them.
package secrets

import (
	"fmt"

	"github.com/parcai/parcai/internal/hostrule"
)

// Binding is where the user lets a secret go.
type Binding struct {
	Hosts  []hostrule.Rule
	Bodies bool // also swap it in the bodies of requests
}

// Secret is one value, as a program reads it, in one place.
type Secret struct {
	Name   string
	Source string // Environment, or a file's path
	Real   string `json:"-"`
	Fake   string // as long as Real
	Hosts  []hostrule.Rule
	Bodies bool
	// Unswappable says why the proxy cannot swap it, or is "".
	Unswappable string
	// Weak says that other text may hold the value by chance, as it is a word or a number.
	Weak bool
	// Places says where in a request its hosts read it.
	Places Places
	// AWS is set for a part of an AWS credential.
	AWS AWS
	// Target is the host that an unswappable secret belongs to, if that is known.
	Target string
	// Kept says why it stays real. Only Vault.Kept lists such secrets.
	Kept string
}

// Places are the parts of a request in which a secret is swapped. The zero value is any header, Basic auth and the query.
type Places struct {
	Headers []string // in lower case; "authorization" is that header's text, as after Bearer
	Basic   bool     // the user or password of Basic auth
	Query   []string // the names of parameters
}

// Anywhere reports the zero value.
func (p Places) Anywhere() bool { return len(p.Headers) == 0 && !p.Basic && len(p.Query) == 0 }

// AWS ties the parts of one credential together. They are for signing a request again, and
// none is swapped as text, since customers run their own servers below AWS's domains.
type AWS struct {
	Role AWSRole
	// KeyID is the credential's key id as commands see it. It is the Fake of the
	// part with the role AWSKeyID, or the real id if no such part is listed.
	KeyID string
}

// AWSRole is a part of an AWS credential.
type AWSRole uint8

// The zero role is that of every other secret.
const (
	AWSKeyID AWSRole = iota + 1
	AWSSecretKey
	AWSSessionToken
)

// Environment is the Source of a variable's secret.
const Environment = "environment"

// Bindable reports a secret that lacks nothing for a swap, or only a binding.
func (s Secret) Bindable() bool {
	return s.Unswappable == "" || s.Unswappable == noHost || s.Unswappable == isNotHTTP
}

// String leaves the value out.
func (s Secret) String() string { return fmt.Sprintf("%s from %s", s.Name, s.Source) }

// GoString leaves the value out.
func (s Secret) GoString() string {
	return fmt.Sprintf("secrets.Secret{Name: %q, Source: %q}", s.Name, s.Source)
}
