package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// withIdleCost adds a remark on what the daemon and its helpers use once the runs are over.
func withIdleCost(subject setUp) setUp {
	return func(l *lab) (side, error) {
		s, err := subject(l)
		s.remark = l.idleCost
		return s, err
	}
}

func (l *lab) daemonPID() (string, error) {
	var daemon struct{ PID int }
	err := l.query(&daemon, l.dir, "daemon", "status")
	return strconv.Itoa(daemon.PID), err
}

func (l *lab) idleCost() (string, error) {
	const settling, watched = 4 * time.Second, 5 * time.Second
	pid, err := l.daemonPID()
	if err != nil {
		return "", err
	}
	time.Sleep(settling)
	family := withDescendants(pid)
	wakings := func() int { return sumOver(family, "task/*/status", `(?m)^voluntary_ctxt_switches:\s+(\d+)`) }
	before := wakings()
	time.Sleep(watched)
	for _, pid := range family {
		if _, err := os.ReadFile("/proc/" + pid + "/smaps_rollup"); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("the idle daemon and its %d helpers then held %.1f MiB (PSS), and their threads woke %d times in %s",
		len(family)-1, float64(sumOver(family, "smaps_rollup", `(?m)^Pss:\s+(\d+)`))/1024, wakings()-before, watched), nil
}

func withDescendants(pid string) []string {
	family := []string{pid}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			family = append(family, withDescendants(child)...)
		}
	}
	return family
}

// sumOver adds up a number in some files of each process.
func sumOver(pids []string, files, pattern string) (sum int) {
	number := regexp.MustCompile(pattern)
	for _, pid := range pids {
		paths, _ := filepath.Glob("/proc/" + pid + "/" + files)
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			if match := number.FindSubmatch(text); match != nil {
				n, _ := strconv.Atoi(string(match[1]))
				sum += n
			}
		}
	}
	return sum
}

func (l *lab) daemonPeakMiB() (float64, error) {
	pid, err := l.daemonPID()
	if err != nil {
		return 0, err
	}
	return peakMiB(pid)
}

func peakMiB(pid string) (float64, error) {
	kibibytes := sumOver([]string{pid}, "status", `VmHWM:\s*(\d+) kB`)
	if kibibytes == 0 {
		return 0, fmt.Errorf("the peak memory of process %s is unknown", pid)
	}
	return float64(kibibytes) / 1024, nil
}
