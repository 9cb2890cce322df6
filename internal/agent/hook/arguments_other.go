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
