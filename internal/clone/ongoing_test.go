package clone

import (
	"testing"
	"time"
)

func TestNoCommandWaitsForALargeLog(t *testing.T) {
	const small, large = 4 << 10, 100 << 20
	for _, test := range []struct {
		how  cut
		size int64
		age  time.Duration
		want bool
	}{
		{atStart, small, 0, true}, {atStart, large, time.Hour, false},
		{inPassing, small, time.Hour, false}, {atEnd, large, time.Hour, false},
		{meanwhile, small, time.Hour, false}, {meanwhile, large, 2 * time.Minute, false}, {meanwhile, large, 3 * time.Minute, true},
		{exact, large, 0, true},
	} {
		if got := isDue(test.how, test.size, test.age); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
