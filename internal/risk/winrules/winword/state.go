package winword

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// maxWork bounds the bytes that one walk expands, however its values double.
const maxWork = 64 * script.MaxSize

// State is what a walk knows so far. The environment's names are kept as "env:name".
type State struct {
	script.Scope
	// Start is the folder where the walk began.
	Start script.Word
	// Err ends the walk.
	Err         error
	visit       func(script.Call)
	values      map[string][]script.Word
	before      map[string][]script.Word // old values of what the innermost Maybe changed
	pushed      []script.Word
	calls, work int
}

// NewState starts a walk.
func NewState(scope script.Scope, visit func(script.Call)) *State {
	return &State{Scope: scope, Start: scope.Dir, visit: visit, values: map[string][]script.Word{}}
}

// Spend counts work, and reports whether the walk may go on.
func (s *State) Spend(bytes int) bool {
	s.work += bytes + 16
	if s.work > maxWork {
		s.Err = script.ErrTooComplex
	}
	return s.Err == nil
}

// Report visits a call.
func (s *State) Report(call *script.Call) {
	s.calls++
	if s.calls > script.MaxCalls {
		s.Err = script.ErrTooComplex
	}
	// The rules look back along a pipeline, which is work too.
	for from, n := call.Upstream, 0; from != nil && n < script.MaxNesting; from, n = from.Upstream, n+1 {
		s.Spend(16 * len(from.Argv))
	}
	call.Dir, call.Vars = s.Dir, s.Env
	if s.Err == nil {
		s.visit(*call)
	}
}

// Get is a variable that the script set, or nil.
func (s *State) Get(name string) []script.Word { return s.values[strings.ToLower(name)] }

// Set assigns a variable.
func (s *State) Set(name string, value ...script.Word) {
	name = strings.ToLower(name)
	if _, noted := s.before[name]; s.before != nil && !noted {
		s.before[name] = s.values[name]
	}
	s.values[name] = value
}

// Env looks up a variable of the environment, in any case.
func (s *State) Env(name string) (script.Word, bool) {
	if value := s.Get("env:" + name); value != nil {
		return value[0], value[0].Text != ""
	}
	if s.Vars == nil {
		return script.Word{}, false
	}
	for _, spelling := range []string{name, strings.ToUpper(name), strings.ToLower(name)} {
		if value, ok := s.Vars(spelling); ok {
			return value, true
		}
	}
	return script.Word{}, false
}

// Maybe walks code that may not run. What it changes is unknown afterwards.
func (s *State) Maybe(walk func()) {
	outer, dir := s.before, s.Dir
	changed := map[string][]script.Word{}
	s.before = changed
	walk()
	s.before = outer
	for name, old := range changed {
		s.Spend(len(name))
		now := s.values[name]
		s.values[name] = old
		if !slices.EqualFunc(old, now, func(a, b script.Word) bool { return a.Text == b.Text && a.Unknown == b.Unknown }) {
			s.Set(name, script.Unknown("$"+name, "it depends on which commands ran before"))
		}
	}
	if s.Dir.Text != dir.Text {
		s.Dir = script.Unknown(s.Dir.Text, "the folder depends on which commands ran before")
	}
}

// Push remembers the folder.
func (s *State) Push() { s.pushed = append(s.pushed, s.Dir) }

// Pop returns to the folder that was last remembered.
func (s *State) Pop() {
	if n := len(s.pushed) - 1; n >= 0 {
		s.Dir, s.pushed = s.pushed[n], s.pushed[:n]
	}
}
