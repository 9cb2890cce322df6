//go:build unix

package cli

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/cli/console"
	"github.com/parcai/parcai/internal/problem"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	// grace is how long a command has after a signal, where nothing else would
	// end the wait: see supervise.
	grace = 2 * time.Second
	// stopDelay is ample for a stop to reach every thread.
	stopDelay = 100 * time.Millisecond
)

// endingSignals leaves out those that a local command would ignore too: under nohup, or in a script's background.
func endingSignals() []os.Signal {
	return append(slices.DeleteFunc([]os.Signal{syscall.SIGINT, syscall.SIGHUP}, signal.Ignored), syscall.SIGTERM)
}

func (j *job) signalsToCatch() []os.Signal {
	// With SIGPIPE caught, a closed stdout is an error, not a death in raw mode.
	signals := append(endingSignals(), syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGPIPE)
	if j.start.GetTerminal() != nil {
		signals = append(signals, syscall.SIGWINCH)
	}
	// Go cannot give SIGTSTP its default action back, which console.StopJob needs.
	if j.raw != nil {
		return append(signals, syscall.SIGCONT)
	}
	return append(signals, syscall.SIGTSTP)
}

// deadlines bound the wait for the daemon after a signal. Each runs from the first signal of its kind.
type deadlines struct {
	// early came before the start, and ending is one that usually ends a command.
	early, ending syscall.Signal
	answer, grace <-chan time.Time
}

// supervise relays signals until the call ends.
func (j *job) supervise(done <-chan callResult) (*parcaiv1.Exit, error) {
	var called bool
	var waits deadlines
	var terminalRetry, trueSize <-chan time.Time
	for {
		select {
		case <-j.calling:
			called = true
		case result := <-done:
			return result.exit, result.err
		case redraw := <-j.uncovered():
			trueSize = j.resumeSize(redraw)
		case <-trueSize:
			j.resize()
		case <-j.suspended:
			j.uncover()
			j.stop()
			terminalRetry = j.reclaimTerminal()
			offer(j.signals, "CONT")
		case <-terminalRetry:
			terminalRetry = j.reclaimTerminal()
		case <-waits.answer:
			// The daemon has neither started the command nor given it up.
			if !j.started.Load() {
				return nil, signalStatus(waits.early)
			}
		case <-waits.grace:
			// In raw mode a signal is no key: it was meant for this process, and a
			// shell would ignore it. And the command's exit cannot get past output
			// that nobody reads.
			if j.raw != nil || j.outputStuck() {
				return nil, signalStatus(waits.ending)
			}
			waits.grace = nil
		case caught := <-j.caught:
			switch s := caught.(syscall.Signal); s {
			case syscall.SIGPIPE:
			case syscall.SIGWINCH:
				j.resize()
			case syscall.SIGCONT:
				terminalRetry = j.reclaimTerminal()
			case syscall.SIGTSTP:
				j.suspend(called)
			default:
				if !j.pass(s, called, &waits) {
					return nil, signalStatus(s)
				}
			}
		}
	}
}

// pass gives a signal to the open question, or else to the command. It reports false if there is neither yet.
func (j *job) pass(s syscall.Signal, called bool, waits *deadlines) bool {
	if j.refuseBy(s) {
		return true
	}
	if called {
		j.forward(s, waits)
	}
	return called
}

func (j *job) forward(s syscall.Signal, waits *deadlines) {
	if !j.started.Load() && waits.answer == nil {
		waits.early, waits.answer = s, time.After(grace)
	}
	offer(j.signals, strings.TrimPrefix(unix.SignalName(s), "SIG"))
	j.dismissed = j.dismissed || s == syscall.SIGTERM || s == syscall.SIGHUP
	if s != syscall.SIGUSR1 && s != syscall.SIGUSR2 && waits.grace == nil {
		waits.ending, waits.grace = s, time.After(grace)
	}
}

// refuseBy reports whether the signal was a Ctrl-C that answered a question with no.
func (j *job) refuseBy(s syscall.Signal) bool {
	refuse := j.refuse.Load()
	if refuse == nil || s != syscall.SIGINT {
		return false
	}
	(*refuse)(nil)
	return true
}

func (j *job) outputStuck() bool { return j.stdout.stuck(grace/2) || j.stderr.stuck(grace/2) }

// suspend stops the command. This process follows when that has been done.
func (j *job) suspend(called bool) {
	if called {
		offer(j.signals, "STOP")
	} else {
		j.stop()
	}
}

// stop stops this process, and returns once it has been continued.
func (j *job) stop() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if j.raw != nil {
		j.raw.Leave()
		console.StopJob(syscall.Stdin)
	} else {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	}
	select {
	case <-continued:
	case <-time.After(stopDelay):
	}
}

// reclaimTerminal goes raw again after a stop. In the background it returns
// when to try next.
func (j *job) reclaimTerminal() <-chan time.Time {
	if j.raw != nil && j.started.Load() && errors.Is(j.raw.Enter(), console.ErrBackground) {
		return time.After(console.BackgroundPoll)
	}
	if j.start.GetTerminal() != nil {
		j.resize()
	}
	return nil
}

// resize waits for the end of a prompt over an agent, which might ask the terminal something and get no reply.
func (j *job) resize() {
	if !j.covered() {
		j.sendSize(terminalSize())
	}
}

// sendSize replaces any size that is still waiting to be sent.
func (j *job) sendSize(size *parcaiv1.TerminalSize) {
	select {
	case <-j.sizes:
	default:
	}
	j.sizes <- size
}

func (j *job) onStarted() error {
	j.clearProgress()
	j.started.Store(true)
	if j.raw == nil {
		return nil
	}
	if j.overlay != nil {
		j.overlay.relay(j.keys)
	}
	err := j.raw.Enter()
	if errors.Is(err, console.ErrBackground) {
		offer(j.caught, os.Signal(syscall.SIGCONT)) // makes supervise wait for the terminal
		return nil
	}
	if err != nil {
		return problem.New("cannot put the terminal in raw mode: %w", err).Hint("run with -t=false")
	}
	return nil
}
