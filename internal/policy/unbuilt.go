package policy

import (
	"slices"

	"github.com/parcai/parcai/internal/problem"
)

var builtBackends = []string{"", "auto", "namespaces"}

// refuseUnbuilt fails if the layer asks for a backend that this version lacks.
func (l *layer) refuseUnbuilt() error {
	if slices.Contains(builtBackends, l.backend) {
		return nil
	}
	err := problem.New("the %s backend is not built yet", l.backend).Hint("use auto or namespaces")
	if at, ok := l.read["backend"]; ok {
		return at.blame(err)
	}
	return err
}
