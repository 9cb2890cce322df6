// Command bench measures the real binaries against a baseline for each job, and
// prints a Markdown table. Run it from the repository:
//
//	go run ./bench [-only REGEXP] [-quick]
//
// The row `tenfold`, which makes 1,000,000 files, runs only when -only matches it.
// With -only history it measures just what the history costs.
// A missed target is reported in the table. Only a run that fails to do its work
// makes the exit status 1.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

func main() {
	only := flag.String("only", "", "run the scenarios whose names match `REGEXP`")
	quick := flag.Bool("quick", false, "check that the scenarios work, with small inputs and few runs")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(*only, *quick); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(only string, quick bool) (err error) {
	size := fullSize
	if quick {
		size = quickSize
	}
	chosen, err := choose(scenarios(size), only)
	if err != nil {
		return err
	}
	needsRelease := func(s scenario) bool { return s.needsRelease }
	if slices.ContainsFunc(chosen, needsRelease) && !hasRelease() {
		defer fmt.Printf("The rows against commit %s were skipped, since this checkout does not have it; `git fetch --unshallow` gets it.\n", release)
		chosen = slices.DeleteFunc(chosen, needsRelease)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	l, err := openLab(ctx, slices.ContainsFunc(chosen, func(s scenario) bool { return s.needsPeers }), slices.ContainsFunc(chosen, needsRelease))
	if err != nil {
		return err
	}
	defer l.close()
	var rows []row
	for _, s := range chosen {
		fmt.Fprintln(os.Stderr, "bench: measuring", s.name)
		if quick {
			s.pace = pace{warmUps: min(s.warmUps, 1), rounds: max(s.rounds/50, 1)}
		}
		measured, failure := l.measure(s)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", s.name, failure))
		} else {
			rows = append(rows, measured)
		}
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
	}
	fmt.Print(report(l.describeMachine(), rows, quick))
	return err
}

func choose(all []scenario, only string) ([]scenario, error) {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	var names []string
	chosen := slices.DeleteFunc(all, func(s scenario) bool {
		names = append(names, s.name)
		return !pattern.MatchString(s.name) || s.onRequest && only == ""
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("-only matches none of %q", names)
	}
	return chosen, nil
}
