// Package seatbelt turns a plan into a profile for macOS's sandbox-exec. It makes
// no system call, so any host can print and test a profile.
package seatbelt

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Options are what is known only at launch.
type Options struct {
	// Program is the supervisor's real path. Commands can read it, and not change it.
	Program string
	// ProxyPort is the proxy's on the loopback, for a filtered plan. With 0, as
	// before a launch, such a sandbox can connect to nothing.
	ProxyPort uint16
}

// Sandbox is what sandbox-exec takes: Text after -p, and each of Parameters after -D.
type Sandbox struct {
	// Text holds no path of the user's, only the names of parameters.
	Text string
	// Parameters are NAME=VALUE.
	Parameters []string
}

// String is the profile and then its parameters, safe for a terminal.
func (s Sandbox) String() string {
	var out strings.Builder
	out.WriteString(s.Text + "\n; Parameters\n")
	for _, parameter := range s.Parameters {
		name, value, _ := strings.Cut(parameter, "=")
		fmt.Fprintf(&out, "; %s=%s\n", name, termsafe.Name(value))
	}
	return out.String()
}

const (
	// maxPath is macOS's PATH_MAX, less the final NUL.
	maxPath = 1023
	// maxArguments is half of the least ARG_MAX, which the environment counts toward too.
	maxArguments = 128 << 10
)

// Profile returns the sandbox that allows what a plan shows, and nothing else.
func Profile(p plan.Plan, o Options) (Sandbox, error) {
	mounts := withoutEndpoints(p.Mounts)
	if o.Program != "" {
		mounts = slices.DeleteFunc(mounts, func(m plan.Mount) bool { return m.Target == o.Program })
		mounts = append(mounts, plan.Mount{Kind: plan.ReadOnly, Target: o.Program, Source: o.Program})
	}
	if err := check(p, mounts); err != nil {
		return Sandbox{}, err
	}
	w := &writer{names: map[string]string{}}
	w.text.WriteString(base)
	layout := arrange(mounts)
	w.network(p, o.ProxyPort, layout)
	w.files(layout)
	w.endpoints(p)

	sandbox := Sandbox{Text: w.text.String(), Parameters: w.parameters}
	if len(sandbox.Text)+len(strings.Join(sandbox.Parameters, " -D ")) > maxArguments {
		return Sandbox{}, problem.New("the sandbox's profile would be larger than %d KiB: it names %d paths", maxArguments>>10, len(w.parameters)).
			Hint("grant and deny whole folders in place of many paths")
	}
	return sandbox, nil
}

func check(p plan.Plan, mounts []plan.Mount) error {
	if !p.OwnPaths {
		return problem.New("the plan was not made for sandbox-exec").Hint("choose that backend before planning")
	}
	for _, m := range mounts {
		name := termsafe.Name(m.Target)
		switch {
		case m.Source != m.Target || !slices.Contains([]plan.Kind{plan.ReadOnly, plan.Writable, plan.Hidden}, m.Kind):
			return problem.New("%s needs a mount, which sandbox-exec cannot make", name).Hint("choose that backend before planning")
		case !path.IsAbs(m.Target) || path.Clean(m.Target) != m.Target || strings.Contains(m.Target, "\x00"):
			return problem.New("%s is not a clean, absolute path", name).Hint("name it in full")
		case len(m.Target) > maxPath:
			return problem.New("%s is longer than the %d bytes that macOS allows a path", name, maxPath).Hint("name a folder above it")
		}
	}
	return nil
}

// writer collects rules. A path gets into them only as a parameter.
type writer struct {
	text       strings.Builder
	names      map[string]string
	parameters []string
}

// filters returns a filter of this kind for each value.
func (w *writer) filters(kind string, values []string) (filters []string) {
	for _, value := range values {
		name, known := w.names[value]
		if !known {
			name = fmt.Sprintf("PATH_%d", len(w.parameters))
			w.names[value], w.parameters = name, append(w.parameters, name+"="+value)
		}
		filters = append(filters, fmt.Sprintf("(%s (param %q))", kind, name))
	}
	return filters
}

// rule writes nothing without filters, since such a rule would match everything.
func (w *writer) rule(action, operations string, filters []string) {
	if len(filters) > 0 {
		fmt.Fprintf(&w.text, "(%s %s\n  %s)\n", action, operations, strings.Join(filters, "\n  "))
	}
}

func (w *writer) comment(text string) { w.text.WriteString("\n; " + text + "\n") }
