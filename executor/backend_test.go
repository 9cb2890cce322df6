package executor

import (
	"errors"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"github.com/parcai/parcai/executor/internal/diagnose"
	"github.com/parcai/parcai/internal/backendname"
)

// probed is a backend whose probe has a set outcome.
type probed struct {
	Backend
	name string
	err  error
}

func (p probed) Info() Info         { return Info{Name: p.name, System: runtime.GOOS} }
func (p probed) Probe(string) error { return p.err }

func TestProberTriesAnotherBackendOnlyAfterARefusal(t *testing.T) {
	all := backends
	defer func() { backends = all }()
	refusal, broken := diagnose.At(diagnose.Namespaces, syscall.EPERM), errors.New("broken")
	for _, c := range []struct {
		first, second error
		want          string
		wantErr       error
	}{
		{nil, nil, "first", nil},
		{refusal, nil, "second", nil},
		{broken, nil, "first", broken},
		{refusal, broken, "first", refusal},
		{refusal, syscall.ENOSPC, "second", syscall.ENOSPC},
	} {
		backends = []Backend{probed{name: "first", err: c.first}, probed{name: "second", err: c.second}}
		var prober Prober
		if got, err := prober.Find(t.TempDir()); got.Info().Name != c.want || !errors.Is(err, c.wantErr) {
			t.Errorf("after %v and %v: got %s, %v", c.first, c.second, got.Info().Name, err)
		}
		backends = []Backend{probed{name: "mended"}}
		if got, _ := prober.Find(t.TempDir()); (got.Info().Name == "mended") != (c.wantErr != nil) {
			t.Errorf("after %v and %v, a second search found %s", c.first, c.second, got.Info().Name)
		}
	}
}

func TestEveryChoiceNamesOneBackend(t *testing.T) {
	names := []string{backendname.Auto}
	for _, backend := range backends {
		names = append(names, backend.Info().Name)
	}
	if !slices.Equal(names, backendname.Choices) {
		t.Errorf("the backends are %q, but files and flags accept %q", names, backendname.Choices)
	}
}
