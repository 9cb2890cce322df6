package secrets

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/parcai/parcai/internal/problem"
)

// Vault knows one session's secrets. Real values stay in memory. It is safe for concurrent use.
type Vault struct {
	key   []byte
	index atomic.Pointer[index] // nil after a change; stored under mu

	mu       sync.Mutex
	bindings bindings
	scope    Scope
	files    map[string]*source
	standIns map[standIn]*source
	retired  []Secret
	// The ledgers are apart so that short-lived tokens do not push out the fakes of files.
	fileFakes, variableFakes *ledger
	environments
}

func newVault() *Vault {
	v := &Vault{files: map[string]*source{}, standIns: map[standIn]*source{}, environments: environments{callers: map[string]*caller{}}}
	v.dropCaches()
	return v
}

// Open opens or makes a vault. dir holds a random key and the fakes that were issued.
func Open(dir string) (*Vault, error) {
	v := newVault()
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		var keyErr, filesErr, variablesErr error
		v.key, keyErr = loadKey(dir)
		v.fileFakes, filesErr = openLedger(filepath.Join(dir, "file-fakes"), 8<<20)
		v.variableFakes, variablesErr = openLedger(filepath.Join(dir, "variable-fakes"), 1<<20)
		err = errors.Join(keyErr, filesErr, variablesErr)
	}
	if err != nil {
		return nil, problem.New("cannot open the session's record of fakes: %w", err).Hint("%s", cmp.Or(problem.HintOf(err), "check that folder, or use another --session"))
	}
	return v, nil
}

// Bind sets the user's hosts by name, in place of those of an earlier call.
// Such a name is always a secret; in a file, from the next MaskFile on.
func (v *Vault) Bind(bindings map[string]Binding) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if maps.EqualFunc(v.bindings, bindings, func(a, b Binding) bool { return a.Bodies == b.Bodies && slices.Equal(a.Hosts, b.Hosts) }) {
		return
	}
	v.bindings, v.retired = map[string]Binding{}, nil
	for name, binding := range bindings {
		v.bindings[name] = Binding{slices.Clone(binding.Hosts), binding.Bodies}
	}
	v.dropCaches()
	v.index.Store(nil)
}

// MaskFile learns the secrets in the host's version of a file, in place of
// what it knew of that path, and returns as many bytes with every known value
// faked, or zeros for an editor's buffer. After an error it knows what it knew before. Errors leave the path to the caller.
func (v *Vault) MaskFile(path string, data []byte) ([]byte, error) {
	return v.MaskTracked(path, data, nil)
}

// MaskTracked is MaskFile for a file of which git holds the version committed. In auto, the values that it shows stay real.
func (v *Vault) MaskTracked(path string, data, committed []byte) ([]byte, error) {
	if IsBuffer(path) {
		return make([]byte, len(data)), nil
	}
	content := string(data)
	v.mu.Lock()
	defer v.mu.Unlock()
	entries, err := parse(path, content, v.scope.Auto)
	if err != nil {
		return nil, err
	}
	s, _, err := v.define(path, content, entries)
	if err != nil {
		return nil, problem.New("%w", err).Hint("write the character itself")
	}
	if err := v.record(v.fileFakes, s.fakes()); err != nil {
		return nil, err
	}
	s.markCommitted(v.bindings, path, string(committed))
	earlier := v.known().secrets
	v.files[path] = s
	v.index.Store(nil)
	v.retire(path, earlier)

	x := v.known()
	edits := x.conceal.around(content, s.edits(x.kept))
	s.foreign = map[string]bool{}
	defined := s.concealer(true)
	for _, e := range slices.Concat(edits, v.issuedIn(content)) {
		if value := content[e.start:e.end]; len(value) >= shortest && !defined.has(value) {
			s.foreign[strings.Clone(value)] = true
		}
	}
	return edited(content, edits), nil
}

func (v *Vault) record(l *ledger, fakes []string) error {
	inUse := func(fake string) bool { return v.known().reveal.has(fake) }
	if err := l.record(fakes, inUse); err != nil {
		return problem.New("cannot record the session's fakes: %w", err).Hint("check that the disk has room")
	}
	return nil
}

func (v *Vault) wasIssued(fake string) bool {
	return v.fileFakes.index.has(fake) || v.variableFakes.index.has(fake)
}

func (v *Vault) issuedIn(content string) []edit {
	return append(v.fileFakes.index.around(content, nil), v.variableFakes.index.around(content, nil)...)
}

// Forget drops the secrets of a file that is gone.
func (v *Vault) Forget(path string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.files[path] != nil {
		earlier := v.known().secrets
		delete(v.files, path)
		v.index.Store(nil)
		v.retire(path, earlier)
	}
}

func (v *Vault) snapshot() *index {
	if current := v.index.Load(); current != nil {
		return current
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.known()
}

// Conceal returns a copy of data with the known values faked, but for short and weak ones.
func (v *Vault) Conceal(data []byte) []byte {
	content := string(data)
	return edited(content, v.snapshot().conceal.around(content, nil))
}

// Kept lists the secrets that the scope leaves real. The list is shared: do not change it.
func (v *Vault) Kept() []Secret { return v.snapshot().real }

// Secrets lists the faked secrets by name and source. The list is shared: do not change it.
func (v *Vault) Secrets() []Secret { return v.snapshot().secrets }
