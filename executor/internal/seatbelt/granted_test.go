package seatbelt

import (
	"testing"

	"github.com/parcai/parcai/internal/plan"
)

func TestAGrantedSocketOrDeviceOpensNoOther(t *testing.T) {
	const socket, device = "/private/tmp/.s.PGSQL.5432", "/dev/cu.usbmodem1"
	for name, p := range examples() {
		connects := func(rules profile, path string) bool {
			return rules.allows("network-outbound", request{"remote": "unix-socket", "path": path})
		}
		if before := parse(mustProfile(t, p)); connects(before, socket) || before.access(device) != "s" {
			t.Errorf("%s: they are open with no grant", name)
		}
		p.Mounts = append(append(p.Mounts, at(plan.Socket, socket)...), at(plan.Device, device)...)
		rules := parse(mustProfile(t, p))
		if !connects(rules, socket) || connects(rules, socket+"3") || connects(rules, "/private/tmp/other") {
			t.Errorf("%s: the socket is closed, or another is open", name)
		}
		for path, want := range map[string]string{socket: "s", "/private/tmp": "s", "/private/tmp/other": "", device: "srw", device + "0": "s"} {
			if got := rules.access(path); got != want {
				t.Errorf("%s: %s is %q, want %q", name, path, got, want)
			}
		}
	}
}
