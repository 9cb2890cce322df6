package executor

import (
	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/plan"
)

// bubblewrap goes through the system's bwrap, for hosts where only that program may make namespaces.
type bubblewrap struct{}

func (bubblewrap) Info() Info { return Info{Name: backendname.Bubblewrap, System: "linux"} }

func (b bubblewrap) Probe(scratch string) error { return probeMounts(b, scratch, nil) }

func (bubblewrap) Describe(_ plan.Plan, words string) string { return words }
