package session

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/proxy"
)

// maskInput fakes the secrets in a command's variables and in the copies of the user's settings.
func maskInput(vault *secrets.Vault, swaps *swaps, input *plan.Input) error {
	masked, err := maskVariables(vault, *input)
	if err != nil {
		return problem.New("cannot mask the environment, so nothing runs: %w", err)
	}
	own := len(input.Environ)
	input.Vetted = map[string]bool{}
	for i, setting := range input.Environ {
		if name, _, _ := strings.Cut(setting, "="); masked[i] != setting || vault.LeavesReal(setting) {
			input.Vetted[name] = true
		}
	}
	input.Environ, input.Policy.Env = masked[:own:own], masked[own:]
	began := time.Now()
	input.Fakes = func() []plan.Fake { return swaps.describe(vault.Secrets(), began) }
	input.ReadSettings()
	input.SwapPorts = portsOf(vault.Secrets())
	return nil
}

// maskVariables returns the caller's variables and then the policy's.
func maskVariables(vault *secrets.Vault, input plan.Input) ([]string, error) {
	all := slices.Concat(input.Environ, input.Policy.Env)
	maskable := slices.Clone(all)
	for i, setting := range all {
		if input.PassesReal(setting, i >= len(input.Environ)) {
			maskable[i] = ""
		}
	}
	masked, err := vault.MaskEnv(maskable)
	for i := range masked {
		masked[i] = cmp.Or(masked[i], all[i])
	}
	return masked, err
}

// portsOf lists the ports on which secrets are swapped, where nothing else leads to the proxy.
func portsOf(known []secrets.Secret) (ports []uint16) {
	const https = 443
	for _, secret := range known {
		for _, host := range secret.Hosts {
			if port := cmp.Or(host.Port, https); secret.Unswappable == "" && !slices.Contains(ports, port) {
				ports = append(ports, port)
			}
		}
	}
	slices.Sort(ports)
	return ports
}

// swaps knows when each secret was last sent, and when it last missed its swap, by its name.
type swaps struct{ times, misses sync.Map }

type miss struct {
	proxy.Miss
	at time.Time
}

func (s *swaps) note(names []string) {
	for _, name := range names {
		s.times.Store(name, time.Now())
	}
}

func (s *swaps) noteMiss(m proxy.Miss) {
	for _, name := range m.Secrets {
		s.misses.Store(name, miss{m, time.Now()})
	}
}

func (s *swaps) describe(known []secrets.Secret, since time.Time) []plan.Fake {
	fakes := make([]plan.Fake, len(known))
	for i, secret := range known {
		last, sent := s.times.Load(secret.Name)
		fakes[i] = plan.Fake{
			Name: secret.Name, Value: secret.Fake, Hosts: secret.Hosts, Why: secret.Unswappable, Target: secret.Target,
			Bindable: secret.Bindable(), Swapped: sent && last.(time.Time).After(since),
		}
		stored, _ := s.misses.Load(secret.Name)
		if m, _ := stored.(miss); m.at.After(since) {
			fakes[i].MissedAt, fakes[i].Distrusted = hostrule.Rule{Host: m.Host, Port: m.Port}, m.Distrusted
		}
	}
	return fakes
}
