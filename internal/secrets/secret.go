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
}

// Environment is the Source of a variable's secret.
const Environment = "environment"

// String leaves the value out.
func (s Secret) String() string { return fmt.Sprintf("%s from %s", s.Name, s.Source) }

// GoString leaves the value out.
func (s Secret) GoString() string {
	return fmt.Sprintf("secrets.Secret{Name: %q, Source: %q}", s.Name, s.Source)
}
