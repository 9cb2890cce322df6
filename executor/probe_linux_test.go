package executor

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/internal/plan"
)

// probeFlag makes this binary try one thing, and print "ok" or the errno's name.
const probeFlag = "-probe"

func runProbe() {
	if len(os.Args) < 3 || os.Args[1] != probeFlag {
		return
	}
	err := probes[os.Args[2]](os.Args[3:])
	var errno syscall.Errno
	switch {
	case err == nil:
		fmt.Print("ok")
	case errors.As(err, &errno):
		fmt.Print(unix.ErrnoName(errno))
	default:
		fmt.Print(err)
	}
	syscall.Exit(0)
}

var probes = map[string]func(args []string) error{
	"unconfined-daemon": unconfinedDaemon,
	"dial": func(args []string) error {
		_, err := net.Dial(args[0], args[1])
		return err
	},
	"listen-and-dial": func(args []string) error {
		_, err := net.Dial(args[0], must(net.Listen(args[0], args[1])).Addr().String())
		return err
	},
	// Every argument is zero, so the call does nothing even where it is allowed.
	"syscall": func(args []string) error {
		_, _, errno := unix.Syscall6(uintptr(must(strconv.Atoi(args[0]))), 0, 0, 0, 0, 0, 0)
		return errorOf(errno)
	},
	"socket": func(args []string) error {
		_, err := unix.Socket(must(strconv.Atoi(args[0])), unix.SOCK_STREAM, 0)
		return err
	},
	// On a pipe, an ioctl that gets past the filter fails with ENOTTY.
	"ioctl": func(args []string) error {
		var key byte
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, 1, uintptr(must(strconv.Atoi(args[0]))), uintptr(unsafe.Pointer(&key)))
		return errorOf(errno)
	},
	"pty": func([]string) error {
		_, _, err := pty.Open()
		return err
	},
	"trace-child": func([]string) error {
		runtime.LockOSThread()
		child := must(os.StartProcess("/bin/sleep", []string{"sleep", "60"}, &os.ProcAttr{}))
		return errors.Join(unix.PtraceSeize(child.Pid), child.Kill())
	},
	"rename": func(args []string) error { return syscall.Rename(args[0], args[1]) },
	"renameat2": func(args []string) error {
		dir := int(must(os.Open(args[0])).Fd())
		return unix.Renameat2(dir, args[1], dir, args[2], uint(must(strconv.Atoi(args[3]))))
	},
	"rename-under-signals": renameUnderSignals,
	"rename-often": func(args []string) (err error) {
		for i := must(strconv.Atoi(args[0])); i > 0 && err == nil; i-- {
			err = syscall.Rename(args[1+i%2], args[2-i%2])
		}
		return err
	},
	"map": func(args []string) error {
		for i, flags := range []int{unix.MAP_SHARED, unix.MAP_PRIVATE} {
			file := must(os.OpenFile(args[i], os.O_RDWR, 0))
			must(unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, flags))
			file.Close()
		}
		fmt.Println("mapped")
		time.Sleep(time.Hour)
		return nil
	},
	"daemon": actAsDaemon,
	"holder": func(args []string) error {
		check(os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0))
		_, err := StartHolder(args[0])
		return fmt.Errorf("%s", err.Error())
	},
}

func errorOf(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

// renameUnderSignals renames each of its arguments while the thread is signalled.
func renameUnderSignals(names []string) error {
	runtime.LockOSThread()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGUSR1)
	thread := unix.Gettid()
	go func() {
		for unix.Tgkill(os.Getpid(), thread, syscall.SIGUSR1) == nil {
			time.Sleep(100 * time.Microsecond)
		}
	}()
	for _, name := range names {
		if err := syscall.Rename(name, name+".renamed"); err != nil {
			return err
		}
	}
	return nil
}

// actAsDaemon lists a sandboxed command's descriptors, then leaves a process that
// resists polite signals and holds the FIFO "alive" open.
func actAsDaemon(args []string) error {
	holder := must(StartHolder(args[0]))
	sandbox := must(holder.Launch(plan.Plan{Mounts: append(rootfs.System(), plan.Mount{Kind: plan.Writable, Target: "/tmp", Source: args[1]})}))
	c := shell(`trap '' TERM HUP; ls /proc/$$/fd; echo ready; exec sleep 600 >/tmp/alive`)
	c.Env, c.Stdout = testEnv, os.Stdout
	_, err := must(sandbox.Start(c)).Wait()
	return err
}
