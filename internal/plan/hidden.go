package plan

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// credentialPaths, in any home, are never shown.
var credentialPaths = []string{".ssh", ".aws", ".gnupg", ".config/gcloud", ".kube", ".docker", ".env", ".netrc", ".npmrc"}

// CredentialPaths lists them, with those of macOS, relative to a home.
func CredentialPaths() []string { return slices.Concat(credentialPaths, macCredentialPaths) }

// secret is a real path that no command may see, whether or not it exists.
type secret struct {
	path string
	// name is the path that the rule names, which may lead to this one by a link.
	name string
	// deniedBy is the flag or file of a denial, and "" for a protected path.
	deniedBy string
	// folded is foldPath of path, where the filesystem takes other spellings for it.
	folded string
}

func (s secret) protected() bool { return s.deniedBy == "" }

// rule says why the path is hidden, in words that follow "it is".
func (s secret) rule() string {
	if s.protected() {
		return "protected as part of " + termsafe.Name(s.name)
	}
	return "denied by " + termsafe.Name(s.deniedBy)
}

// ruleFor is rule in a sentence about a path, which is no part of itself.
func (s secret) ruleFor(name string) string {
	if s.protected() && name == s.name {
		return "protected"
	}
	return s.rule()
}

// secrets has the protected paths first, so that theirs is the rule that is named.
type secrets []secret

// covering returns the rule that hides a real path.
func (all secrets) covering(path string) (secret, bool) {
	var folded string
	if len(all) > 0 && all[0].folded != "" {
		folded = foldPath(path)
	}
	for _, s := range all {
		if within(path, s.path) || folded != "" && within(folded, s.folded) {
			return s, true
		}
	}
	return secret{}, false
}

func (all secrets) hide(path string) bool {
	_, ok := all.covering(path)
	return ok
}

func (all secrets) protectedBelow(folder string) bool {
	return slices.ContainsFunc(all, func(s secret) bool { return s.protected() && below(s.path, folder) })
}

func findSecrets(h *host, in Input) secrets {
	key := in.StateDir + "\x00" + in.Home + "\x00" + strings.Join(in.OtherHomes, "\x00")
	all := slices.Clone(remember(h.protected, key, func(string) secrets { return findProtected(h, in) }))
	for _, denial := range in.Policy.Deny {
		for _, path := range h.placesOf(denial.Path) {
			if !all.hide(path) {
				all = append(all, secret{path: path, name: denial.Path, deniedBy: denial.From})
			}
		}
	}
	// Only now: a volume may tell letter case apart, and then each spelling needs its rule.
	for i := 0; in.Capabilities.OwnPaths && i < len(all); i++ {
		all[i].folded = foldPath(all[i].path)
	}
	return all
}

func findProtected(h *host, in Input) secrets {
	var homes []string
	for _, home := range append([]string{in.Home}, in.OtherHomes...) {
		if !filepath.IsAbs(home) {
			continue
		}
		home, _ = h.resolve(home)
		if !slices.Contains(homes, home) {
			homes = append(homes, home)
		}
	}
	all := make(secrets, 0, 16*len(homes))
	names := credentialPaths
	if in.Capabilities.OwnPaths {
		names = slices.Concat(names, macCredentialPaths)
		for _, path := range macSystemCredentials {
			all = append(all, secret{path: path, name: path})
		}
	}
	for _, home := range homes {
		for _, name := range names {
			all = all.protect(h, filepath.Join(home, name), homes)
		}
		all = all.protect(h, filepath.Join(home, ".parcai"), homes)
	}
	if in.StateDir != "" {
		all = all.protect(h, in.StateDir, homes)
	}
	return all
}

// protect adds a path, where it leads, and where the links directly in it lead.
func (all secrets) protect(h *host, name string, homes []string) secrets {
	add := func(path string) bool {
		// A link to /dev/null, or back up to the home, points at no credential.
		if path == os.DevNull || all.hide(path) || slices.ContainsFunc(homes, func(home string) bool { return within(home, path) }) {
			return false
		}
		all = append(all, secret{path: path, name: name})
		return true
	}
	for _, path := range h.placesOf(name) {
		if !add(path) || !h.lstat(path).isDir() {
			continue
		}
		for _, entry := range h.list(path) {
			if entry.Type()&fs.ModeSymlink != 0 {
				target, _ := h.resolveIn(path, entry.Name())
				add(target)
			}
		}
	}
	return all
}

// placesOf returns where a path lies and, if it is a link, where that leads.
func (h *host) placesOf(path string) []string {
	folder, f := h.resolve(filepath.Dir(path))
	name := filepath.Base(path)
	place := filepath.Join(folder, name)
	if f.isDir() && h.lstat(place).respelled {
		folder, name = filepath.Split(h.lstat(place).link)
		folder = cmp.Or(folder, filepath.Dir(place))
		place = filepath.Join(folder, name)
	}
	if !f.isDir() || !h.lstat(place).isLink() {
		return []string{place}
	}
	target, _ := h.resolveIn(folder, name)
	return []string{place, target}
}

// Protected returns the real paths that no flag shows, sorted. They need not exist.
func Protected(in Input) []string {
	in.Policy.Deny = nil
	return findSecrets(in.host(), in).outermost()
}

// outermost returns the paths that lie in no other, sorted.
func (all secrets) outermost() []string {
	paths := make([]string, len(all))
	for i, s := range all {
		paths[i] = s.path
	}
	return slices.Sorted(slices.Values(relpath.Outermost(paths)))
}
