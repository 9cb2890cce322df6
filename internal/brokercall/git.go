package brokercall

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// The verbs by which git reaches its remotes: in place of ssh, of the program that serves a folder, and of a credential helper.
const (
	GitSSH    = "git-ssh"
	GitFolder = "git-folder"
	GitLogin  = "git-login"
)

// NotServed is GitFolder's exit code for a folder that git has to find in the sandbox.
const NotServed = 254

// Git serves a call by git, and reports whether args are one. The daemon
// gets git's folder and its GIT_PROTOCOL ahead of the arguments.
func Git(args []string) (code int, served bool) {
	if len(args) < 2 || args[0] != GitSSH && args[0] != GitFolder && args[0] != GitLogin {
		return 0, false
	}
	dir, _ := os.Getwd()
	code = Call(args[0], append([]string{dir, os.Getenv("GIT_PROTOCOL")}, args[1:]...), os.Stdin, os.Stdout, os.Stderr)
	if args[0] != GitFolder || code != NotServed {
		return code, true
	}
	service := exec.Command("git", append([]string{strings.TrimPrefix(args[1], "git-")}, args[2:]...)...)
	service.Stdin, service.Stdout, service.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := service.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		fmt.Fprintln(os.Stderr, "parcai:", err)
	}
	return service.ProcessState.ExitCode(), true
}
