package accidents

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/testkit"
)

// operations call arm where the kills begin.
var operations = map[string]func(s *session, arm func()){
	"command": func(s *session, arm func()) {
		activity := s.begin(nil, work)
		arm()
		s.end(activity)
		check(s.Settle(false))
	},
	"exec-apply": func(s *session, arm func()) {
		activity := s.begin(nil, work)
		s.End(activity, false)
		arm()
		must(s.Apply(clone.ApplyOptions{Automatic: true}))
		s.Leave()
	},
	"undo": func(s *session, arm func()) {
		s.command(work)
		arm()
		must(s.undo(timeline.Choice{}))
	},
	"undo-apply": func(s *session, arm func()) {
		s.command(work)
		must(s.Apply(clone.ApplyOptions{}))
		arm()
		must(s.undo(timeline.Choice{}))
	},
	"redo": func(s *session, arm func()) {
		s.command(work)
		must(s.undo(timeline.Choice{}))
		arm()
		must(s.undo(timeline.Choice{Redo: true}))
	},
	"save-guard": func(s *session, arm func()) {
		arm()
		must(s.Guard(history.Scope{Home: []string{"."}}, "a command"))
	},
	"guarded": func(s *session, arm func()) {
		activity := s.begin(must(s.Guard(history.Scope{Home: []string{"."}}, "a command")), nil)
		files{"notes": "overwritten"}.writeTo(s.home())
		arm()
		s.end(activity)
	},
}

// dieAtCall kills this process as it is about to make, rename or remove a file for the nth time from now.
func dieAtCall(n int) {
	const load, jumpIf, jumpIfSet, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET, unix.BPF_RET
	const number, thirdArgument = 0, 32
	program := []unix.SockFilter{{Code: load, K: number}}
	for _, call := range []uint32{unix.SYS_MKDIRAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT, unix.SYS_LINKAT, unix.SYS_SYMLINKAT} {
		program = append(program, unix.SockFilter{Code: jumpIf, K: call, Jf: 1}, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	program = append(program, []unix.SockFilter{
		{Code: jumpIf, K: unix.SYS_OPENAT, Jf: 3}, {Code: load, K: thirdArgument}, {Code: jumpIfSet, K: unix.O_CREAT, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF}, {Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}...)
	runtime.LockOSThread()
	check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})))
	if errno != 0 {
		panic(errno)
	}
	go func() {
		for {
			var request [10]uint64
			if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&request))); errno != 0 {
				continue
			}
			if n == 0 {
				check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
			}
			response := struct {
				id, _    uint64
				_, flags uint32
			}{id: request[0], flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			// A call that a signal has interrupted comes again.
			if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response))); errno == 0 {
				n--
			}
		}
	}()
}

func beKilled(args []string) {
	s, arm := newSession(args[0], args[0]+"/state", clone.Kind(args[1])), func() { dieAtCall(must(strconv.Atoi(args[3]))) }
	if args[2] == "sweep" {
		s.sweep(arm)
		return
	}
	s.prepare()
	operations[args[2]](s, arm)
}

// afterEachKill gives inspect what a kill at each call of an operation leaves, and last what the whole operation does.
func afterEachKill(t *testing.T, kind clone.Kind, operation string, inspect func(s *session, n int)) {
	folder := testkit.TempDir(t)
	for n, killed := 0, true; killed && !t.Failed(); n++ {
		top := filepath.Join(folder, strconv.Itoa(n))
		command := child("killed", top, string(kind), operation, strconv.Itoa(n))
		output, err := command.CombinedOutput()
		killed = err != nil
		if killed && command.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL || !killed && n < 3 {
			t.Fatalf("call %d: %v\n%s", n, err, output)
		}
		s := newSession(top, top+"/state", kind)
		s.start()
		inspect(s, n)
		s.stop()
		if !killed {
			t.Logf("%d kills", n)
		}
	}
}

// unwind undoes all, and returns the states on the way, without repeats.
func (s *session) unwind(t *testing.T, n int) []state {
	states := []state{s.look()}
	for undid := true; undid; states = append(states, s.look()) {
		var err error
		if undid, err = s.undo(timeline.Choice{}); err != nil {
			t.Fatalf("call %d: %v", n, err)
		}
	}
	return slices.Compact(states)
}

func TestAKillAtEachCallLeavesEveryStepWhole(t *testing.T) {
	for _, kind := range []clone.Kind{clone.Overlay, clone.Copy} {
		for name, operation := range operations {
			t.Run(fmt.Sprint(kind, "/", name), func(t *testing.T) {
				t.Parallel()
				// Without a kill, to learn the states that are whole.
				top := testkit.TempDir(t)
				s := newSession(top, top+"/state", kind)
				first, second := s.prepare()
				var before state
				operation(s, func() { before = s.look() })
				after := s.look()
				whole := append(s.unwind(t, -1), before)
				s.stop()
				afterEachKill(t, kind, name, func(s *session, n int) {
					conflicts := len(slices.DeleteFunc(must(s.Status(nil)).Changes, func(change clone.Change) bool { return !change.Conflict }))
					states := s.unwind(t, n)
					isPartial := func(one state) bool { return !slices.Contains(whole, one) }
					if states[0] != before && states[0] != after || slices.ContainsFunc(states, isPartial) || !slices.Contains(states, second) || states[len(states)-1] != first {
						t.Errorf("call %d: undo goes through %v\nof %v", n, states, whole)
					}
					if said := s.said(); said != "" || len(s.Stranded()) > 0 || conflicts > 0 || clone.WasInterrupted(s.state) {
						t.Errorf("call %d: it says %q, and has %d conflicts and %q", n, said, conflicts, s.stored())
					}
				})
			})
		}
	}
}

// sweep has the history drop step 1 and 2's large file, and then those steps too. Step 3's file stays staged, and 4's is small.
func (s *session) sweep(arm func()) {
	s.start()
	s.command(files{"big": strings.Repeat("b", 2<<20), "medium": strings.Repeat("m", 900<<10)})
	s.command(files{"big": "", "medium": ""})
	s.command(files{"staged": long("staged"), "small": "first"})
	s.command(files{"small": "second"})
	s.stop()
	h := must(history.Open(history.Config{Folder: s.timeline(""), Project: s.project(), Notify: func(problem.Notice) {}}))
	h.SetBudget(800 << 10)
	now := time.Now()
	h.Prune(now, true)
	h.Told(now)
	arm()
	h.Prune(now.Add(48*time.Hour), true)
}

func TestAKillAtEachCallOfASweepLeavesNoFalsePromise(t *testing.T) {
	t.Parallel()
	var steps []timeline.Step
	afterEachKill(t, clone.Copy, "sweep", func(s *session, n int) {
		steps = s.Steps()
		s.command(files{"staged": ""})
		must(s.undo(timeline.Choice{}))
		must(s.undo(timeline.Choice{}))
		if view := s.look().view; view != " small=first(5) staged=stagedstaged(307200)" {
			t.Errorf("call %d: the view has%s", n, view)
		}
		if i := slices.IndexFunc(steps, func(step timeline.Step) bool { return step.ID == 2 }); i >= 0 {
			if _, err := s.undo(timeline.Choice{Step: 2}); err != nil && !steps[i].Dropped {
				t.Errorf("call %d: step 2 was promised: %v", n, err)
			}
		}
		if len(s.Stranded()) > 0 {
			t.Errorf("call %d: it has %q", n, s.stored())
		}
	})
	if len(steps) != 2 {
		t.Errorf("the whole sweep left %v", steps)
	}
}
