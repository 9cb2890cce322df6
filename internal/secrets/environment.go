package secrets

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	// mostVariables is how many secret variables are kept, beside those of the latest call.
	mostVariables = 512
	// judgedBudget bounds the cache of results, in bytes.
	judgedBudget = 2 << 20
)

// environment is what the vault knows of variables, by NAME=VALUE. An earlier
// value stays known, since the command that was given its fake may still run.
type environment struct {
	variables map[string]*variable
	calls     uint64

	judged     map[string]string // masked, while judgedWith is the index
	judgedWith *index
	judgedSize int
}

type variable struct {
	*source
	lastCall uint64
	stale    bool // it was learned under other bindings
}

// MaskEnv learns the secrets of an environment, and returns it with every known value faked.
func (v *Vault) MaskEnv(environ []string) ([]string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.calls++
	if err := v.learnVariables(environ); err != nil {
		return nil, err
	}
	x := v.known()
	if v.judged == nil || v.judgedWith != x || v.judgedSize > judgedBudget {
		v.judged, v.judgedWith, v.judgedSize = map[string]string{}, x, 0
	}
	masked := make([]string, len(environ))
	for i, assignment := range environ {
		var done bool
		masked[i], done = v.judged[assignment]
		if !done {
			masked[i] = v.maskVariable(x, assignment)
			v.judged[assignment] = masked[i]
			v.judgedSize += 2*len(assignment) + ledgerEntryCost
		}
	}
	return masked, nil
}

// LeavesReal reports whether MaskEnv found secrets in a NAME=VALUE, and left all of them real.
func (v *Vault) LeavesReal(assignment string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	name, _, _ := strings.Cut(assignment, "=")
	known := v.variables[assignment]
	return slices.Contains(v.scope.Unmask, name) || known != nil && len(known.edits(v.known().kept)) == 0
}

func (v *Vault) learnVariables(environ []string) error {
	fresh := map[string]*variable{}
	var fakes []string
	for _, assignment := range environ {
		if known := v.variables[assignment]; known != nil {
			// To learn it again would drop the index, and with it all that was judged.
			known.lastCall = v.calls
			if !known.stale {
				continue
			}
		}
		name, _, ok := strings.Cut(assignment, "=")
		if _, done := v.judged[assignment]; done || !ok {
			continue
		}
		findings := v.bindings.inEntry(named(name, literal(assignment, len(name)+1, len(assignment))))
		s, err := v.learn(assignment, apart(findings, len(assignment)))
		if err != nil {
			return problem.New("cannot mask the variable %s: %w", termsafe.Name(name), err).Hint("write the character itself, or unset the variable")
		}
		if len(s.secrets) > 0 {
			fresh[assignment], fakes = &variable{source: s, lastCall: v.calls}, append(fakes, s.fakes()...)
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	if err := v.record(v.variableFakes, fakes); err != nil {
		return err
	}
	maps.Copy(v.variables, fresh)
	v.dropOldVariables()
	v.index.Store(nil)
	return nil
}

func (v *Vault) dropOldVariables() {
	if len(v.variables) <= mostVariables {
		return
	}
	byAge := slices.SortedFunc(maps.Keys(v.variables), func(a, b string) int {
		return cmp.Compare(v.variables[a].lastCall, v.variables[b].lastCall)
	})
	for _, assignment := range byAge[:len(byAge)-mostVariables] {
		if v.variables[assignment].lastCall != v.calls {
			delete(v.variables, assignment)
		}
	}
}

// places are variables that a command needs as they are.
var places = set("PATH HOME PWD OLDPWD TMPDIR SHELL USER LOGNAME")

func (v *Vault) maskVariable(x *index, assignment string) string {
	var own []edit
	if known := v.variables[assignment]; known != nil {
		own = known.edits(x.kept)
	}
	name, _, _ := strings.Cut(assignment, "=")
	edits := x.conceal.around(assignment, own)
	if places.has(name) && own == nil {
		// A password may be the project's or the user's name, which the file system shows anyway.
		edits = slices.DeleteFunc(edits, func(e edit) bool { return !looksRandom(assignment[e.start:e.end]) })
	}
	return string(edited(assignment, edits))
}
