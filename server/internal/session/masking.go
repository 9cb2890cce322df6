package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/nofollow"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/relpath"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/proxy"
)

func (s *Session) openVault() (vault *secrets.Vault, err error) {
	if s.vault == nil {
		if s.vault, err = secrets.Open(filepath.Join(s.Dir, "masking")); err != nil {
			return nil, problem.New("cannot start masking: %w", err)
		}
	}
	return s.vault, nil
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

func bind(vault *secrets.Vault, with policy.Policy) {
	bindings := map[string]secrets.Binding{}
	for name, binding := range with.SecretHosts {
		bindings[name] = secrets.Binding(binding)
	}
	vault.Bind(bindings)
}

// maskRequest gives a command fakes, once the clone is ready.
func (s *Session) maskRequest(request *Request) error {
	if err := s.clone.CheckMasks(); err != nil {
		return err
	}
	for _, grant := range request.Input.Policy.RW {
		path, _ := filepath.EvalSymlinks(grant.Path)
		inside, inProject := relpath.Within(s.Project, path)
		if i := slices.IndexFunc(s.clone.SecretFiles(), func(name string) bool { return inProject && relpath.Holds(inside, name) }); i >= 0 {
			return problem.New("%s cannot be written directly while secrets are masked: it would show the real %s", grant.Path, s.clone.SecretFiles()[i]).
				Hint("grant a narrower path")
		}
	}
	if !s.record.Secrets {
		s.record.Secrets = true
		if err := s.save(); err != nil {
			return err
		}
	}
	return s.manager.maskInput(s.vault, &request.Input)
}

// maskInput fakes the secrets in a command's variables, and adds the CA.
func (m *Manager) maskInput(vault *secrets.Vault, input *plan.Input) error {
	ca, err := m.loadCA()
	if err != nil {
		return err
	}
	// --env NAME=VALUE is masked as the caller's own variables are.
	own, all := len(input.Environ), slices.Concat(input.Environ, input.Policy.Env)
	masked, err := vault.MaskEnv(all)
	if err != nil {
		return problem.New("cannot mask the environment, so nothing runs: %w", err)
	}
	input.Policy.Secrets, input.CAPEM, input.Faked = true, ca.PEM(), map[string]bool{}
	input.Environ, input.Policy.Env = masked[:own:own], masked[own:]
	for i, setting := range input.Environ {
		if name, _, _ := strings.Cut(setting, "="); setting != all[i] {
			input.Faked[name] = true
		}
	}
	return nil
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
	bind(vault, input.Policy)
	project, err := nofollow.Open(input.Project)
	if err != nil {
		return nil, err
	}
	defer project.Close()
	var notices []problem.Notice
	for _, name := range clone.FindSecretFiles(input.Project, ShapeOf(input)) {
		stamp, _ := project.Stat(name)
		if stamp.Type != nofollow.File {
			continue
		}
		content, err := nofollow.Version{Dir: project, Name: name, Stamp: stamp}.Bytes(secrets.MaxFileSize)
		if err == nil {
			_, err = vault.MaskFile(name, content)
		}
		if err != nil {
			notices = append(notices, problem.Notice{Message: "cannot mask " + name + ": " + err.Error(), Hint: "correct the file, or deny it"})
		}
	}
	return notices, work(vault)
}

// Secrets lists what masking hides from a command, or would hide.
func (m *Manager) Secrets(input plan.Input) (found []secrets.Secret, notices []problem.Notice, err error) {
	notices, err = m.withTrialVault(input, func(vault *secrets.Vault) error {
		_, err := vault.MaskEnv(slices.Concat(input.Environ, input.Policy.Env))
		found = vault.Secrets()
		return err
	})
	return found, notices, err
}

// swappable is the vault's secrets as the proxy takes them. One that is bound to
// no host is still turned back into its fake in responses.
func swappable(vault *secrets.Vault) []proxy.Secret {
	const shortest = 8
	var list []proxy.Secret
	for _, secret := range vault.Secrets() {
		if secret.Unswappable != "" {
			secret.Hosts = nil
		}
		if len(secret.Real) >= shortest {
			list = append(list, proxy.Secret{Name: secret.Name, Real: secret.Real, Fake: secret.Fake, Hosts: secret.Hosts, Bodies: secret.Bodies})
		}
	}
	return list
}
