package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/agent/hook"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/statefile"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// The limits of what is brought in.
const (
	maxFile    = 1 << 20
	maxBytes   = 64 << 20
	maxEntries = 5000
)

// gatherer reads the user's instructions and settings.
type gatherer struct {
	*entry
	// guarded also shuns every agent's login.
	guarded        host
	entries, bytes int
	// top is the user's path that one pattern matched.
	top string
}

func (e *entry) gather() {
	g := gatherer{entry: e, guarded: e.host}
	g.guarded.protected = slices.Clone(e.host.protected)
	for _, p := range presets {
		for _, login := range p.logins {
			for _, folder := range []string{e.source, e.host.home, filepath.Join(e.host.home, cmp.Or(login.folder, p.folder))} {
				g.guarded.protected = append(g.guarded.protected, hostpath.Real(filepath.Join(folder, login.file)))
			}
		}
	}
	for _, login := range e.logins {
		g.guarded.protected = append(g.guarded.protected, hostpath.Real(e.sourceOf(login)))
	}
	// Copilot's holds a token for GitHub.
	g.guarded.protected = append(g.guarded.protected, hostpath.Real(filepath.Join(e.host.home, ".copilot", "config.json")))
	source := filepath.Join(hostpath.Real(filepath.Dir(e.source)), filepath.Base(e.source))
	g.guarded.own = []string{source, filepath.Join(e.host.home, ".agents")}
	for _, pattern := range e.brought {
		if shared, ok := strings.CutPrefix(pattern, "../"); ok {
			g.top = filepath.Join(e.place.RealHome, shared)
			g.add(filepath.Join(e.host.home, shared), shared, []string{hostpath.Real(filepath.Join(e.host.home, path.Dir(shared)))})
			continue
		}
		names, _ := fs.Glob(os.DirFS(e.source), pattern) // the patterns are well formed
		for _, name := range names {
			g.top = filepath.Join(e.source, name)
			if slices.Contains(e.place.Granted, filepath.Join(e.place.HomeInside, e.folder, name)) {
				continue // The grant shows it in that very place.
			}
			g.add(filepath.Join(source, name), path.Join(e.folder, name), []string{hostpath.Real(source)})
		}
	}
	// From inside, what `parcaictl hook install` put there reaches no daemon, and would block every command.
	name := path.Join(e.folder, e.hookFile)
	if f, ok := e.files[name]; ok {
		e.files[name] = file{content: hook.Strip(e.contract, f.content)}
	}
}

// add reads a file or a tree. above is the real folders on the way to it.
func (g *gatherer) add(source, name string, above []string) {
	err := g.read(source, name, above)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return
	}
	o := omission{path: source, why: err.Error()}
	if !g.moved && (g.isFull() || errors.Is(err, errTooLarge)) {
		o.grant = g.top
	}
	g.omissions = append(g.omissions, o)
}

func (g *gatherer) read(source, name string, above []string) error {
	from := g.guarded
	if i := slices.IndexFunc(above, func(folder string) bool { return !from.owns(folder) }); i >= 0 {
		from.tree = above[i]
	}
	resolved, err := from.resolve(source)
	if err != nil {
		return err
	}
	g.entries++
	if g.isFull() {
		return fmt.Errorf("it and what follows are past %d files or %d MiB", maxEntries, maxBytes>>20)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		f, err := from.read(resolved, maxFile)
		if err == nil {
			f.content, err = g.masked(source, f.content)
		}
		if err == nil {
			g.files[name] = f
			g.bytes += len(f.content)
		}
		return err
	}
	if slices.Contains(above, resolved) || within(g.host.home, resolved) || within(hostpath.Real(g.source), resolved) {
		return errors.New("it leads to a folder that holds it, or the home")
	}
	children, err := os.ReadDir(resolved)
	for _, child := range children {
		if child.Name() != ".git" && !g.isFull() {
			g.add(filepath.Join(source, child.Name()), path.Join(name, child.Name()), append(above, resolved))
		}
	}
	return err
}

func (g *gatherer) isFull() bool { return g.entries > maxEntries || g.bytes > maxBytes }

// broughtList names what the last start brought in. It is there once the agent has run in the session.
func (p Preset) broughtList(home privateHome) string {
	return filepath.Join(filepath.Dir(string(home)), "brought-"+p.Name)
}

func (p Preset) broughtLast(home privateHome) (names []string) {
	_ = statefile.Read(p.broughtList(home), &names) // without it, nothing is removed
	return names
}

// writeFiles writes the files, and removes those that an earlier start brought and this one does not.
func (e *entry) writeFiles() error {
	for _, name := range e.broughtLast(e.home) {
		if _, still := e.files[name]; !still {
			if err := e.home.remove(name); err != nil {
				return err
			}
		}
	}
	names := slices.Sorted(maps.Keys(e.files))
	if err := statefile.Write(e.broughtList(e.home), names); err != nil {
		return err
	}
	for _, name := range names {
		if err := e.home.write(name, e.files[name]); err != nil {
			return err
		}
	}
	if err := e.home.makeFolder(e.folder); err != nil {
		return err
	}
	return e.writeProfile()
}

// ownProfile is the user's settings in the profile, with those for this project alone.
func (e *entry) ownProfile() object {
	if e.profile.file == "" {
		return nil
	}
	theirs, _ := e.host.read(e.sourceOf(e.profile), maxProfile)
	whole, _ := decode(theirs.content)
	picked := pick(whole, e.profile.plain, func(any) bool { return true })
	projects, _ := whole["projects"].(object)
	for _, folder := range []string{e.place.Project, e.place.Dir} {
		own, _ := projects[folder].(object)
		if fields := pick(own, e.ofProject, isAnswer); len(fields) > 0 {
			objectIn(picked, "projects")[folder] = fields
		}
	}
	return picked
}

// isAnswer is false for what the agent writes before it has asked, which must not replace an answer given in the session.
func isAnswer(value any) bool {
	return !slices.Contains([]string{"false", "[]", "{}"}, string(encode(value)))
}

// writeProfile lays the user's settings over what the agent has noted in this session.
func (e *entry) writeProfile() error {
	if e.profile.file == "" {
		return nil
	}
	source, name := e.sourceOf(e.profile), path.Join(e.folder, e.profile.file)
	content, err := e.masked(source, encode(e.ownProfile()))
	if err != nil {
		e.notice(termsafe.Name(source)+" is not brought in: "+err.Error(), "")
	}
	ours, _ := e.home.read(name)
	merged, err := decode(ours.content)
	if err != nil {
		merged = object{}
	}
	if e.place.Mask != nil {
		dropServers(merged) // A run before masking may have brought real keys.
	}
	fields, _ := decode(content)
	ofProject, _ := get(fields, "projects").(object)
	delete(fields, "projects")
	maps.Copy(merged, fields)
	for project, theirs := range ofProject {
		maps.Copy(objectIn(objectIn(merged, "projects"), project), theirs.(object))
	}
	return e.home.write(name, file{content: encode(merged)})
}
