package plan

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/relpath"
)

func (b *builder) addToolchains() {
	if !b.in.Policy.Toolchains || b.home == "" {
		return
	}
	tools := toolchains
	if b.in.Capabilities.OwnPaths {
		tools = slices.Concat(tools, macToolchains)
	}
	for _, tool := range tools {
		folder := b.folderOf(tool)
		if folder == "" {
			continue
		}
		if _, f := b.host.resolveIn(b.home, folder); !f.exists {
			continue
		}
		for name := range strings.FieldsSeq(tool.installs) {
			b.addTool(ReadOnly, filepath.Join(b.home, folder, name), RoleInstall)
		}
		for name := range strings.FieldsSeq(tool.caches) {
			if b.in.Capabilities.Overlays {
				b.addTool(CopyOnWrite, filepath.Join(b.home, folder, name), RoleCache)
			} else if tool.holdsPrograms(name) {
				b.addTool(ReadOnly, filepath.Join(b.home, folder, name), RolePrograms)
			}
		}
	}
	for folder := range strings.SplitSeq(b.in.Getenv("PATH"), listSeparator) {
		b.addPrograms(folder)
	}
	for _, variable := range installRoots {
		if root := b.in.Getenv(variable); root != "" {
			b.addPrograms(root + "/bin")
		}
	}
	b.addNamedBySettings()
}

// folderOf returns a tool's folder relative to the home, or "" if it is elsewhere.
func (b *builder) folderOf(tool toolchain) string {
	if tool.variable != "" {
		if first, _, _ := strings.Cut(b.in.Getenv(tool.variable), listSeparator); first != "" {
			return b.inHome(first)
		}
	}
	for _, xdg := range xdgFolders {
		if rest, ok := relpath.Within(xdg.folder, tool.folder); ok && filepath.IsAbs(b.in.Getenv(xdg.variable)) {
			return b.inHome(filepath.Join(b.in.Getenv(xdg.variable), rest))
		}
	}
	return tool.folder
}

// inHome returns a path relative to the home, by either of the home's names, or "".
func (b *builder) inHome(path string) string { return relativeToHome(path, b.home, b.in.Home) }

func relativeToHome(path string, homes ...string) string {
	path = filepath.Clean(path)
	for _, home := range homes {
		home = filepath.Clean(home)
		if below(path, home) {
			return path[len(home)+1:]
		}
	}
	return ""
}

// addTool shows what a name leads to, unless that would show too much or override
// the policy. It reports whether the name is fit to be shown.
func (b *builder) addTool(kind Kind, name string, role Role) bool {
	path, f := b.host.resolve(name)
	if !f.isOrdinary() || b.secrets.hide(path) || b.secrets.protectedBelow(path) || b.inProject(path) || b.isShared(path) {
		return false
	}
	if b.leavesByProjectLink(name, path) {
		return false
	}
	b.alsoNamed(name, path)
	if kind == CopyOnWrite && (!f.isDir() || slices.ContainsFunc(b.secrets, func(s secret) bool { return below(s.path, path) })) {
		kind = ReadOnly // An overlay cannot leave anything out.
	}
	grant, granted := b.grants.at(path)
	outer, _ := b.mounts.at(path)
	shownAlready := outer.Kind == CopyOnWrite || kind == ReadOnly && outer.Kind == ReadOnly
	if !shownAlready && (!granted || grant.Kind != Writable) {
		b.bind(path, Mount{Kind: kind, Role: role})
	}
	return true
}

// isShared reports a folder that holds much besides one tool, which a careless
// variable or link may still name.
func (b *builder) isShared(path string) bool {
	if isMachinery(path) || within(b.home, path) || b.mounts[path].Private {
		return true
	}
	if !below(path, b.home) {
		return false
	}
	name := path[len(b.home)+1:]
	if b.in.Capabilities.OwnPaths && (name == "Library/Caches" || name == "Library/Preferences") {
		return true
	}
	if slices.ContainsFunc(xdgFolders, func(xdg movable) bool { return within(xdg.folder, name) }) {
		return true
	}
	// These hold tokens beside the parts that the table names.
	return slices.ContainsFunc(toolchains, func(tool toolchain) bool {
		return tool.folder == name && tool.installs != "." && tool.caches != "."
	})
}

// addPrograms shows a folder of PATH that is in the home, and what its programs need.
func (b *builder) addPrograms(name string) {
	if !filepath.IsAbs(name) {
		return
	}
	name = filepath.Clean(name)
	path, f := b.host.resolve(name)
	if b.leavesByProjectLink(name, path) {
		b.addInstallOf(path) // Such a link opens no more than that.
		return
	}
	if b.inHome(name) == "" {
		// A version manager's link per terminal. Environment puts the real path on PATH.
		name = path
	}
	if !f.isDir() || b.inHome(name) == "" {
		return
	}
	outer, _ := b.mounts.at(path)
	if !b.addTool(ReadOnly, name, RoleOnPATH) || outer.Role == RoleInstall || b.addInstallOf(path) {
		return
	}
	for _, entry := range b.host.list(path) {
		if entry.Type()&fs.ModeSymlink != 0 {
			b.addLinkedProgram(filepath.Join(path, entry.Name()))
		}
	}
}

// addLinkedProgram shows the program in the home that a link leads to.
func (b *builder) addLinkedProgram(link string) {
	path, f := b.host.resolve(link)
	if !below(path, b.home) || !f.mode.IsRegular() || f.mode&0o111 == 0 || b.secrets.hide(path) {
		return
	}
	if filepath.Dir(path) == filepath.Dir(link) {
		return
	}
	b.alsoNamed(link, path)
	if outer, shown := b.mounts.at(path); (!shown || outer.Role == RoleHome) && !b.addInstallOf(filepath.Dir(path)) {
		b.addTool(ReadOnly, path, RoleOnPATH)
	}
}

// addInstallOf shows the install that a folder of programs is part of, if it knows one.
func (b *builder) addInstallOf(folder string) bool {
	const modules = "/node_modules/"
	if !below(folder, b.home) {
		return false
	}
	if at := strings.Index(folder+"/", modules); at >= len(b.home) {
		return b.addTool(ReadOnly, folder[:at+len(modules)-1], RoleOnPATH)
	}
	root := filepath.Dir(folder)
	if filepath.Base(folder) != "bin" || b.isShared(root) {
		return false
	}
	for _, install := range installs {
		if _, f := b.host.resolveIn(root, install.marker); !f.exists {
			continue
		}
		for name := range strings.FieldsSeq("bin " + install.siblings) {
			// Only what really lies in the install: its links may lead anywhere.
			if path, _ := b.host.resolveIn(root, name); below(path, root) {
				b.addTool(ReadOnly, filepath.Join(root, name), RoleOnPATH)
			}
		}
		return true
	}
	return false
}

func (m Mount) isCache() bool { return m.Kind == CopyOnWrite && m.Role == RoleCache }

// nameOverlays gives each cache its overlay, under a name that stays with the folder.
func (b *builder) nameOverlays() (overlays []Overlay) {
	session, _ := b.host.resolve(b.in.SessionDir)
	for _, target := range b.mounts.targets() {
		m := b.mounts[target]
		if !m.isCache() {
			continue
		}
		m.Source = "cache-" + hexDigest([]byte(target), 8)
		b.mounts[target] = m
		folder := session + "/caches/" + m.Source
		overlays = append(overlays, Overlay{Name: m.Source, Lower: []string{target}, Upper: folder + "/upper", Work: folder + "/work"})
	}
	return overlays
}
