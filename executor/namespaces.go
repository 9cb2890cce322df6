package executor

import (
	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/internal/backendname"
	"github.com/parcai/parcai/internal/plan"
)

// namespaces is the usual backend on Linux. The session's [Holder] does its work.
type namespaces struct{}

func (namespaces) Info() Info {
	return Info{Name: backendname.Namespaces, System: "linux", Capabilities: plan.Capabilities{Overlays: true}}
}

func (n namespaces) Probe(scratch string) error {
	holder, err := StartHolder(scratch)
	if err != nil {
		return err
	}
	defer holder.Close()
	return probeMounts(n, scratch, holder)
}

func (namespaces) Launch(p plan.Plan, scratch string, holder *Holder) (*Sandbox, error) {
	return withGrantedSockets(p, scratch, holder.Launch)
}

func (namespaces) Describe(_ plan.Plan, words string) string { return words }

// probeMounts launches a sandbox that shows only the system's folders.
func probeMounts(backend Backend, scratch string, holder *Holder) error {
	sandbox, err := backend.Launch(plan.Plan{Mounts: rootfs.System(), NoNetwork: true}, scratch, holder)
	if err != nil {
		return err
	}
	return sandbox.Close(0)
}
