package seatbelt

import (
	"fmt"

	"github.com/parcai/parcai/internal/plan"
)

func (w *writer) network(p plan.Plan, proxyPort uint16, l layout) {
	switch {
	case p.NoNetwork:
		w.comment("No network, and no loopback: it would be the host's.")
		w.text.WriteString("(deny network*)\n")
	case p.Gateway != nil:
		w.comment("Only the proxy, whose port is chosen at launch. A filter on the local address would match every connection.")
		w.text.WriteString("(deny network*)\n" + certificates)
		if proxyPort != 0 {
			fmt.Fprintf(&w.text, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", proxyPort)
		}
	default:
		w.comment("The host's network.")
		w.text.WriteString("(allow network*)\n" + certificates + hostNetwork)
	}

	w.comment("Unix sockets work in the session's folders and the project. The host's, and the daemon's, are out of reach.")
	w.text.WriteString("(deny network-outbound (remote unix-socket))\n(deny network-bind (local unix-socket))\n")
	if !p.NoNetwork && p.Gateway == nil {
		w.text.WriteString(resolver)
	}
	var own []string
	for _, group := range l.groups {
		for _, m := range group {
			if m.Kind == plan.Writable && (m.Private || m.Target == p.Project) {
				own = append(own, m.Target)
			}
		}
	}
	w.rule("allow", "network-bind network-inbound", w.sockets("local", own))
	w.rule("allow", "network-outbound", w.sockets("remote", own))
	w.rule("deny", "network-outbound", w.sockets("remote", l.closedIn(own)))
}

func (w *writer) sockets(end string, folders []string) []string {
	filters := w.filters("subpath", folders)
	for i, filter := range filters {
		filters[i] = "(" + end + " unix-socket " + filter + ")"
	}
	return filters
}
