package main

import (
	"errors"
	"os/exec"
	"testing"
	"time"
)

func TestSummaryHasMediansAndAnInterval(t *testing.T) {
	var times []pair
	for i := 100; i >= 1; i-- {
		times = append(times, pair{time.Duration(i) * time.Second, time.Second})
	}
	// Tables of the sign test give ranks 40 and 61 for 100 samples.
	want := summary{subject: 50.5, baseline: 1, ratio: 50.5, low: 40, high: 61}
	if got := summarise(times); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := summarise(times[:1]); got != (summary{100, 1, 100, 100, 100}) {
		t.Errorf("one round gave %+v", got)
	}
	for target, result := range map[float64]string{51: "met", 45: "within noise", 39: "**missed**"} {
		if got := verdict(want, target); got != result {
			t.Errorf("target %v: got %q, want %q", target, got, result)
		}
	}
}

func TestSidesTakeTurns(t *testing.T) {
	order := ""
	named := func(name string) side {
		return side{command: func() *exec.Cmd { order += name; return exec.Command("true") }}
	}
	times, err := interleave([2]side{named("a"), named("b")}, pace{warmUps: 1, rounds: 2})
	if err != nil || len(times) != 2 || order != "abbaab" {
		t.Errorf("got %d rounds in the order %s, and %v", len(times), order, err)
	}
}

func TestARunThatDidNoWorkIsNotCounted(t *testing.T) {
	works := side{command: func() *exec.Cmd { return exec.Command("true") }}
	for name, broken := range map[string]side{
		"exit status": {command: func() *exec.Cmd { return exec.Command("false") }},
		"check":       {command: works.command, check: func(string) error { return errors.New("no work") }},
	} {
		if times, err := interleave([2]side{works, broken}, pace{rounds: 1}); err == nil {
			t.Errorf("a bad %s gave %v", name, times)
		}
	}
}
