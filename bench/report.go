package main

import (
	"fmt"
	"runtime"
	"strings"
)

type row struct {
	scenario
	summary
	remark string
}

func report(machine string, rows []row, quick bool) string {
	var text strings.Builder
	text.WriteString("| Scenario | Measured | Median | Against | Median | Rounds | Ratio (95% interval) | Target | Result |\n")
	text.WriteString("|---|---|--:|---|--:|--:|--:|--:|---|\n")
	for _, r := range rows {
		target, result := fmt.Sprintf("%.2f", r.target), verdict(r.summary, r.target)
		if r.target == 0 {
			target = "none"
		}
		if quick || r.target == 0 {
			result = "not judged"
		}
		fmt.Fprintf(&text, "| `%s` | %s | %s | %s | %s | %d | %.2f (%.2f to %.2f) | %s | %s |\n",
			r.name, r.measured, duration(r.summary.subject), r.against, duration(r.summary.baseline), r.rounds, r.ratio, r.low, r.high, target, result)
	}
	fmt.Fprintf(&text, "\n%s. The two sides take turns, and the ratio is the median of the rounds' ratios.\n", machine)
	for _, r := range rows {
		if r.remark != "" {
			fmt.Fprintf(&text, "In `%s`, %s.\n", r.name, r.remark)
		}
	}
	if quick {
		text.WriteString("With -quick the inputs are small and the rounds few, so these times mean nothing.\n")
	}
	return text.String()
}

func verdict(s summary, target float64) string {
	switch {
	case s.ratio <= target:
		return "met"
	case s.low <= target:
		return "within noise"
	}
	return "**missed**"
}

func duration(seconds float64) string {
	if seconds < 1 {
		return fmt.Sprintf("%.1f ms", seconds*1000)
	}
	return fmt.Sprintf("%.2f s", seconds)
}

func (l *lab) describeMachine() string {
	ask := func(argv ...string) string {
		answer, err := output(l.command(l.dir, argv...))
		if err != nil {
			return "no " + argv[0]
		}
		return strings.TrimSpace(answer)
	}
	return fmt.Sprintf("%s, %d cores, %s, %s", ask("uname", "-srm"), runtime.NumCPU(), ask("bwrap", "--version"), runtime.Version())
}
