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

	"github.com/parcai/parcai/internal/sys/relpath"
)

// Program is where macOS has it.
const Program = "/usr/sbin/lsof"

// File is one that a process uses.
type File struct {
	PID, Command string
	// name has lsof's escapes.
	name          string
	Writing       bool
	Device, Inode uint64
}

// List returns the files that lsof's options select, also beside an error.
func List(program string, timeout time.Duration, options ...string) (files []File, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, append([]string{"-nPw", "-F", "pcfaDin"}, options...)...)
	command.Dir, command.Env = "/", []string{"LC_ALL=C"}
	output, err := command.Output()
	// It exits with 1, and says nothing, when one of the processes has ended meanwhile.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 && len(exit.Stderr) == 0 {
		err = nil
	}
	// Each line is a field, which its first letter names. A file's begin with f and end with n.
	var file File
	for line := range strings.Lines(string(output)) {
		switch value := strings.TrimSuffix(line[1:], "\n"); line[0] {
		case 'p':
			file.PID = value
		case 'c':
			file.Command = value
		case 'f':
			file = File{PID: file.PID, Command: file.Command}
		case 'a':
			file.Writing = value == "w" || value == "u"
		case 'D':
			file.Device, _ = strconv.ParseUint(value, 0, 64)
		case 'i':
			file.Inode, _ = strconv.ParseUint(value, 10, 64)
		case 'n':
			file.name = value
			files = append(files, file)
		}
	}
	return files, err
}

// OpenFiles maps each path in use at or below the folders to whether it is open for writing.
func OpenFiles(program string, pids []int, below []string) (map[string]bool, error) {
	open := map[string]bool{}
	if len(pids) == 0 {
		return open, nil
	}
	files, err := List(program, 10*time.Second, "-p", joined(pids))
	if err != nil {
		return nil, fmt.Errorf("cannot list open files with %s: %w", program, err)
	}
	backslashed, escaped := regexp.MustCompile(backslashEscape), regexp.MustCompile(backslashEscape+`|\^[?-_]`)
	for _, file := range files {
		// A caret, and in some versions a backslash, may also stand for itself.
		for _, name := range []string{file.name, unescape(backslashed, file.name), unescape(escaped, file.name)} {
			if slices.ContainsFunc(below, func(folder string) bool { return relpath.Holds(folder, name) }) {
				open[name] = open[name] || file.Writing
			}
		}
	}
	return open, nil
}

// ListeningPorts returns the TCP ports that processes listen on.
func ListeningPorts(program string, pids []int) (ports []uint16, _ error) {
	if len(pids) == 0 {
		return nil, nil
	}
	files, err := List(program, 10*time.Second, "-a", "-p", joined(pids), "-iTCP", "-sTCP:LISTEN")
	for _, file := range files {
		if port, err := strconv.ParseUint(file.name[strings.LastIndexByte(file.name, ':')+1:], 10, 16); err == nil {
			ports = append(ports, uint16(port))
		}
	}
	return ports, err
}

func joined(pids []int) string {
	ids := make([]string, len(pids))
	for i, pid := range pids {
		ids[i] = strconv.Itoa(pid)
	}
	return strings.Join(ids, ",")
}

const backslashEscape = `\\(x[0-9a-f]{2}|[bfnrt\\])`

func unescape(escapes *regexp.Regexp, name string) string {
	return escapes.ReplaceAllStringFunc(name, func(escape string) string {
		if escape[0] == '^' {
			return string([]byte{escape[1] ^ 0x40})
		}
		value, _, _, _ := strconv.UnquoteChar(escape, 0)
		return string([]byte{byte(value)})
	})
}
