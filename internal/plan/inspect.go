package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/text/termsafe"
)

var kindWords = [...]string{
	ReadOnly: "read-only", Writable: "writable", CopyOnWrite: "copy-on-write", Skeleton: "listed only", Link: "link", Hidden: "hidden",
	Socket: "socket", Device: "device",
}

var roleWords = [...]string{
	RoleHome: "private home", RoleTemporary: "private temporary folder", RoleInPlaceGuard: "read-only with --in-place",
	RoleRealProject: "the real project; commands work in its clone", RoleOnlyLink: "only the link",
	RoleInstall: "toolchain", RoleCache: "toolchain cache", RolePrograms: "installed programs",
	RoleOnPATH: "on PATH", RoleSettings: "named by your settings", RoleSideFile: "part of a database",
	RoleMasked: "holds credentials",
}

// reason is why the mount is there, for --dry-run and denials.
func (m Mount) reason() string { return cmp.Or(m.Why, roleWords[m.Role]) }

type textLine struct{ kind, subject, why string }

// Text is the plan for people to read, a line for each mount.
func (p Plan) Text() string {
	var out strings.Builder
	line := func(kind, subject, why string) {
		if why != "" {
			subject += "  (" + termsafe.Line(why) + ")"
		}
		fmt.Fprintf(&out, "%-14s %s\n", kind, subject)
	}
	for _, m := range p.Mounts {
		kind, subject, why := kindWords[m.Kind], termsafe.Name(m.Target), m.reason()
		switch {
		case m.Kind == Link:
			subject, why = subject+" -> "+termsafe.Name(m.Source), ""
		case m.Private:
			kind = "private"
		case m.showsHost() && m.Source != m.Target:
			subject += " = " + termsafe.Name(m.Source)
		}
		line(kind, subject, why)
	}
	if !p.OwnPaths {
		line("private", "/proc /dev /dev/shm", "")
	}
	for _, folder := range p.HidePrivate {
		line("hidden", "what only root may read in "+termsafe.Name(folder), "")
	}
	switch {
	case p.NoNetwork && p.OwnPaths:
		line("network", "none", "")
	case p.NoNetwork:
		line("network", "none, but for a private loopback", "")
	case p.Gateway != nil:
		address := ProxyAddress
		if p.OwnPaths {
			address = "a loopback port"
		}
		line("network", "filtered, through the proxy at "+address, "")
		for _, rule := range p.Gateway.rules {
			line(rule.kind, termsafe.Line(rule.subject), rule.why)
		}
	default:
		line("network", "open", "")
	}
	if p.Swap != nil {
		for _, rule := range p.Swap.rules {
			line(rule.kind, termsafe.Line(rule.subject), rule.why)
		}
	}
	return out.String()
}

// WritesHost reports whether a command can change any of the user's real files.
func (p Plan) WritesHost() bool {
	return slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Kind == Writable && !m.Private })
}

// MountAt returns the mount that shows a clean, absolute path: the deepest at or
// above it. Where there is none, its Kind is NotShown.
func (p Plan) MountAt(path string) Mount {
	for i := len(p.Mounts) - 1; i >= 0; i-- {
		if within(path, p.Mounts[i].Target) {
			return p.Mounts[i]
		}
	}
	return Mount{}
}
