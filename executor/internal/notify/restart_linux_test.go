package notify

import (
	"fmt"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWhoIsTraced(t *testing.T) {
	for name, test := range map[string]struct {
		thread     int
		caught     []syscall.Signal
		busy, want bool
	}{
		"no handler":              {7, nil, true, false},
		"git":                     {7, []syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGPIPE}, false, false},
		"a busy worker":           {7, []syscall.Signal{unix.SIGTERM}, true, true},
		"a timer":                 {8, []syscall.Signal{unix.SIGPROF}, false, true},
		"a parent":                {7, []syscall.Signal{unix.SIGCHLD}, false, true},
		"a parent's other thread": {8, []syscall.Signal{unix.SIGCHLD}, true, false},
		"the C library's":         {7, []syscall.Signal{32, 33}, true, false},
		"real-time":               {7, []syscall.Signal{40}, false, true},
		"Go":                      {7, []syscall.Signal{unix.SIGURG, unix.SIGALRM}, true, false},
	} {
		var mask uint64
		for _, signal := range test.caught {
			mask |= 1 << (signal - 1)
		}
		status := fmt.Sprintf("Name:\tx\nTgid:\t7\nPid:\t%d\nPPid:\t1\nSigCgt:\t%016x\n", test.thread, mask)
		if got := expectsSignals(status, test.busy); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
