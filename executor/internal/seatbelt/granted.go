package seatbelt

import (
	"slices"

	"github.com/parcai/parcai/internal/plan"
)

func isEndpoint(m plan.Mount) bool { return m.Kind == plan.Socket || m.Kind == plan.Device }

// withoutEndpoints leaves of each socket and device only the way there, which a link's mount gives.
func withoutEndpoints(mounts []plan.Mount) []plan.Mount {
	mounts = slices.Clone(mounts)
	for i, m := range mounts {
		if isEndpoint(m) {
			mounts[i].Kind, mounts[i].Role = plan.ReadOnly, plan.RoleOnlyLink
		}
	}
	return mounts
}

// endpoints comes last, since the rules before it close /dev and every socket. No plan grants what is hidden.
func (w *writer) endpoints(p plan.Plan) {
	if !slices.ContainsFunc(p.Mounts, isEndpoint) {
		return
	}
	w.comment("The sockets and devices that are granted, and nothing beside them.")
	for _, m := range p.Mounts {
		switch m.Kind {
		case plan.Socket:
			w.rule("allow", "network-outbound", []string{"(remote unix-socket " + w.filters("path-literal", []string{m.Target})[0] + ")"})
		case plan.Device:
			w.rule("allow", "file-read* file-write-data file-ioctl", w.filters("literal", []string{m.Target}))
		}
	}
}
