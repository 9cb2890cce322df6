package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/text/termsafe"
)

var kindWords = [...]string{
	ReadOnly: "read-only", Writable: "writable", CopyOnWrite: "copy-on-write", Skeleton: "listed only", Link: "link", Hidden: "hidden",
}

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
		kind, subject, why := kindWords[m.Kind], termsafe.Name(m.Target), m.Why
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
	return out.String()
}

// WritesHost reports whether a command can change any of the user's real files.
func (p Plan) WritesHost() bool {
	return slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.Kind == Writable && !m.Private })
}

// IsPrivateHome reports whether the mount shows the session's home.
func (m Mount) IsPrivateHome() bool { return m.Private && m.Why == whyHome }

// IsTemporary reports whether the mount shows the session's /tmp or /var/tmp.
func (m Mount) IsTemporary() bool { return m.Private && m.Why == whyTmp }
