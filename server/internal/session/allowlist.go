package session

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/jsonedit"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/store"
)

// editingAllowlist keeps two answers from losing each other's entry.
var editingAllowlist sync.Mutex

// userAllowlist is the allowlist in the user's own file. It is read at each use, since a
// sandbox's proxy has only the lists that it started with.
type userAllowlist struct {
	sources policy.Sources
	store   *store.Store
}

// LoadLayers reads the configuration, and reports whether the user has accepted the grants of the project's file.
func LoadLayers(sources policy.Sources, trust *store.Store) (layers *policy.Layers, trusted bool, err error) {
	layers, err = policy.Load(sources)
	if err != nil || layers.Grants().Digest == "" {
		return layers, err == nil, err
	}
	accepted, err := trust.Trusted(sources.Project)
	return layers, accepted == layers.Grants().Digest, err
}

func (u userAllowlist) allows(entry hostrule.Rule) bool {
	layers, trusted, err := LoadLayers(u.sources, u.store)
	return err == nil && layers.UserAllows(entry.Host, entry.Port, trusted)
}

// with returns the file's real path, and its text with an entry more.
func (u userAllowlist) with(entry hostrule.Rule) (path string, text []byte, err error) {
	layers, trusted, err := LoadLayers(u.sources, u.store)
	if err != nil {
		return "", nil, err
	}
	path = hostpath.Real(u.sources.UserFile)
	if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return "", nil, errors.New("it is read-only")
	}
	if text, err = jsonedit.Read(path); err != nil {
		return "", nil, err
	}
	text, err = layers.AddAllowed(text, entry, trusted)
	return path, text, err
}

// offer says what add would do, or returns "" if that could not work.
func (u userAllowlist) offer(entry hostrule.Rule) string {
	if _, _, err := u.with(entry); err != nil {
		return ""
	}
	return fmt.Sprintf("add %q to the allowlist in %s, for every project and with its subdomains", entry, u.sources.UserFile)
}

func (u userAllowlist) add(entry hostrule.Rule) error {
	editingAllowlist.Lock()
	defer editingAllowlist.Unlock()
	if u.allows(entry) {
		return nil
	}
	path, text, err := u.with(entry)
	if err == nil {
		err = jsonedit.Write(path, text)
	}
	if err != nil {
		return problem.New("the yes holds, but %s was not changed: %w", u.sources.UserFile, err).Hint("add %q to network.allowlist there yourself", entry)
	}
	return nil
}
