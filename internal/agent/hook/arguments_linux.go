package hook

import (
	"os"
	"strconv"
	"strings"
)

func argumentsOf(pid int) ([]string, error) {
	line, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return strings.Split(string(line), "\x00"), err
}

func onTerminal(pid int) bool {
	input, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/0")
	return strings.HasPrefix(input, "/dev/pts/") || strings.HasPrefix(input, "/dev/tty")
}
