// Package session runs the life of each session: its clone, its warm sandboxes and
// the commands in them. It knows no gRPC.
package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"go.uber.org/zap"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/proxy"
	"github.com/parcai/parcai/server/internal/events"
	"github.com/parcai/parcai/server/internal/inbox"
	"github.com/parcai/parcai/store"
)

// DefaultName is the name of the session that a project has unless another is asked for.
const DefaultName = "default"

const removedSuffix = ".removed~"

// ErrStopping says that the daemon takes no more work.
var ErrStopping = problem.New("parcaid is stopping").Hint("try again; the next command starts a new daemon")

// errRemoved says that a session was removed while a request waited for it.
var errRemoved = problem.New("the session was removed meanwhile").Hint("try again")

// Manager holds every session of one daemon.
type Manager struct {
	// Inbox has the prompts of every session.
	Inbox  inbox.Inbox
	Events events.Bus

	dir   string
	store *store.Store
	log   *zap.Logger
	// idleTime is how long an empty sandbox stays warm.
	idleTime time.Duration
	prober   executor.Prober
	stopping atomic.Bool

	mu       sync.Mutex
	sessions map[string]*Session
	ca       *proxy.CA
	// tidied is when tidyTimer was last set.
	tidied    time.Time
	tidyTimer *time.Timer
}

// NewManager loads the sessions kept in dir, a real path, and ends whatever a
// crash interrupted in them.
func NewManager(dir string, records *store.Store, log *zap.Logger, idleTime time.Duration) (*Manager, error) {
	m := &Manager{dir: dir, store: records, log: log, idleTime: idleTime, sessions: map[string]*Session{}}
	all, err := records.Sessions()
	if err != nil {
		return nil, err
	}
	for _, record := range all {
		s := m.add(record, stored)
		// Now, since a half-done apply must not wait for its session's next use.
		var err error
		if clone.WasInterrupted(s.Dir) {
			s.notices.fresh, err = s.recover()
		}
		if err := errors.Join(err, s.notices.load()); err != nil {
			s.pool.log.Error("cannot recover", zap.Error(err))
		}
	}
	leftovers, _ := os.ReadDir(dir)
	for _, entry := range leftovers {
		if strings.HasSuffix(entry.Name(), removedSuffix) {
			_ = nofollow.RemoveTree(filepath.Join(dir, entry.Name()))
		}
	}
	m.tidySoon()
	return m, nil
}

func (m *Manager) add(record store.Session, life life) *Session {
	s := &Session{
		Dir: filepath.Join(m.dir, record.ID), Project: string(record.Project), Name: record.Name,
		manager: m, record: record, life: life, wanted: time.Now(),
		lock: lock{held: make(chan struct{}, 1), loan: make(chan struct{}, 1)},
	}
	s.Trail = Trail{project: s.Project, session: s.Name, store: m.store, inbox: &m.Inbox, masking: &s.masking}
	s.notices = notices{file: filepath.Join(s.Dir, "notices"), publish: func(event events.Event) { m.Events.Publish(s.Project, s.Name, event) }}
	s.pool = pool{
		dir: s.Dir, log: m.log.With(zap.String("session", record.ID)), notices: &s.notices, runs: map[*Run]bool{}, cacheTimes: map[string]time.Time{},
		network: network{trail: &s.Trail, publish: s.notices.publish, loadCA: m.loadCA},
	}
	s.masking.dir = filepath.Join(s.Dir, "masking")
	s.staging = staging{pool: &s.pool, store: s.storeForReview}
	if record.ForReview {
		s.staging.owner = forReview
	}
	s.updateInfo()
	m.sessions[record.ID] = s
	return s
}

// CheckName refuses a name that a session cannot have.
func CheckName(name string) error {
	const maxRunes = 48
	unfit := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !strings.ContainsRune("_.-", r)
	}
	if name == "" || name[0] == '.' || name[0] == '-' || utf8.RuneCountInString(name) > maxRunes || strings.ContainsFunc(name, unfit) {
		return problem.New("%q cannot name a session", name).Hint("use up to 48 letters, digits, dots, dashes and underscores")
	}
	return nil
}

func idOf(project, name string) string {
	id := fmt.Sprintf("%.8x", sha256.Sum256([]byte(project)))
	if name != DefaultName {
		id += "-" + name
	}
	return id
}

// Dir is the folder that a project's session has or would have.
func (m *Manager) Dir(project, name string) string { return filepath.Join(m.dir, idOf(project, name)) }

