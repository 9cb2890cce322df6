package agent

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// omission is something of the user's that the agent will lack. grant is a path that would show it, or "".
type omission struct{ path, why, grant string }

const maxNamed = 5

// tellOmissions gives one notice for all of them.
func (e *entry) tellOmissions() {
	if len(e.omissions) == 0 {
		return
	}
	var named, flags []string
	for _, o := range e.omissions {
		named = append(named, termsafe.Name(o.path)+" is not brought in: "+o.why)
		if flag := "--allow " + shellword.QuoteIfNeeded(o.grant); o.grant != "" && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	if len(named) > maxNamed {
		named = append(named[:maxNamed], fmt.Sprintf("%d more are left out", len(named)-maxNamed))
	}
	var hint string
	if len(flags) > 0 {
		hint = "put `" + termsafe.Line(strings.Join(flags, " ")) + "` before the agent's name to show that read-only, with any keys in it"
	}
	e.notice(strings.Join(named, "; "), hint)
}

func (e *entry) isGranted(path string) bool {
	return slices.ContainsFunc(e.place.Granted, func(grant string) bool { return relpath.Holds(grant, path) })
}

var (
	// launch matches the command or the arguments of a server or a hook, in JSON and TOML alike.
	launch     = lazy.Regexp(`\b(?:command|args|bash)"?\s*[:=]\s*("(?:[^"\\]|\\.)*"|'[^']*'|\[[^\]]*\])`)
	quotedText = lazy.Regexp(`"((?:[^"\\]|\\.)*)"|'([^']*)'`)
)

// launchedPaths returns the words of those that may be paths of the host.
func launchedPaths(settings []byte, home string) (paths []string) {
	expand := strings.NewReplacer(`\"`, "", "'", "", "${HOME}/", home+"/", "$HOME/", home+"/", "~/", home+"/")
	for _, found := range launch().FindAllSubmatch(settings, -1) {
		for _, quoted := range quotedText().FindAllSubmatch(found[1], -1) {
			text := expand.Replace(string(quoted[1]) + string(quoted[2]))
			for _, word := range append(strings.Fields(text), text) {
				if filepath.IsAbs(word) {
					paths = append(paths, filepath.Clean(word))
				}
			}
		}
	}
	return paths
}

// findHiddenScripts notes what servers and hooks start that the sandbox does not show. It is not
// shown unasked, since an argument may as well be a key, and a project may have named it.
func (e *entry) findHiddenScripts() {
	if e.place.Files == nil {
		return
	}
	texts := [][]byte{encode(e.ownProfile())}
	for _, name := range slices.Sorted(maps.Keys(e.files)) {
		if filepath.Dir(name) == e.folder && isSettings(name) {
			texts = append(texts, e.files[name].content)
		}
	}
	for name := range strings.FieldsSeq(e.inProject) {
		content, _ := readInside(e.place.Files, filepath.Join(e.place.Project, name))
		texts = append(texts, content)
	}
	var paths []string
	for _, text := range texts {
		paths = append(paths, launchedPaths(text, e.place.RealHome)...)
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if grant := e.grantFor(path); grant != "" {
			e.omissions = append(e.omissions, omission{path, "a server or a hook names it, but it lies outside the agent's folder", grant})
		}
	}
}

// grantFor returns the folder that would show a path, or the path where that holds too much. It is "" if none is due.
func (e *entry) grantFor(path string) string {
	inHome, _ := relpath.Within(e.place.RealHome, path)
	_, brought := e.files[inHome]
	_, shown := e.place.Files.Type(path)
	resolved, err := e.host.resolve(path)
	if brought || shown || err != nil || e.isGranted(path) || within(e.host.home, resolved) || within(resolved, e.place.Project) {
		return ""
	}
	folder := filepath.Dir(path)
	info, err := os.Stat(resolved)
	if scan := (installScan{host: e.host}); err == nil && (info.IsDir() || within(e.host.home, folder) || within(e.source, folder) || scan.isCommons(folder)) {
		return path
	}
	return folder
}
