package main

import (
	"errors"
	"fmt"
	"math"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// side is one of the two things that a scenario compares. Only command is timed.
type side struct {
	// before, if set, prepares each run.
	before  func() error
	command func() *exec.Cmd
	// call, if set, is timed in place of a command, and close ends what it uses.
	call, close func() error
	// want, if set, is exactly what each run must print.
	want string
	// check, if set, confirms each run beyond its exit status.
	check func(stdout string) error
	// remark, if the subject sets it, reports what else the runs showed.
	remark func() (string, error)
}

func (s side) time() (time.Duration, error) {
	if s.before != nil {
		if err := s.before(); err != nil {
			return 0, err
		}
	}
	if s.call != nil {
		start := time.Now()
		err := s.call()
		elapsed := time.Since(start)
		if err == nil && s.check != nil {
			err = s.check("")
		}
		return elapsed, err
	}
	cmd := s.command()
	start := time.Now()
	stdout, err := output(cmd)
	elapsed := time.Since(start)
	if err == nil && s.want != "" && stdout != s.want {
		err = fmt.Errorf("it printed %.100q, not %.100q", stdout, s.want)
	}
	if err == nil && s.check != nil {
		err = s.check(stdout)
	}
	return elapsed, err
}

// pair is one round's times: the subject's, then the baseline's.
type pair [2]time.Duration

func (l *lab) measure(s scenario) (r row, err error) {
	if err := l.moveIn(); err != nil {
		return row{}, err
	}
	defer func() { err = errors.Join(err, l.moveOut()) }()
	var sides [2]side
	for i, setUp := range []setUp{s.subject, s.baseline} {
		if sides[i], err = setUp(l); err != nil {
			return row{}, err
		}
		if sides[i].close != nil {
			defer func() { _ = sides[i].close() }()
		}
	}
	// Writing back the new projects would otherwise compete with the runs.
	syscall.Sync() //nolint:errcheck,nolintlint // It has a result only on macOS.
	times, err := interleave(sides, s.pace)
	if err != nil {
		return row{}, err
	}
	r = row{scenario: s, summary: summarise(times)}
	if sides[0].remark != nil {
		r.remark, err = sides[0].remark()
	}
	return r, err
}

// interleave runs the sides in turn, and swaps their order each round, so that
// neither the machine's drift nor going first favours one.
func interleave(sides [2]side, p pace) (times []pair, err error) {
	times = make([]pair, p.warmUps+p.rounds)
	for round := range times {
		for _, i := range []int{round % 2, 1 - round%2} {
			if times[round][i], err = sides[i].time(); err != nil {
				return nil, err
			}
		}
	}
	return times[p.warmUps:], nil
}

type summary struct {
	// subject and baseline are median times, in seconds.
	subject, baseline float64
	// ratio is the median of the rounds' ratios, and low to high its 95% confidence interval.
	ratio, low, high float64
}

func summarise(times []pair) summary {
	var subject, baseline, ratios []float64
	for _, t := range times {
		subject, baseline = append(subject, t[0].Seconds()), append(baseline, t[1].Seconds())
		ratios = append(ratios, t[0].Seconds()/t[1].Seconds())
	}
	slices.Sort(ratios)
	// The number of samples below the true median is binomial, whatever their distribution.
	n := float64(len(ratios))
	outside := max(int(math.Round((n-1.96*math.Sqrt(n))/2))-1, 0)
	return summary{median(subject), median(baseline), median(ratios), ratios[outside], ratios[len(ratios)-1-outside]}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