// Ensure returns a project's session. Nothing is stored before its first use.
func (m *Manager) Ensure(project, name string) *Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	id := idOf(project, name)
	if s := m.sessions[id]; s != nil {
		s.wanted = time.Now()
		return s
	}
	// Files without a record may hold staged changes that nobody has looked at, and masking stays on.
	now, dir := time.Now(), m.Dir(project, name)
	return m.add(store.Session{
		ID: id, Project: []byte(project), Name: name, Created: now, Used: now, ForReview: clone.Exists(dir), Secrets: clone.IsMasked(dir),
	}, named)
}

// Find returns a project's session, or nil if it has never been used.
func (m *Manager) Find(project, name string) *Session {
	// The files count, even where their record is lost.
	if s := m.ByID(idOf(project, name)); s != nil || !clone.Exists(m.Dir(project, name)) {
		return s
	}
	return m.Ensure(project, name)
}

// ByID returns a session, or nil.
func (m *Manager) ByID(id string) *Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sessions[id]
}

func (m *Manager) all() []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.sessions))
}

// List describes the sessions, the most recently used first.
func (m *Manager) List() []Info {
	var infos []Info
	for _, s := range m.all() {
		if info := s.Info(); info.stored {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b Info) int { return b.Used.Compare(a.Used) })
	return infos
}

// OthersWithWork names a project's other sessions that have staged changes, as far as that is known without opening them.
func (m *Manager) OthersWithWork(project, name string) (names []string) {
	for _, s := range m.all() {
		if s.Project == project && s.Name != name && s.Info().HoldsWork {
			names = append(names, s.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Stop ends every session's processes, and refuses all further work.
func (m *Manager) Stop() {
	m.stopping.Store(true)
	m.mu.Lock()
	m.tidyTimer.Stop()
	m.mu.Unlock()
	m.Inbox.Close()
	var stopped sync.WaitGroup
	for _, s := range m.all() {
		stopped.Go(func() {
			s.inBackground("stop", func() error {
				s.shutDown("parcaid was stopped")
				return nil
			})
		})
	}
	stopped.Wait()
}

// Remove deletes a session and its files. Without force it must have nothing
// staged and nothing running.
func (m *Manager) Remove(ctx context.Context, s *Session, force bool) error {
	_, err := s.do(ctx, nil, func() error {
		if !force {
			if err := s.requireUnused(); err != nil {
				return err
			}
		}
		return m.delete(s)
	})
	return err
}

// delete needs the session's lock.
func (m *Manager) delete(s *Session) error {
	s.shutDown("the session was removed")
	// Renamed first, so that half of a session is never opened.
	doomed := s.Dir + removedSuffix
	if err := errors.Join(nofollow.RemoveTree(doomed), os.Rename(s.Dir, doomed)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := errors.Join(nofollow.RemoveTree(doomed), m.store.DeleteSession(s.record.ID)); err != nil {
		return err
	}
	s.life = removed
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sessions, s.record.ID)
	s.notices.publish(events.Event{StagedMoved: true})
	return nil
}

func (s *Session) requireUnused() error {
	const hint = "`parcaictl session rm --force` deletes it all the same"
	if len(s.pool.runs) > 0 {
		return problem.New("commands are running in the session").Hint(hint)
	}
	if !clone.Exists(s.Dir) {
		return nil
	}
	if s.Info().ProjectGone() {
		return problem.New("%s was moved or deleted, and its session may have staged changes", s.Project).
			Hint("move the project back, or make an empty folder there, to reach them; " + hint)
	}
	err := s.openClone(clone.Shape{})
	staged, outside := false, ""
	if err == nil {
		staged, err = s.clone.HasChanges()
	}
	if err == nil {
		outside, err = s.clone.StagedOutside()
	}
	switch {
	case err != nil:
		return problem.New("cannot tell whether the session has staged changes: %w", err).Hint(hint)
	case len(s.clone.Stranded()) > 0:
		return problem.New("%s holds files that could not be put back", s.clone.Stranded()[0]).Hint(hint)
	case outside != "":
		return problem.New("the session has staged changes outside the project: %s", termsafe.Line(outside)).
			Hint("see `parcaictl status`, then `apply --include-held` or `discard`; --force deletes them for good")
	case staged:
		return problem.New("the session has staged changes").Hint("apply or discard them, or add --force to delete them for good")
	}
	return nil
}
