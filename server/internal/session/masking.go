package session

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/sys/statefile"
	"github.com/parcai/parcai/proxy"
)

// minSearched is the length from which a secret is looked for in other text.
const minSearched = 8

// masking is a session's vault, and what it has been told.
type masking struct {
	dir   string
	state maskingState
	// vault needs no lock, and outlasts a stop, so that the log can always be redacted.
	vault    atomic.Pointer[secrets.Vault]
	bindings map[string]secrets.Binding
	unmask   []string
	swaps    swaps
	real     realMasks
	// known is its secrets when the files were last masked.
	known []secrets.Secret
}

type maskingState int

const (
	vaultClosed maskingState = iota
	vaultOpen
	// homeConcealed is vaultOpen, with no agent's real keys left in the private home.
	homeConcealed
)

func (m *masking) bindingsFile() string { return filepath.Join(m.dir, "bindings") }

func (m *masking) unmaskFile() string { return filepath.Join(m.dir, "unmask") }

// open restores the last command's bindings and scope, since they decide
// what is a secret, and status or apply may come before any command.
func (m *masking) open() (*secrets.Vault, error) {
	if m.state != vaultClosed {
		return m.vault.Load(), nil
	}
	m.bindings, m.unmask, m.known = nil, nil, nil
	vault, err := secrets.Open(m.dir)
	for file, value := range map[string]any{m.bindingsFile(): &m.bindings, m.unmaskFile(): &m.unmask} {
		if unread := statefile.Read(file, value); !errors.Is(unread, fs.ErrNotExist) {
			err = cmp.Or(err, unread)
		}
	}
	if err != nil {
		return nil, problem.New("cannot start masking: %w", err)
	}
	vault.Bind(m.bindings)
	vault.SetScope(secrets.Scope{Auto: !clone.IsMasked(filepath.Dir(m.dir)), Unmask: m.unmask})
	m.vault.Store(vault)
	m.state = vaultOpen
	return vault, nil
}

func (m *masking) copiesDir() string { return filepath.Join(m.dir, "copies") }

// close follows the end of the session's sandboxes.
func (m *masking) close() {
	m.state = vaultClosed
	m.real.close()
	_ = os.RemoveAll(m.copiesDir())
}

// secrets lists what the session knows, whether it is faked or not. It needs no lock.
func (m *masking) secrets() []secrets.Secret {
	if vault := m.vault.Load(); vault != nil {
		return slices.Concat(vault.Secrets(), vault.Kept())
	}
	return nil
}

// redact comes before the timeline shortens a label, which could leave half a secret.
func (m *masking) redact(label string) string { return secrets.Redact(label, nil, m.secrets()) }

// teach tells the vault all that a command's policy and variables say is secret.
// It reports whether files have to be masked anew.
func (m *masking) teach(input *plan.Input) (changed bool, err error) {
	vault, err := m.open()
	if err != nil {
		return false, err
	}
	if bindings := BindingsOf(input.Policy); len(bindings)+len(m.bindings) > 0 && !reflect.DeepEqual(bindings, m.bindings) {
		if err := statefile.WriteDurably(m.bindingsFile(), bindings); err != nil {
			return false, err
		}
		m.bindings, changed = bindings, true
		vault.Bind(bindings)
	}
	if unmask := input.Policy.Unmask; !slices.Equal(unmask, m.unmask) {
		if err := statefile.WriteDurably(m.unmaskFile(), unmask); err != nil {
			return false, err
		}
		m.unmask = unmask
	}
	changed = vault.SetScope(scopeOf(input.Policy)) || changed
	// maskInput reports a failure.
	_, _ = maskVariables(vault, *input)
	input.Fake = vault.Stand
	input.ReadSettings()
	return changed || !slices.EqualFunc(vault.Secrets(), m.known, func(a, b secrets.Secret) bool { return a.Fake == b.Fake }), nil
}

func scopeOf(with policy.Policy) secrets.Scope {
	return secrets.Scope{Auto: !with.Secrets, Unmask: with.Unmask}
}

func (m *Manager) loadCA() (*proxy.CA, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var err error
	if m.ca == nil {
		m.ca, err = proxy.LoadCA(filepath.Join(filepath.Dir(m.dir), "ca"))
	}
	return m.ca, err
}

// BindingsOf returns where a policy lets each secret go.
func BindingsOf(with policy.Policy) map[string]secrets.Binding {
	bindings := map[string]secrets.Binding{}
	for name, binding := range with.SecretHosts {
		bindings[name] = secrets.Binding(binding)
	}
	return bindings
}

// seal makes sure that strict masking leaves no real secret in a command's reach, once the clone is ready.
func (m *masking) seal(c *clone.Clone, input plan.Input, home string) error {
	for _, grant := range input.Policy.RW {
		path, _ := filepath.EvalSymlinks(grant.Path)
		inside, inProject := relpath.Within(input.Project, relpath.OnDisk(path))
		if i := slices.IndexFunc(c.SecretFiles(), func(name string) bool { return inProject && relpath.MayHold(inside, name) }); i >= 0 {
			return problem.New("%s cannot be written directly while secrets are masked: it would show the real %s", grant.Path, c.SecretFiles()[i]).
				Hint("grant a narrower path")
		}
	}
	if m.state != homeConcealed {
		if err := agent.Conceal(home); err != nil {
			return err
		}
		m.state = homeConcealed
	}
	return nil
}

// addCA gives an input the certificate that its commands must trust, if they must.
func (m *Manager) addCA(input *plan.Input) error {
	if !input.OpensTLS() {
		return nil
	}
	ca, err := m.loadCA()
	if err == nil {
		input.CAPEM = ca.PEM()
	}
	return err
}

// withTrialVault runs work on a vault that knows the project's secret files, and
// leaves no trace in any session.
func (m *Manager) withTrialVault(input plan.Input, work func(*secrets.Vault) error) ([]problem.Notice, error) {
	dir, err := os.MkdirTemp(filepath.Join(filepath.Dir(m.dir), "run"), "masking-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	vault, err := secrets.Open(dir)
	if err != nil {
		return nil, err
	}
	vault.Bind(BindingsOf(input.Policy))
	vault.SetScope(scopeOf(input.Policy))
	paths := map[string]string{}
	for _, name := range clone.FindSecretFiles(input.Project, ShapeOf(input)) {
		paths[name] = filepath.Join(input.Project, name)
	}
	_, notices := maskFiles(vault, input.Project, paths)
	return notices, work(vault)
}

// Secrets lists what masking hides from a command or would hide, and what it leaves real.
func (m *Manager) Secrets(input plan.Input) (found []secrets.Secret, notices []problem.Notice, err error) {
	notices, err = m.withTrialVault(input, func(vault *secrets.Vault) error {
		_, err := vault.MaskEnv(slices.Concat(input.Environ, input.Policy.Env))
		input = input.ForOneCommand()
		input.Fake = vault.Stand
		input.ReadSettings()
		found = slices.Concat(vault.Secrets(), vault.Kept())
		return err
	})
	for _, name := range slices.Sorted(maps.Keys(input.Policy.SecretHosts)) {
		if !slices.ContainsFunc(found, func(secret secrets.Secret) bool { return strings.EqualFold(secret.Name, name) }) {
			notices = append(notices, problem.Notice{Message: `"secret_hosts" names ` + name + ", and no secret here has that name"})
		}
	}
	return found, notices, err
}

// IsMasking reports whether an earlier command turned masking on, which a policy has to be resolved with.
func (m *Manager) IsMasking(project, name string) bool {
	found := m.Find(project, name)
	return found != nil && found.Info().Secrets
}
