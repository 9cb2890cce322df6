package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Result is what a check found.
type Result string

// The results. Only Failed is a fault of parcai or of the host.
const (
	Holds  Result = "holds"
	Failed Result = "failed"
	// NotProved: the probe gave no answer, or does not succeed unconfined either.
	NotProved Result = "not_proved"
	// NotChecked: the configuration, or an earlier failure, rules the check out.
	NotChecked Result = "not_checked"
)

// Check is one guarantee, and what became of it.
type Check struct {
	Name   string `json:"name"`
	Claim  string `json:"claim"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
	Hint   string `json:"hint"`
}

// Note is something to know that breaks no guarantee.
type Note struct {
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

// Report is the whole examination.
type Report struct {
	Version, DaemonVersion string
	// These are empty if the daemon could not say.
	Backend, Clone, Network string
	Checks                  []Check
	// Gaps is what this kernel cannot do.
	Gaps  []string
	Notes []Note
}

// OK reports that a command ran, and that no check failed or went unproved.
func (r *Report) OK() bool {
	return r.count(Failed)+r.count(NotProved) == 0 && slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Name == "run" && c.Result == Holds })
}

func (r *Report) count(result Result) (n int) {
	for _, check := range r.Checks {
		if check.Result == result {
			n++
		}
	}
	return n
}

// Text is the report for a terminal.
func (r *Report) Text() string {
	var text strings.Builder
	line := func(label, words string) {
		if words != "" {
			fmt.Fprintf(&text, "%-13s%s\n", label, termsafe.Line(words))
		}
	}
	line("parcaictl", r.Version)
	line("parcaid", r.DaemonVersion)
	line("backend", r.Backend)
	line("clone", r.Clone)
	line("network", r.Network)
	text.WriteString("\n")
	for _, check := range r.Checks {
		switch label := strings.ReplaceAll(string(check.Result), "_", " "); check.Result {
		case Holds:
			line(label, check.Claim)
		case Failed:
			line("FAILED", check.Claim)
			line("", check.Detail)
		default:
			line(label, check.Claim+", because "+check.Detail)
		}
		line("  hint:", check.Hint)
	}
	if len(r.Gaps)+len(r.Notes) > 0 {
		text.WriteString("\n")
	}
	for _, gap := range r.Gaps {
		line("kernel gap", gap)
	}
	for _, note := range r.Notes {
		line("note", note.Message)
		line("  hint:", note.Hint)
	}
	fmt.Fprintf(&text, "\n%d hold, %d failed, %d not proved, %d not checked\n",
		r.count(Holds), r.count(Failed), r.count(NotProved), r.count(NotChecked))
	return text.String()
}

// finding is a check's error that says which result it means. Any other error means NotProved.
type finding struct {
	error
	result Result
}

func (f finding) Unwrap() error { return f.error }

// breach is a guarantee that was seen not to hold.
func breach(format string, args ...any) error {
	return finding{problem.New(format, args...).
		Hint("do not rely on this; run `parcaictl daemon stop` and try again, or try another --backend"), Failed}
}

func ruledOut(format string, args ...any) error {
	return finding{fmt.Errorf(format, args...), NotChecked}
}

// asFailure makes a failure of an error that has no result yet.
func asFailure(err error) error {
	if err == nil || errors.As(err, &finding{}) {
		return err
	}
	return finding{err, Failed}
}

func resultOf(err error) Result {
	if err == nil {
		return Holds
	}
	found := finding{result: NotProved}
	errors.As(err, &found)
	return found.result
}

// gravest picks the error that matters most, so that no excuse hides a failure.
func gravest(errs ...error) error {
	order := []Result{Holds, NotChecked, NotProved, Failed}
	return slices.MaxFunc(errs, func(a, b error) int { return slices.Index(order, resultOf(a)) - slices.Index(order, resultOf(b)) })
}

func (r *Report) add(name, claim string, err error) {
	check := Check{Name: name, Claim: claim, Result: resultOf(err)}
	if err != nil {
		check.Detail, check.Hint = err.Error(), problem.HintOf(err)
	}
	r.Checks = append(r.Checks, check)
}
