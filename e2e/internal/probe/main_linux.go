// Probe does what tests need beyond sh, inside a sandbox and outside it.
package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"
)

var probes = map[string]func(args []string) error{
	// serve NETWORK ADDRESS FILE greets every caller, and writes its address to FILE.
	"serve": func(args []string) error {
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		if err := os.WriteFile(args[2], []byte(listener.Addr().String()), 0o644); err != nil {
			return err
		}
		for {
			caller, err := listener.Accept()
			if err != nil {
				return err
			}
			fmt.Println("served a caller")
			fmt.Fprintln(caller, "hello")
			caller.Close()
		}
	},
	// fetch NETWORK ADDRESS prints what a server says.
	"fetch": func(args []string) error {
		server, err := net.Dial(args[0], args[1])
		if err == nil {
			_, err = io.Copy(os.Stdout, server)
		}
		return err
	},
	// connect SOCKET only connects.
	"connect": func(args []string) error {
		_, err := net.Dial("unix", args[0])
		return err
	},
	// keyctl makes a call that every sandbox refuses, and that changes nothing.
	"keyctl": func([]string) error {
		const noSuchOperation = 1 << 20
		if _, _, errno := syscall.Syscall(syscall.SYS_KEYCTL, noSuchOperation, 0, 0); errno != syscall.EOPNOTSUPP {
			return errno
		}
		return nil
	},
	// alive PID succeeds while signal 0 reaches the process.
	"alive": func(args []string) error {
		pid, err := strconv.Atoi(args[0])
		if err != nil || pid <= 0 {
			return errors.New("not a process id")
		}
		return syscall.Kill(pid, 0)
	},
}

func main() {
	if len(os.Args) < 2 || probes[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: probe NAME ARG...")
		os.Exit(2)
	}
	if err := probes[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "probe:", err)
		os.Exit(1)
	}
}
