package secrets

import (
	"crypto/rand"
	"maps"
	"sync"
)

// processKey keeps a value's fake the same from one scratch vault to the next.
var processKey = sync.OnceValue(func() []byte { return []byte(rand.Text()) })

// Scratch returns a vault that stores nothing. It starts with all that from knows, which
// may be nil, and issues the same fakes. What it learns stays out of from.
func Scratch(from *Vault) *Vault {
	v := newVault()
	v.key, v.fileFakes, v.variableFakes = processKey(), &ledger{}, &ledger{}
	if from == nil {
		return v
	}
	from.mu.Lock()
	defer from.mu.Unlock()
	v.key, v.bindings, v.files = from.key, from.bindings, maps.Clone(from.files)
	v.scope, v.standIns = from.scope, maps.Clone(from.standIns)
	v.calls = from.calls
	for key, known := range from.callers {
		v.callers[key] = new(*known)
	}
	v.fileFakes.add(from.fileFakes.fakes)
	v.variableFakes.add(from.variableFakes.fakes)
	return v
}
