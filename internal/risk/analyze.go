package risk

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

const (
	maxFindings = 20
	maxTargets  = 500
	everything  = "/"
)

// Analyze says what a command would destroy. What it cannot read is never Run.
func Analyze(request Request) (report Report) {
	w := newWalker(request)
	w.walk()
	report = Report{Commands: w.commands, Unparsed: w.unparsed, Complete: w.complete()}
	if len(w.occurrences) == 0 && len(w.writes) == 0 && len(w.replacements) == 0 && len(w.blind) == 0 {
		return report
	}
	defer func() {
		if fault := recover(); fault != nil {
			// Something destructive was seen, and where it aims is not known.
			report.Verdict = Review
			if len(request.Real) > 0 {
				report.Verdict = Ask
			}
			report.Unparsed = fmt.Sprint("the analysis failed: ", fault)
			report.Findings = []Finding{{Verdict: report.Verdict, Message: unreadable(report.Unparsed)}}
			report.Targets = []string{everything}
			report.Expansion = digest(request, report.Commands, nil)
		}
	}()

	j := judge{Request: request, files: w.files}
	var all []judgement
	for _, s := range w.occurrences {
		found := j.effect(s)
		if s.via == script.Recipe {
			found = j.inRecipe(s, found)
		}
		all = append(all, found...)
	}
	for _, write := range w.writes {
		all = append(all, j.write(write)...)
	}
	for _, r := range w.replacements {
		all = append(all, j.replace(r)...)
	}
	for _, message := range w.blind {
		all = append(all, judgement{Finding: Finding{Verdict: Review, Message: message}, covers: []string{everything}})
	}
	if len(all) == 0 {
		return report
	}
	report.Targets = covered(all)
	report.Expansion = digest(request, report.Commands, all)
	report.Findings = present(merge(all), newCounter(request))
	report.Verdict = report.Findings[0].Verdict
	return report
}

// Commands lists the commands in a request without reading any file, and reports
// whether those are all that its text holds. None is Indirect.
func Commands(request Request) (commands []Command, complete bool) {
	request.View = nil
	w := newWalker(request)
	w.walk()
	return slices.DeleteFunc(w.commands, func(c Command) bool { return c.Indirect }), w.complete()
}

func (w *walker) complete() bool {
	return len(w.blind) == 0 && !slices.ContainsFunc(w.occurrences, occurrence.opaque)
}

// merge drops repeated judgements, and puts the gravest first.
func merge(all []judgement) []judgement {
	slices.SortStableFunc(all, func(a, b judgement) int { return cmp.Compare(b.Verdict, a.Verdict) })
	seen := map[string]bool{}
	return slices.DeleteFunc(all, func(j judgement) bool {
		repeated := seen[j.Message]
		seen[j.Message] = true
		return repeated
	})
}

// present counts the losses of the first judgements, and sums up the others.
func present(all []judgement, c *counter) []Finding {
	shown := all
	if len(all) > maxFindings {
		shown = all[:maxFindings-1]
	}
	for _, j := range shown {
		c.atStake = append(c.atStake, j.loss.paths...)
	}
	var findings []Finding
	for _, j := range shown {
		details, names := c.describe(j.loss)
		j.Details, j.Unrestorable = append(j.Details, details...), names
		j.Removes = j.loss.Harm == script.Delete || j.loss.Harm == script.DiscardUntracked
		findings = append(findings, j.Finding)
	}
	if rest := all[len(shown):]; len(rest) > 0 {
		findings = append(findings, Finding{Verdict: rest[0].Verdict, Message: fmt.Sprintf("this has %d more destructive effects", len(rest))})
	}
	return findings
}

func covered(all []judgement) []string {
	var paths []string
	for _, j := range all {
		paths = append(paths, j.covers...)
	}
	for {
		slices.Sort(paths)
		paths = slices.Compact(paths)
		if len(paths) <= maxTargets {
			return paths
		}
		// The deepest give way to their folders.
		depth := func(name string) int { return strings.Count(name, "/") }
		deepest := depth(slices.MaxFunc(paths, func(a, b string) int { return depth(a) - depth(b) }))
		for i, name := range paths {
			if depth(name) == deepest {
				paths[i] = path.Dir(name)
			}
		}
	}
}

func digest(request Request, commands []Command, all []judgement) string {
	hash := sha256.New()
	add := func(texts ...string) { _, _ = fmt.Fprintf(hash, "%q\n", texts) }
	add(request.Dir, string(request.Dialect))
	if request.Script != nil {
		add(*request.Script)
	}
	for _, command := range commands {
		add(command.Argv...)
	}
	for _, j := range all {
		add(j.Verdict.String(), j.Message)
		add(j.Targets...)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
