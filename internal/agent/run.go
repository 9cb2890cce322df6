package agent

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/text/shellword"
)

// Place is where an agent is about to start.
type Place struct {
	// Argv and Env are as the command would get them.
	Argv, Env []string
	// Dir is where the command starts, among Files. Without Files, it sees none.
	Dir      string
	Files    Files
	RealHome string
	// Project is a real path. Nothing is brought in from Denied.
	Project string
	Denied  []string
	// Granted are the paths of the host that the sandbox shows.
	Granted []string
	// PrivateHome is the host's path of the session's home. No command sees the folder above it.
	PrivateHome string
	// HomeInside is where commands see PrivateHome.
	HomeInside string
	// Logins is the folder, in parcai's state, that all sessions share.
	Logins string
	// Hook runs Guest inside the sandbox, given the agent's name as one more argument. It is the program, a verb and the socket.
	Hook []string
	// Mask fakes a file's secrets, and is nil unless masking is on. Sync may call it too.
	Mask func(name string, content []byte) ([]byte, error)
}

// Run is one run of an agent.
type Run struct {
	Argv, Env []string
	Notices   []problem.Notice
	// Resume is the command that continues the conversation, or "".
	Resume string

	sharedState *sharedState
	leave       func() error
}

// sharedState is shared by the runs of one agent in one session, as its files are.
type sharedState struct {
	runs   int
	loans  []*loan
	masked bool
}

var (
	// loginsMu guards sharedStates, all in them, and the stored logins.
	loginsMu     sync.Mutex
	sharedStates = map[string]*sharedState{}
)

// entry is a Run in the making.
type entry struct {
	Preset
	place Place
	host  host
	home  privateHome
	cwd   string
	// source is the user's own folder, and moved says that the variable chose it.
	source string
	moved  bool
	// files are to be written to the private home, by their names there.
	files map[string]file
	// flags go before args, the user's own.
	flags, args, env []string
	notices          []problem.Notice
	omissions        []omission
}

// Enter brings the user's settings and login into the private home, and returns
// the command that starts the agent on them. After no error, call Leave.
func (p Preset) Enter(place Place) (Run, error) {
	if p.Name == "" {
		return Run{Argv: place.Argv, Env: place.Env}, nil
	}
	e := p.newEntry(place)
	e.gather()
	e.findHiddenScripts()
	e.tellOmissions()
	loginsMu.Lock()
	defer loginsMu.Unlock()
	key := filepath.Join(place.PrivateHome, p.folder)
	t := sharedStates[key]
	if t == nil {
		if err := p.reclaim(e.home); err != nil {
			return Run{}, err
		}
		t = &sharedState{}
	}
	if err := p.keepChoices(e.home); err != nil {
		return Run{}, err
	}
	choices := e.layChoices()
	if err := e.arrange(); err != nil {
		return Run{}, err
	}
	err := errors.Join(p.noteOwn(e.home), e.writeFiles(), e.noteChoices(choices))
	if err == nil {
		err = e.borrow(t)
	}
	t.runs++
	sharedStates[key] = t
	if err != nil {
		return Run{}, problem.New("cannot prepare the state of %s: %w", p.Name, errors.Join(err, e.release(key))).
			Hint("`parcaictl session rm` starts the session afresh")
	}
	return Run{Argv: slices.Concat(place.Argv[:1], e.flags, e.args), Env: e.env, Notices: e.notices, Resume: e.resumeLine(), sharedState: t,
		leave: sync.OnceValue(func() error {
			loginsMu.Lock()
			defer loginsMu.Unlock()
			return e.release(key)
		})}, nil
}

