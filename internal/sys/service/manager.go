package service

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
)

// managerTimeout outlasts systemd's own wait for a unit to stop.
const managerTimeout = 2 * time.Minute

// ask runs the manager's control program, and returns what it printed.
func (s Service) ask(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, managerTimeout)
	defer cancel()
	argv := append([]string{"systemctl", "--user"}, args...)
	if s.Manager == Launchd {
		argv = append([]string{"launchctl"}, args...)
	}
	var stderr strings.Builder
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Stderr, command.WaitDelay = &stderr, time.Second
	out, err := command.Output()
	if err == nil {
		return strings.TrimSuffix(string(out), "\n"), nil
	}
	if said := strings.Fields(stderr.String()); len(said) > 0 {
		return "", fmt.Errorf("`%s` said: %s", strings.Join(argv, " "), strings.Join(said, " "))
	}
	return "", fmt.Errorf("`%s`: %w", strings.Join(argv, " "), err)
}

func (s Service) tell(ctx context.Context, args ...string) error {
	_, err := s.ask(ctx, args...)
	return err
}

func domain() string { return fmt.Sprint("gui/", os.Geteuid()) }

func agent() string { return domain() + "/" + label }

// reach fails where the user has no manager.
func (s Service) reach(ctx context.Context) error {
	const needless = "parcai needs no service, since parcaictl starts the daemon itself; "
	args := []string{"show", "--property=Version"}
	fix := "for one, log in directly (not through su or sudo), and on WSL2 set systemd=true under [boot] in /etc/wsl.conf"
	if s.Manager == Launchd {
		args, fix = []string{"print", domain()}, "for one, log in at the Mac's screen"
	}
	if err := s.tell(ctx, args...); err != nil {
		return problem.New("no %s runs for this user, so nothing was changed (%w)", s.Manager, err).Hint("%s", needless+fix)
	}
	return nil
}

// active reports whether the manager holds the socket, or has loaded the agent.
func (s Service) active(ctx context.Context) bool {
	if s.Manager == Launchd {
		return s.tell(ctx, "print", agent()) == nil
	}
	return s.tell(ctx, "is-active", socketUnit) == nil
}

func (s Service) enabled(ctx context.Context) bool {
	return s.Manager == Launchd || s.tell(ctx, "is-enabled", socketUnit) == nil
}

func (s Service) reload(ctx context.Context) error {
	if s.Manager == Launchd {
		return nil
	}
	return s.tell(ctx, "daemon-reload")
}

// enable makes the service start at login. It disturbs no running daemon.
func (s Service) enable(ctx context.Context) error {
	if s.Manager == Launchd {
		return s.tell(ctx, "enable", agent())
	}
	if err := s.reload(ctx); err != nil {
		return err
	}
	// The manager has its own XDG_CONFIG_HOME, and might enable a package's units instead.
	for _, path := range s.paths() {
		loaded, err := s.ask(ctx, "show", "--property=FragmentPath", "--value", filepath.Base(path))
		if err != nil {
			return err
		}
		if !hostpath.Same(loaded, path) {
			return problem.New("systemd does not read %s", path).
				Hint("run this with the HOME and XDG_CONFIG_HOME that `systemctl --user show-environment` prints")
		}
	}
	return s.tell(ctx, "enable", socketUnit)
}

func (s Service) disable(ctx context.Context) error {
	if s.Manager == Launchd {
		return nil // launchd would remember that for good. Removing the file is enough.
	}
	return s.tell(ctx, "disable", socketUnit)
}

func (s Service) start(ctx context.Context) error {
	if s.Manager == Launchd {
		if s.active(ctx) {
			return s.tell(ctx, "kickstart", agent())
		}
		return s.tell(ctx, "bootstrap", domain(), s.paths()[0])
	}
	// This fails for a unit that is not loaded, and so has no failure to forget.
	_ = s.tell(ctx, "reset-failed", socketUnit, serviceUnit)
	// An active socket whose file was removed needs more than "start".
	return s.tell(ctx, "restart", socketUnit)
}

func (s Service) stop(ctx context.Context) error {
	if s.Manager == Systemd {
		return s.tell(ctx, "stop", socketUnit, serviceUnit)
	}
	if !s.active(ctx) {
		return nil
	}
	return s.tell(ctx, "bootout", agent())
}
