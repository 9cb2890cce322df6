package parallel

import (
	"errors"
	"slices"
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
