package server

import (
	"path/filepath"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// readerInput is what a command with the flags would be planned from.
func (s *service) readerInput(t target, flags *parcaiv1.Flags) (*plan.Input, error) {
	layers, err := s.loadLayers(t)
	if err != nil {
		return nil, err
	}
	trusted, err := s.isTrusted(t, layers.Grants())
	if err != nil {
		return nil, err
	}
	resolved, err := layers.Resolve(flagsOf(flags), trusted)
	if err != nil {
		return nil, err
	}
	return new(s.planInput(t, resolved, nil)), nil
}

// checkReader refuses a patch of changes that were staged under a wider policy than its
// reader's. The paths are relative to the project.
func checkReader(reader plan.Input, paths []string, masking bool) error {
	if len(paths) > 0 && reader.Policy.Secrets && !masking {
		return problem.New("these changes were staged without masking, so their patch could show real secrets").
			Hint("masking begins with the first command; run one, then ask again")
	}
	for _, denied := range reader.Policy.Deny {
		resolved := resolveLinks(denied.Path)
		for _, path := range paths {
			if full := filepath.Join(reader.Project, path); relpath.MayHold(denied.Path, full) || relpath.MayHold(resolved, full) {
				return problem.New("%s is denied, and has a change that was staged without that denial", path).Hint("name only the other paths")
			}
		}
	}
	return nil
}
