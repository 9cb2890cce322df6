package agent

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/statefile"
)

// receipt is what a later daemon needs to collect an unmasked loan.
type receipt struct {
	Store []byte
	Had   [][sha256.Size]byte
}

// receiptsFile is there from an agent's start until its logins are taken out.
func (p Preset) receiptsFile(home privateHome) string {
	return filepath.Join(filepath.Dir(string(home)), "lent-"+p.Name)
}

func (p Preset) noteLoans(home privateHome, loans []*loan) error {
	receipts := map[string]receipt{}
	for _, l := range loans {
		if l.mask == nil {
			receipts[l.file] = receipt{[]byte(l.store), slices.Collect(maps.Keys(l.had))}
		}
	}
	return statefile.Write(p.receiptsFile(home), receipts)
}

// reclaim ends a run that a crash cut short, or whose login could not be stored.
func (p Preset) reclaim(home privateHome) error {
	var receipts map[string]receipt
	// One that cannot be read does not say that the login is real, so none is stored.
	if errors.Is(statefile.Read(p.receiptsFile(home), &receipts), fs.ErrNotExist) {
		return nil
	}
	var t sharedState
	for _, login := range p.logins {
		if r, lent := receipts[login.file]; lent {
			l := &loan{part: login, home: home, name: p.nameOf(login), store: string(r.Store), had: map[[sha256.Size]byte]bool{}}
			for _, digest := range r.Had {
				l.had[digest] = true
			}
			t.loans = append(t.loans, l)
		}
	}
	if err := t.collect(); err != nil {
		return unstored(p, errors.Join(err, p.clear(home, false)))
	}
	return p.clear(home, true)
}

func unstored(p Preset, err error) error {
	return problem.New("the login of %s is still in the session, since it cannot be stored: %w", p.Name, err).
		Hint("correct that, or use another --session")
}

// clear takes out all that may hold a key, since a later command may be one that
// must see only fakes. A login that is not stored stays: it may be the only copy.
func (p Preset) clear(home privateHome, stored bool) (err error) {
	err = p.keepChoices(home)
	for _, name := range slices.Concat(p.broughtLast(home), p.settingsIn(home)) {
		err = errors.Join(err, home.remove(name))
	}
	for trace := range strings.FieldsSeq(p.traces) {
		err = errors.Join(err, home.remove(path.Join(p.folder, trace)))
	}
	if p.profile.file != "" {
		name := path.Join(p.folder, p.profile.file)
		f, _ := home.read(name)
		if profile, _ := decode(f.content); dropServers(profile) {
			err = errors.Join(err, home.write(name, file{content: encode(profile)}))
		}
	}
	if !stored {
		return err
	}
	for _, login := range p.logins {
		l := loan{part: login, home: home, name: p.nameOf(login)}
		err = errors.Join(err, l.put(nil))
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(p.receiptsFile(home))
}

// settingsIn names the session's settings files, whoever made them.
func (p Preset) settingsIn(home privateHome) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(string(home), p.folder)) // Only names come of it, and removal follows no link.
	for _, entry := range entries {
		for _, pattern := range p.brought {
			if matches, _ := path.Match(pattern, entry.Name()); matches && isSettings(entry.Name()) {
				names = append(names, path.Join(p.folder, entry.Name()))
			}
		}
	}
	return names
}

// dropServers deletes a profile's MCP servers, and reports whether it had any.
func dropServers(profile object) (had bool) {
	projects, _ := profile["projects"].(object)
	for _, scope := range append(slices.Collect(maps.Values(projects)), profile) {
		if o, _ := scope.(object); o["mcpServers"] != nil {
			delete(o, "mcpServers")
			had = true
		}
	}
	return had
}

// eachAgent calls work for each agent that has run in a session. t is nil unless it still runs.
func eachAgent(home string, work func(p Preset, t *sharedState) error) (err error) {
	loginsMu.Lock()
	defer loginsMu.Unlock()
	for _, p := range slices.Concat(presets, ownIn(home)) {
		if _, statErr := os.Stat(p.broughtList(privateHome(home))); statErr == nil {
			err = errors.Join(err, work(p, sharedStates[filepath.Join(home, p.folder)]))
		}
	}
	return err
}

func (p Preset) sweep(home privateHome) error {
	if err := p.reclaim(home); err != nil {
		return err
	}
	return p.clear(home, true)
}

// Reclaim stores the logins that a crash left in a session, and takes the keys out.
func Reclaim(home string) error {
	return eachAgent(home, func(p Preset, t *sharedState) error {
		if t != nil {
			return nil
		}
		return p.reclaim(privateHome(home))
	})
}

// Sweep follows an undo, which may have put back a login from a checkpoint or
// taken one away. A running agent gets the present one, and the others' are removed.
func Sweep(home string) error {
	return eachAgent(home, func(p Preset, t *sharedState) error {
		if t != nil {
			return t.lend()
		}
		return p.sweep(privateHome(home))
	})
}

// Conceal comes before masking begins. It also takes the real keys from an agent that has yet to leave.
func Conceal(home string) error {
	return eachAgent(home, func(p Preset, t *sharedState) error {
		switch {
		case t == nil:
			return p.sweep(privateHome(home))
		case t.masked:
			return nil
		}
		if err := t.collect(); err != nil {
			return unstored(p, err)
		}
		t.loans = nil
		return p.clear(privateHome(home), true)
	})
}
