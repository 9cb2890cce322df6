// Package lsof asks the system's lsof which files some processes use, where there is no /proc.
package lsof

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/sys/relpath"
)

const timeout = 10 * time.Second

// OpenFiles maps each path in use at or below the folders to whether it is open for writing.
func OpenFiles(program string, pids []int, below []string) (map[string]bool, error) {
	if len(pids) == 0 {
		return map[string]bool{}, nil
	}
	ids := make([]string, len(pids))
	for i, pid := range pids {
		ids[i] = strconv.Itoa(pid)
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, "-n", "-P", "-w", "-F", "fan", "-p", strings.Join(ids, ","))
	command.Dir, command.Env = "/", []string{"LC_ALL=C"}
	output, err := command.Output()
	// It exits with 1, and says nothing, when one of the processes has ended meanwhile.
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) && exit.ExitCode() == 1 && len(exit.Stderr) == 0 {
		err = nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list open files with %s: %w", program, err)
	}
	return parse(string(output), below), nil
}

// parse reads one field a line: f begins a file, a is its access mode and n its name.
func parse(output string, below []string) map[string]bool {
	open := map[string]bool{}
	writing := false
	for line := range strings.SplitSeq(output, "\n") {
		switch {
		case strings.HasPrefix(line, "f"):
			writing = false
		case line == "aw" || line == "au":
			writing = true
		case strings.HasPrefix(line, "n/"):
			// A caret, and in some versions a backslash, may also stand for itself.
			for _, name := range []string{line[1:], unescape(backslashed(), line[1:]), unescape(escaped(), line[1:])} {
				if slices.ContainsFunc(below, func(folder string) bool { return relpath.Holds(folder, name) }) {
					open[name] = open[name] || writing
				}
			}
		}
	}
	return open
}

const backslashEscape = `\\(x[0-9a-f]{2}|[bfnrt\\])`

var (
	backslashed = lazy.Regexp(backslashEscape)
	escaped     = lazy.Regexp(backslashEscape + `|\^[?-_]`)
)

func unescape(escapes *regexp.Regexp, name string) string {
	return escapes.ReplaceAllStringFunc(name, func(escape string) string {
		if escape[0] == '^' {
			return string([]byte{escape[1] ^ 0x40})
		}
		value, _, _, _ := strconv.UnquoteChar(escape, 0)
		return string([]byte{byte(value)})
	})
}
