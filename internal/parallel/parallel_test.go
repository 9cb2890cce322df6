package parallel

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestEach(t *testing.T) {
	stop, calls := errors.New("stop"), make([]int, 100)
	err := Each(len(calls), func(done int) error {
		if done == 60 {
			return stop
		}
		return nil
	}, func(i int) error { calls[i]++; return nil })
	if !errors.Is(err, stop) || !slices.Equal(calls, append(slices.Repeat([]int{1}, 60), make([]int, 40)...)) {
		t.Errorf("%v after %v", err, calls)
	}
	if err := Each(1, func(int) error { return nil }, func(int) error { return stop }); !errors.Is(err, stop) {
		t.Errorf("the last call's failure became %v", err)
	}
}

func TestAPanicIsAFailure(t *testing.T) {
	fine := func(int) error { return nil }
	for want, broken := range map[string]func(int) error{
		"a panic with string": func(int) error { panic("hunter2") },
		"index out of range":  func(i int) error { return []error{}[i] },
	} {
		for _, err := range []error{Each(100, fine, broken), Each(100, broken, fine)} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}
