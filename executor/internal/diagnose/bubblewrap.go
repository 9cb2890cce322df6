package diagnose

import (
	"errors"
	"strings"
	"syscall"

	"github.com/parcai/parcai/internal/problem"
)

// ErrNoBubblewrap says that no system folder has bwrap.
var ErrNoBubblewrap error = problem.New("this host cannot confine commands with bubblewrap: %w", At(Namespaces, errors.New("bwrap is not installed"))).
	Hint("install the system's package, as with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`")

// bubblewrapSays maps parts of bwrap's messages to what the host refused. The first match counts.
var bubblewrapSays = []struct {
	words string
	step  Step
	errno syscall.Errno
}{
	{"(ENOSPC)", Namespaces, syscall.ENOSPC},
	{"Creating new namespace failed: No space", Namespaces, syscall.ENOSPC},
	{"kernel does not support user namespaces", Namespaces, syscall.EINVAL},
	{"new namespace", Namespaces, syscall.EPERM},
	{"setting up uid map", Mounts, syscall.EPERM},
	{"loopback: Failed RTM_NEW", Mounts, syscall.EPERM},
	{"Failed to make / slave", Mounts, syscall.EPERM},
	{"Failed to mount tmpfs", Mounts, syscall.EPERM},
	{"pivot_root", Mounts, syscall.EPERM},
	{"Can't mount proc", Proc, syscall.EPERM},
}

// ExplainBubblewrap is Explain for an error that may quote bwrap.
func ExplainBubblewrap(err error, host func() Host) error {
	_, said, _ := strings.Cut(err.Error(), "bwrap: ")
	for _, known := range bubblewrapSays {
		if strings.Contains(said, known.words) {
			return Explain(At(known.step, quoted{"bwrap: " + said, known.errno}), host)
		}
	}
	return Explain(err, host)
}

// quoted is another program's message, and the errno behind it.
type quoted struct {
	message string
	errno   syscall.Errno
}

func (q quoted) Error() string { return q.message }

func (q quoted) Unwrap() error { return q.errno }
