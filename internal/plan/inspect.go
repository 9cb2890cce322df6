package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/termsafe"
)

// Key is equal for plans that show the same, whatever their reasons.
func (p Plan) Key() string {
	data := make([]byte, 0, 128*len(p.Mounts))
	add := func(number uint64, texts ...string) {
		data = binary.AppendUvarint(binary.AppendUvarint(data, number), uint64(len(texts)))
		for _, text := range texts {
			data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
		}
	}
	bit := func(set bool) uint64 {
		if set {
			return 1
		}
		return 0
	}
	add(bit(p.OwnPaths)<<1|bit(p.NoNetwork), p.HidePrivate...)
	add(uint64(len(p.Mounts)))
	for _, m := range p.Mounts {
		add(uint64(m.Kind)<<1|bit(m.Private), m.Target, m.Source)
		add(m.Inode)
	}
	for _, o := range p.Overlays {
		add(0, o.Name, o.Upper, o.Work)
		add(0, o.Lower...)
	}
	if g := p.Gateway; g != nil {
		add(0, g.Policy, fmt.Sprint(g.LoopbackPorts, g.covered))
	}
	digest := sha256.Sum256(data)
	return hex.EncodeToString(digest[:16])
}

var kindWords = map[Kind]string{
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

// Shows reports whether an absolute path exists in the sandbox, following links as
// they lead there. A plan cannot look into the project's overlay, so any path in
// that counts.
func (p Plan) Shows(path string) bool { return p.inside(newHost(disk{})).shows(path) }

// sandbox answers questions about the tree that a plan makes.
type sandbox struct {
	plan   Plan
	mounts view
	host   *host
}

func (p Plan) inside(h *host) sandbox {
	if p.OwnPaths && h != nil {
		h = h.asMac()
	}
	s := sandbox{p, make(view, len(p.Mounts)), h}
	for _, m := range p.Mounts {
		s.mounts[m.Target] = m
	}
	return s
}

func (s sandbox) shows(path string) bool {
	_, f := s.resolve(path)
	return f.exists
}

func (s sandbox) resolve(path string) (string, file) {
	if !filepath.IsAbs(path) {
		return "/", file{}
	}
	if !s.plan.OwnPaths {
		return walk(path, 0, s.lstat, nil)
	}
	path, f := s.host.resolve(path)
	if m, shown := s.mounts.at(path); !shown || m.Kind == Hidden {
		return path, file{}
	}
	return path, f
}

var someFolder = file{exists: true, mode: fs.ModeDir}

func (s sandbox) lstat(path string) file {
	m, _ := s.mounts.at(path)
	switch {
	case m.Kind == Link:
		return file{exists: true, mode: fs.ModeSymlink, link: m.Source}
	case m.Kind == Hidden:
		return file{}
	case m.Kind == Skeleton && m.Target == path, path == "/", within(path, "/proc"), within(path, "/dev"):
		return someFolder
	case m.Target != path && slices.ContainsFunc(s.plan.Mounts, func(other Mount) bool { return other.Kind != Hidden && below(other.Target, path) }):
		return someFolder
	case m.Kind == ReadOnly, m.Kind == Writable:
		return s.host.lstat(rebase(path, m.Target, m.Source))
	case m.Kind == CopyOnWrite:
		return s.lstatOverlay(m, path)
	}
	return file{}
}

func (s sandbox) lstatOverlay(m Mount, path string) file {
	at := slices.IndexFunc(s.plan.Overlays, func(o Overlay) bool { return o.Name == m.Source })
	if at < 0 || path == m.Target {
		return someFolder
	}
	overlay := s.plan.Overlays[at]
	for _, layer := range append([]string{overlay.Upper}, overlay.Lower...) {
		if f := s.host.lstat(rebase(path, m.Target, layer)); f.exists {
			if f.isOrdinary() || f.isLink() {
				return f
			}
			break // a deletion
		}
	}
	return file{}
}

// canWrite reports whether a command could write at a path, or make it.
func (s sandbox) canWrite(path string) bool {
	path, _ = s.resolve(path)
	m, _ := s.mounts.at(path)
	return m.Kind == Writable || m.Kind == CopyOnWrite || !s.plan.OwnPaths && within(path, "/dev/shm")
}

// privateHome returns where the session's home is mounted.
func (s sandbox) privateHome() string {
	for _, m := range s.plan.Mounts {
		if m.Why == whyHome {
			return m.Target
		}
	}
	return spareHome
}

// IsPrivateHome reports whether the mount shows the session's home.
func (m Mount) IsPrivateHome() bool { return m.Private && m.Why == whyHome }

// IsTemporary reports whether the mount shows the session's /tmp or /var/tmp.
func (m Mount) IsTemporary() bool { return m.Private && m.Why == whyTmp }
