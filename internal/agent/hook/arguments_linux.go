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