func (p Preset) newEntry(place Place) *entry {
	e := &entry{Preset: p, place: place, home: privateHome(place.PrivateHome), cwd: environ.Get(place.Env, "PARCAI_HOST_CWD"),
		source: filepath.Join(place.RealHome, p.folder), files: map[string]file{},
		args: slices.Clone(place.Argv[1:]), env: slices.Clone(place.Env)}
	e.host = newHost(place.RealHome, place.Project, append(slices.Clone(place.Denied), filepath.Dir(place.Logins))...)
	if p.variable == "" {
		return e
	}
	chosen := e.getenv(p.variable)
	e.moved = chosen != ""
	if e.moved {
		e.source = filepath.Join(e.absolute(chosen), p.below)
	}
	e.setenv(p.variable, filepath.Join(place.HomeInside, strings.TrimSuffix(p.folder, p.below)))
	for _, login := range p.logins {
		if login.variable != "" {
			e.setenv(login.variable, filepath.Join(place.HomeInside, login.folder))
		}
	}
	return e
}

func (e *entry) resumeLine() string {
	if e.resume == "" || e.isChore() {
		return ""
	}
	return shellword.QuoteIfNeeded(e.place.Argv[0]) + " " + e.resume
}

// getenv reads the caller's variable, whatever the agent gets.
func (e *entry) getenv(name string) string { return environ.Get(e.place.Env, name) }

func (e *entry) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(e.cwd, name)
}

func (e *entry) setenv(name, value string) {
	e.env = slices.DeleteFunc(e.env, func(setting string) bool { return strings.HasPrefix(setting, name+"=") })
	e.env = append(e.env, name+"="+value)
}

func (e *entry) notice(message, hint string) {
	e.notices = append(e.notices, problem.Notice{Message: message, Hint: hint})
}

func (e *entry) sourceOf(p part) string {
	switch {
	case p.variable != "" && e.getenv(p.variable) != "":
		return filepath.Join(e.absolute(e.getenv(p.variable)), p.file)
	case p.folder != "", p.inHome && !e.moved:
		return filepath.Join(e.place.RealHome, p.folder, p.file)
	}
	return filepath.Join(e.source, p.file)
}

// borrow takes the logins over from the runs before it, so that none of those
// stores what this one is given: a fake, or another account's.
func (e *entry) borrow(t *sharedState) error {
	if err := t.collect(); err != nil {
		return err
	}
	t.loans, t.masked = nil, e.place.Mask != nil
	// Noted first, so that no crash leaves a login that nothing records.
	if err := e.noteLoans(e.home, nil); err != nil {
		return err
	}
	for _, login := range e.logins {
		source := e.sourceOf(login)
		l := &loan{part: login, host: e.host, home: e.home, mask: e.place.Mask,
			source: source, name: e.nameOf(login), store: storeOf(e.place.Logins, e.Name, source)}
		t.loans = append(t.loans, l)
		if err := l.lend(); errors.Is(err, errUnmasked) {
			e.notice("the login of "+e.Name+" stays outside: "+err.Error(), "give it an API key in the environment")
		} else if err != nil {
			return err
		}
	}
	return e.noteLoans(e.home, t.loans)
}

func (t *sharedState) collect() (err error) {
	for _, l := range t.loans {
		_, syncErr := l.sync()
		err = errors.Join(err, syncErr)
	}
	return err
}

// release stores the logins and, after the last run, takes them out of the session.
func (e *entry) release(key string) error {
	t := sharedStates[key]
	err := t.collect()
	t.runs--
	if t.runs > 0 {
		return err
	}
	t.loans = nil
	delete(sharedStates, key)
	return errors.Join(err, e.clear(e.home, err == nil || t.masked))
}

func (t *sharedState) lend() (err error) {
	for _, l := range t.loans {
		if lendErr := l.lend(); !errors.Is(lendErr, errUnmasked) {
			err = errors.Join(err, lendErr)
		}
	}
	return err
}

// Sync stores a login that the agent renewed, and gives it one that was renewed
// elsewhere or that a command deleted.
func (s Run) Sync() error {
	if s.sharedState == nil {
		return nil
	}
	loginsMu.Lock()
	defer loginsMu.Unlock()
	return s.sharedState.lend()
}

// Leave stores the login, and leaves none for the session's other commands to read.
func (s Run) Leave() error {
	if s.leave == nil {
		return nil
	}
	return s.leave()
}
