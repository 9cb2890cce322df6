package recipes

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/parcai/parcai/internal/risk/script"
)

// Package is a manifest with scripts: a package.json, a deno.json or a composer.json.
type Package struct {
	file string
	manifest
}

type manifest struct {
	Name, Version  string
	Scripts, Tasks map[string]task
	Workspaces     workspaces
}

// task is a script as any of the manifests writes it.
type task struct {
	lines, needs []string
}

func (t *task) UnmarshalJSON(data []byte) error {
	var line string
	var full struct {
		Command      string
		Dependencies []string
	}
	switch {
	case json.Unmarshal(data, &line) == nil:
		t.lines = []string{line}
	case json.Unmarshal(data, &full) == nil:
		t.lines, t.needs = []string{full.Command}, full.Dependencies
	default:
		// What is no list either runs nothing, and the other scripts still count.
		_ = json.Unmarshal(data, &t.lines)
	}
	return nil
}

// FindPackage reads the nearest of the named manifests, at or above a folder. Without one it has no scripts.
func FindPackage(files script.Files, dir string, names ...string) Package {
	file, text, _ := nearest(files, dir, names...)
	return parsePackage(file, text)
}

func parsePackage(file, text string) Package {
	p, data := Package{file: file}, []byte(text)
	// Only Deno allows comments. That parser has no limit on nesting.
	if strings.HasPrefix(path.Base(file), "deno.") && strings.Count(text, "[")+strings.Count(text, "{") < 10_000 {
		data, _ = hujson.Standardize(data)
	}
	// A field of another type is passed over, and a file that does not parse has no scripts.
	_ = json.Unmarshal(data, &p.manifest)
	if p.Scripts == nil {
		p.Scripts = p.Tasks
	}
	return p
}

// Dir is the package's folder.
func (p Package) Dir() string { return path.Dir(p.file) }

// Has reports whether there is a script of that name.
func (p Package) Has(name string) bool {
	_, found := p.Scripts[name]
	return found
}

// Matching returns the scripts that a pattern such as "build:*" names.
func (p Package) Matching(pattern string) []string {
	if !strings.Contains(pattern, "*") {
		return []string{pattern}
	}
	start, deep := strings.CutSuffix(pattern, "**")
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Scripts)), func(name string) bool {
		matched, _ := path.Match(strings.ReplaceAll(pattern, ":", "/"), strings.ReplaceAll(name, ":", "/"))
		return !matched && (!deep || !strings.HasPrefix(name, start))
	})
}

// RunWithHooks is Run between a script's pre and post steps.
func (p Package) RunWithHooks(name string, args []script.Word) []script.Inner {
	if !p.Has(name) {
		return nil
	}
	return slices.Concat(p.Run("pre"+name, nil), p.Run(name, args), p.Run("post"+name, nil))
}

// Run returns what one script runs, with args after it.
func (p Package) Run(name string, args []script.Word) []script.Inner {
	return p.run(name, args, map[string]bool{})
}

func (p Package) run(name string, args []script.Word, done map[string]bool) (steps []script.Inner) {
	if done[name] || !p.Has(name) {
		return nil
	}
	done[name] = true
	for _, needed := range p.Scripts[name].needs {
		steps = append(steps, p.run(needed, nil, done)...)
	}
	env := environment(map[string]script.Word{
		"npm_package_name": script.Literal(p.Name), "npm_package_version": script.Literal(p.Version),
		"npm_lifecycle_event": script.Literal(name), "npm_execpath": script.Literal("npm"),
		"INIT_CWD": wordOf(unknown), "PROJECT_CWD": wordOf(unknown),
	})
	for _, line := range p.Scripts[name].lines {
		line = composed(line, p)
		if len(args) > 0 {
			line += ` "$@"`
		}
		inner := step(line, p.Dir(), p.file, "script "+name, env)
		inner.Args = slices.Concat([]script.Word{script.Literal("sh")}, args)
		steps = append(steps, inner)
	}
	return steps
}

// composed spells out Composer's "@php x" and "@other-script".
func composed(line string, p Package) string {
	rest, marked := strings.CutPrefix(line, "@")
	if !marked {
		return line
	}
	if name, _ := cutWord(rest); p.Has(name) {
		return "composer run-script " + rest
	}
	return rest
}
