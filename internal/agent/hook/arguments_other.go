//go:build !linux

package hook

import (
	"os/exec"
	"strconv"
	"strings"
)

func argumentsOf(pid int) ([]string, error) {
	line, err := exec.Command("/bin/ps", "-ww", "-o", "args=", "-p", strconv.Itoa(pid)).Output()
	return strings.Fields(string(line)), err
}

func onTerminal(pid int) bool {
	name, _ := exec.Command("/bin/ps", "-o", "tty=", "-p", strconv.Itoa(pid)).Output()
	return strings.HasPrefix(string(name), "tty")
}
