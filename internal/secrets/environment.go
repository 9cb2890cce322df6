package secrets

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	// mostVariables is how many secret variables are kept, beside those of the latest call.
	mostVariables = 512
	// cacheBudget bounds the caches, in bytes.
	cacheBudget = 2 << 20
)

// environments is what the vault knows of its callers' variables. An earlier
// environment stays known, since the command that was given its fakes may still run.
type environments struct {
	callers map[string]*caller // by their secrets and routes
	calls   uint64

	// These caches spare a warm call all but one look-up for each variable.
	variables map[string]*variable // by NAME=VALUE
	byTelling map[string]string    // the key in callers, by the telling variables
	cached    int                  // bytes
}

// caller is the secrets of one environment.
type caller struct {
	*source
	lastCall uint64
}

// variable is one NAME=VALUE, without the others of its environment.
type variable struct {
	entry
	findings []finding
	own      *source
	telling  bool // it has a secret, or may say where one goes

	masked     string
	maskedWith *index
}

func (e *environments) dropCaches() {
	e.variables, e.byTelling, e.cached = map[string]*variable{}, map[string]string{}, 0
}

// MaskEnv learns the secrets of an environment, and returns it with every value faked that the scope does not leave real.
func (v *Vault) MaskEnv(environ []string) ([]string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.cached > cacheBudget {
		v.dropCaches()
	}
	all := make([]*variable, len(environ))
	var telling []byte
	for i, assignment := range environ {
		var err error
		if all[i], err = v.variable(assignment); err != nil {
			return nil, err
		}
		if all[i].telling {
			telling = append(append(telling, assignment...), 0)
		}
	}
	key, ok := v.byTelling[string(telling)]
	if !ok || v.callers[key] == nil {
		var err error
		if key, err = v.learnCaller(all); err != nil {
			return nil, err
		}
		v.byTelling[string(telling)] = key
		v.cached += len(telling) + len(key)
	}
	v.calls++
	v.callers[key].lastCall = v.calls

	x, masked := v.known(), make([]string, len(environ))
	for i, each := range all {
		if each.maskedWith != x {
			each.masked, each.maskedWith = each.mask(x, environ[i]), x
		}
		masked[i] = each.masked
	}
	return masked, nil
}

// LeavesReal reports, after MaskEnv, whether a NAME=VALUE is unmasked, or is for this machine alone.
func (v *Vault) LeavesReal(assignment string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	known, err := v.variable(assignment)
	switch {
	case err != nil:
		return false
	case len(known.own.secrets) > 0:
		return len(known.own.edits(v.known().kept)) == 0
	}
	return slices.Contains(v.scope.Unmask, known.name) || v.scope.Auto && isHarmless(known.value)
}

// isHarmless reports a placeholder, a public key, or a URL whose password everybody knows.
func isHarmless(value string) bool {
	user := urlUser().FindStringSubmatch(value)
	return isBlankValue(value) || publicKey().MatchString(value) || user != nil && user[2] != "" && isBlankValue(user[2])
}

func (v *Vault) variable(assignment string) (*variable, error) {
	if known := v.variables[assignment]; known != nil {
		return known, nil
	}
	name, value, _ := strings.Cut(assignment, "=")
	fresh := &variable{entry: named(name, literal(assignment, len(assignment)-len(value), len(assignment)))}
	fresh.findings = apart(v.bindings.inEntry(fresh.entry), len(assignment))
	var err error
	if fresh.own, err = v.learn(assignment, fresh.findings); err != nil {
		return nil, problem.New("cannot mask the variable %s: %w", termsafe.Name(name), err).Hint("write the character itself, or unset the variable")
	}
	fresh.telling = len(fresh.findings) > 0 || isTelling(name)
	v.variables[assignment] = fresh
	v.cached += 2*len(assignment) + 3*ledgerEntryCost
	return fresh, nil
}

// learnCaller routes an environment's secrets, and returns their key in callers.
func (v *Vault) learnCaller(all []*variable) (string, error) {
	var entries []entry
	for _, each := range all {
		if each.telling {
			entries = append(entries, each.entry)
		}
	}
	n, s := newSiblings("", entries), &source{}
	var findings []finding
	for _, each := range all {
		for _, l := range each.own.secrets {
			s.secrets, findings = append(s.secrets, l), append(findings, each.findings[l.finding])
		}
	}
	n.routeAll(findings)
	s.strayDatabase = n.strayDatabase(findings)
	key := []byte(s.strayDatabase)
	for i, f := range findings {
		s.secrets[i].route = f.route
		key = fmt.Appendf(key, "%q %q %#v\n", f.name, s.secrets[i].fake, f.route)
	}
	if v.callers[string(key)] == nil {
		if err := v.record(v.variableFakes, s.fakes()); err != nil {
			return "", err
		}
		v.dropOldCallers(mostVariables - len(s.secrets))
		v.callers[string(key)] = &caller{source: s}
		v.index.Store(nil)
	}
	return string(key), nil
}

// dropOldCallers keeps the newest whose secrets fit the room.
func (v *Vault) dropOldCallers(room int) {
	for _, key := range slices.SortedFunc(maps.Keys(v.callers), func(a, b string) int { return cmp.Compare(v.callers[b].lastCall, v.callers[a].lastCall) }) {
		room -= max(1, len(v.callers[key].secrets))
		if room < 0 {
			delete(v.callers, key)
		}
	}
}

// needed are variables that a command needs as they are.
var needed = set("PATH HOME PWD OLDPWD TMPDIR SHELL USER LOGNAME")

func (each *variable) mask(x *index, assignment string) string {
	own := each.own.edits(x.kept)
	edits := x.conceal.around(assignment, own)
	if needed.has(each.name) && own == nil {
		// A password may be the project's or the user's name, which the file system shows anyway.
		edits = slices.DeleteFunc(edits, func(e edit) bool { return !looksRandom(assignment[e.start:e.end]) })
	}
	return string(edited(assignment, edits))
}
