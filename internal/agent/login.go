package agent

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/sys/statefile"
)

const (
	maxLogin = 64 << 10
	// maxProfile bounds a file in which a login lies among history.
	maxProfile = 32 << 20
)

// stored is a login as every session shares it.
type stored struct {
	Login   []byte
	Changed time.Time
	// Seed is the digest of the user's own login when it was last looked at.
	Seed []byte
}

// loan is one login, lent to one session.
type loan struct {
	part
	host host
	home privateHome
	// source is the user's own file, name the session's, and store the shared one.
	source, name, store string
	mask                func(name string, content []byte) ([]byte, error)

	sourceChanged time.Time
	// lent is the login that the session was last given, and shown is that or its fake.
	lent, shown []byte
	// had holds each login that the session has had, so that an undo cannot pass one off as new.
	had map[[sha256.Size]byte]bool
}

func storeOf(logins, agent, source string) string {
	// Each config folder is an account of its own.
	return filepath.Join(logins, fmt.Sprintf("%s-%.8x", agent, sha256.Sum256([]byte(source))))
}

// loginIn returns the known fields, which are all data, or nil if they make no login.
func (p part) loginIn(content []byte) []byte {
	whole, _ := decode(content)
	picked := pick(whole, p.plain+" "+p.secret, isData)
	if login := encode(picked); len(picked) > 0 && len(login) <= maxLogin {
		return login
	}
	return nil
}

// isData is for flat values. pi runs a key that begins with "!", which would then run in every project.
func isData(value any) bool {
	if text, ok := value.(string); ok {
		return !strings.HasPrefix(text, "!")
	}
	if list, ok := value.([]any); ok {
		return !slices.ContainsFunc(list, func(item any) bool { _, text := item.(string); return !text })
	}
	_, nested := value.(object)
	return !nested
}

// secretsIn returns a login's tokens.
func (p part) secretsIn(login []byte) (tokens []string) {
	o, _ := decode(login)
	for _, field := range fieldsIn(o, p.secret) {
		if token, _ := get(o, field).(string); token != "" {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// sync stores the newest of the user's, the stored and the session's login, and returns it.
func (l *loan) sync() ([]byte, error) {
	var kept stored
	if err := statefile.Read(l.store, &kept); errors.Is(err, statefile.ErrNewer) {
		return nil, err
	} else if err != nil {
		kept, l.sourceChanged = stored{}, time.Time{}
	}
	was := kept
	offer := func(login []byte, changed time.Time) {
		if now := time.Now(); changed.After(now) {
			changed = now
		}
		// What is left of a login without its tokens is a logout, or an accident.
		emptied := len(l.secretsIn(login)) == 0 && len(l.secretsIn(kept.Login)) > 0
		if !emptied && !changed.Before(kept.Changed) {
			kept.Login, kept.Changed = login, changed
		}
	}
	if info, err := os.Stat(l.source); err == nil && !info.ModTime().Equal(l.sourceChanged) {
		f, _ := l.host.read(l.source, maxProfile)
		login := l.loginIn(f.content)
		if digest := sha256.Sum256(login); login != nil && !bytes.Equal(digest[:], kept.Seed) {
			kept.Seed = digest[:]
			offer(login, f.changed)
		}
		l.sourceChanged = f.changed
	}
	// Before the first loan, the session's file is any command's. With masking, it is a fake.
	if l.had != nil && l.mask == nil {
		f, _ := l.home.read(l.name)
		if login := l.loginIn(f.content); login != nil && !l.had[sha256.Sum256(login)] {
			offer(login, f.changed)
		}
	}
	if bytes.Equal(was.Login, kept.Login) && bytes.Equal(was.Seed, kept.Seed) {
		return kept.Login, nil
	}
	if err := os.MkdirAll(filepath.Dir(l.store), 0o700); err != nil {
		return nil, err
	}
	return kept.Login, statefile.WriteDurably(l.store, kept)
}

// lend gives the session the newest login, unless it has it.
func (l *loan) lend() error {
	login, err := l.sync()
	if err != nil {
		return err
	}
	first := l.had == nil
	if first {
		l.had = map[[sha256.Size]byte]bool{}
	}
	renewed := first || !bytes.Equal(l.lent, login)
	l.lent, l.had[sha256.Sum256(login)] = login, true
	var maskErr error
	if renewed {
		l.shown, maskErr = l.masked(login)
	}
	f, err := l.home.read(l.name)
	switch present := l.loginIn(f.content); {
	case first:
	case bytes.Equal(present, l.shown), !renewed && present == nil && !errors.Is(err, fs.ErrNotExist):
		return maskErr // It has the login, has logged out, or is halfway through a write.
	}
	return errors.Join(maskErr, l.put(l.shown))
}

var errUnmasked = errors.New("masking does not cover it")

func (l *loan) masked(login []byte) ([]byte, error) {
	if l.mask == nil || login == nil {
		return login, nil
	}
	// The name differs from that of the settings in the same file.
	fake, err := l.mask(strings.TrimSuffix(l.source, ".json")+".login.json", login)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnmasked, err)
	}
	if fakes := l.secretsIn(fake); slices.ContainsFunc(l.secretsIn(login), func(token string) bool { return slices.Contains(fakes, token) }) {
		return nil, errUnmasked
	}
	return fake, nil
}

// put replaces the login in the session's file, and keeps the rest. nil takes it out.
func (l *loan) put(login []byte) error {
	f, _ := l.home.read(l.name)
	whole, err := decode(f.content)
	// In a file that is only for logins, an unknown field may be a token too.
	if err != nil || !l.inHome && (login == nil || l.mask != nil) {
		whole = object{}
	}
	for _, field := range fieldsIn(whole, l.plain+" "+l.secret) {
		name, _, _ := strings.Cut(field, ".")
		delete(whole, name)
	}
	fields, _ := decode(login)
	maps.Copy(whole, fields)
	if len(whole) == 0 {
		return l.home.remove(l.name)
	}
	return l.home.write(l.name, file{content: encode(whole)})
}
