//go:build linux

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/parcai/parcai/e2e/internal/rig"
)

func allProcesses() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// daemons returns the processes that run this suite's parcaid.
func daemons() []int {
	return slices.DeleteFunc(allProcesses(), func(pid int) bool {
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		return program != rig.Program("parcaid")
	})
}

// having returns those of the processes that live and have this NAME=VALUE.
func having(variable string, pids []int) []int {
	return slices.DeleteFunc(slices.Clone(pids), func(pid int) bool {
		environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		return !slices.Contains(strings.Split(string(environ), "\x00"), variable)
	})
}

var processState = regexp.MustCompile(`(?s)^\d+ \(.*\) (\S) (\d+) `)

// inspect returns a process's state letter and parent, or "" when it is gone.
func inspect(pid int) (state string, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	match := processState.FindStringSubmatch(string(stat))
	if match == nil {
		return "", 0
	}
	parent, _ = strconv.Atoi(match[2])
	return match[1], parent
}

func alive(pid int) bool {
	state, _ := inspect(pid)
	return state != "" && state != "Z"
}

// family returns a process and all its descendants.
func family(root int) []int {
	children := map[int][]int{}
	for _, pid := range allProcesses() {
		_, parent := inspect(pid)
		children[parent] = append(children[parent], pid)
	}
	members := []int{root}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i]]...)
	}
	return members
}
