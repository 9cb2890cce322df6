package recipes

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/parcai/parcai/internal/risk/script"
)

// workspaces are patterns for the folders of a repository's packages.
type workspaces []string

func (w *workspaces) UnmarshalJSON(data []byte) error {
	var yarn struct{ Packages []string }
	if json.Unmarshal(data, &yarn.Packages) != nil {
		_ = json.Unmarshal(data, &yarn) // Any other form names none.
	}
	*w = yarn.Packages
	return nil
}

// Workspaces returns the packages of the repository around a folder that one of the filters picks, or all without any.
func Workspaces(files script.Files, dir string, filters []string) (picked []Package) {
	root, patterns := workspaceRoot(files, dir)
	seen := map[string]bool{}
	for _, pattern := range patterns {
		for _, folder := range folders(files, root, strings.Split(path.Clean(pattern), "/")) {
			if seen[folder] {
				continue
			}
			seen[folder] = true
			file, text, found := first(files, folder, "package.json")
			p := parsePackage(file, text)
			if found && (len(filters) == 0 || slices.ContainsFunc(filters, func(filter string) bool { return p.pickedBy(filter, root) })) {
				picked = append(picked, p)
			}
		}
	}
	return picked
}

func workspaceRoot(files script.Files, dir string) (root string, patterns []string) {
	for root = dir; root != "/"; root = path.Dir(root) {
		var pnpm struct{ Packages []string }
		if _, text, found := first(files, root, "pnpm-workspace.yaml"); found && yaml.Unmarshal([]byte(text), &pnpm) == nil {
			return root, pnpm.Packages
		}
		file, text, _ := first(files, root, "package.json")
		patterns = parsePackage(file, text).Workspaces
		if len(patterns) > 0 {
			return root, patterns
		}
	}
	return root, nil
}

// folders returns what the parts of a pattern match below a folder.
func folders(files script.Files, dir string, parts []string) (found []string) {
	switch {
	case len(parts) == 0:
		return []string{dir}
	case !strings.Contains(parts[0], "*"):
		return folders(files, path.Join(dir, parts[0]), parts[1:])
	}
	for _, name := range files.List(dir) {
		if matched, _ := path.Match(parts[0], name); !matched || name == "node_modules" || name[0] == '.' || path.Ext(name) != "" && parts[0] == "**" {
			continue
		}
		found = append(found, folders(files, path.Join(dir, name), parts[1:])...)
		if parts[0] == "**" && !isPackage(files, path.Join(dir, name)) {
			found = append(found, folders(files, path.Join(dir, name), parts)...)
		}
	}
	return found
}

func isPackage(files script.Files, dir string) bool {
	_, _, found := first(files, dir, "package.json")
	return found
}

// pickedBy matches a name, with or without its scope, or a folder. A filter that excludes,
// or that goes by what has changed, may pick any package.
func (p Package) pickedBy(filter, root string) bool {
	if strings.ContainsAny(filter, "![") {
		return true
	}
	filter = strings.Trim(strings.ReplaceAll(filter, "...", ""), "^{}")
	byName, _ := path.Match(filter, p.Name)
	unscoped, _ := path.Match(filter, path.Base(p.Name))
	byFolder, _ := path.Match(path.Join(root, filter), p.Dir())
	return byName || unscoped || byFolder || strings.HasPrefix(p.Dir(), path.Join(root, filter)+"/")
}
