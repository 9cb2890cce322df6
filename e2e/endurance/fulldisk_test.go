//go:build endurance && linux

package endurance

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

const (
	listFiles = `find . -type f | sort | xargs cksum`
	stage     = `seq 3000 >>edited; rm deleted; mkdir -p new/deep; seq 12000 >new/deep/file`
)

// files is what a command sees of the project, and what the host has.
type files struct{ View, Host string }

func filesOf(t *testing.T, w *rig.World) files {
	t.Helper()
	// First, since it is the next daemon that finishes or rolls back what a killed one began.
	view := w.Run("exec", "-c", listFiles)
	host, err := w.Command("/bin/sh", "-c", listFiles).Output()
	rig.Check(t, err)
	return files{view, string(host)}
}

func try(w *rig.World, args ...string) (said string, ok bool) {
	out, err := w.Ctl(args...).CombinedOutput()
	return string(out), err == nil
}

var causeAndStep = regexp.MustCompile(`(?is)no space left on device.*\nhint: [^\n]*free `)

// An operation is the last of some commands. Done twice, it leaves what it leaves when done once.
type operation struct {
	name     string
	commands [][]string
}

var operations = []operation{
	{"first exec", [][]string{{"exec", "--", "cp", "edited", "copy"}}},
	{"exec", [][]string{{"exec", "-c", stage}, {"exec", "--", "cp", "edited", "copy"}}},
	{"cold exec", [][]string{{"exec", "-c", stage}, {"daemon", "stop"}, {"exec", "--", "cp", "edited", "copy"}}},
	{"exec --apply", [][]string{{"exec", "--apply", "-c", stage}, {"exec", "--apply", "--", "cp", "edited", "copy"}}},
	{"exec rm", [][]string{{"exec", "-c", stage}, {"exec", "--", "rm", "-rf", "new"}}},
	{"apply", [][]string{{"exec", "-c", stage}, {"apply"}}},
	{"discard", [][]string{{"exec", "-c", stage}, {"discard"}}},
	{"checkpoint", [][]string{{"exec", "-c", stage}, {"checkpoint"}}},
	{"undo apply", [][]string{{"exec", "-c", stage}, {"apply"}, {"undo"}}},
	{"undo discard", [][]string{{"exec", "-c", stage}, {"discard"}, {"undo"}}},
}

// prepare makes a new project and session, and returns the operation's own command.
func (o operation) prepare(t *testing.T, w *rig.World) []string {
	t.Helper()
	for _, name := range []string{"copy", "new"} {
		testkit.RemoveAll(w.Project + "/" + name)
	}
	for _, name := range []string{"edited", "deleted", "untouched"} {
		w.Write(name, strings.Repeat("the host's "+name+"\n", 500))
	}
	last := len(o.commands) - 1
	for _, args := range o.commands[:last] {
		w.Run(args...)
	}
	return o.commands[last]
}

// squeeze gives the operation ever more room, until it fits.
func (o operation) squeeze(t *testing.T, w *rig.World, d disk, of shortage) {
	cloneKind := func() string {
		return regexp.MustCompile(`clone: \w+`).FindString(fmt.Sprint(try(w, "exec", "--verbose", "--", "true")))
	}
	w.Run(o.prepare(t, w)...)
	want, kind := filesOf(t, w), cloneKind()
	for room, fits := 0, false; !fits; room += 1 + room/5 {
		w.Run("session", "rm", "--force")
		args := o.prepare(t, w)
		free := d.fill(t, of, room)
		var said string
		said, fits = try(w, args...)
		free()
		if !fits {
			if !causeAndStep.MatchString(said) {
				t.Errorf("with room for %d, the cause or the next step is missing:\n%s", room, said)
			}
			w.Run(args...)
		}
		if got, status := filesOf(t, w), w.Run("status", "--json"); got != want || strings.Contains(status, `"conflict":true`) || cloneKind() != kind {
			t.Errorf("with room for %d, after\n%sthere is %+v\nand not %+v\n%s%s", room, said, got, want, status, cloneKind())
		}
	}
	w.Run("session", "rm", "--force")
}

func squeezeAll(t *testing.T, what string) {
	onSmallDisk(t, func(d disk) {
		for _, of := range []shortage{blocks, inodes} {
			for _, o := range operations {
				t.Run(string(of)+"/"+o.name, func(t *testing.T) { o.squeeze(t, d.world(t, what), d, of) })
			}
		}
	})
}

func TestAFullStateFolderLosesNothing(t *testing.T) { squeezeAll(t, "state") }

func TestAFullProjectLosesNothing(t *testing.T) { squeezeAll(t, "project") }

func TestTheFirstDaemonStartsOnceThereIsRoom(t *testing.T) {
	onSmallDisk(t, func(d disk) {
		for _, of := range []shortage{blocks, inodes} {
			for room, fits := 0, false; !fits; room++ {
				t.Run(fmt.Sprint(of, room), func(t *testing.T) {
					w := d.world(t, "state")
					free := d.fill(t, of, room)
					var said string
					said, fits = try(w, "daemon", "start")
					if free(); !fits && !causeAndStep.MatchString(said) {
						t.Errorf("the cause or the next step is missing:\n%s", said)
					}
					if said, ok := try(w, "exec", "--", "true"); !ok || strings.Contains(said, "damaged") {
						t.Errorf("with room again: %s", said)
					}
				})
			}
		}
	})
}

func TestASessionThatFilledTheDiskCanBeRemoved(t *testing.T) {
	onSmallDisk(t, func(d disk) {
		for _, flood := range []string{"cat /dev/zero >/tmp/big", "cat /dev/zero >big", "cd /tmp; seq 5000 | xargs touch 2>&1 | tail -1 >&2; false"} {
			for _, stop := range []string{"status", "stop"} {
				t.Run(flood+", "+stop, func(t *testing.T) {
					w := d.world(t, "state")
					w.Run("exec", "--session", "other", "-c", "echo staged >draft")
					if said, ok := try(w, "exec", "-c", flood); ok || !causeAndStep.MatchString(said) {
						t.Errorf("the flood: %s", said)
					}
					w.Run("daemon", stop)
					// Whatever the daemon gave back is taken too.
					if err := os.WriteFile(w.State+"/rest", make([]byte, diskBytes), 0o600); !errors.Is(err, syscall.ENOSPC) {
						t.Fatalf("the disk is not full: %v", err)
					}
					w.Run("session", "list")
					if said, ok := try(w, "session", "rm", "other"); ok {
						t.Fatalf("staged changes were removed: %s", said)
					}
					w.Run("session", "rm", "--force")
					rig.Check(t, os.RemoveAll(w.State+"/rest"))
					if got := w.Run("exec", "--session", "other", "--", "cat", "draft"); got != "staged\n" {
						t.Errorf("the other session has %q", got)
					}
				})
			}
		}
	})
}

func TestTheLogsOutlastAFullDisk(t *testing.T) {
	onSmallDisk(t, func(d disk) {
		w := d.world(t, "state")
		w.Run("exec", "--", "true")
		free, count := d.fill(t, blocks, 0), 0
		// Each log has some room left in the blocks that it has.
		await := func(words string, provoke func()) {
			rig.Eventually(t, words, func() bool {
				provoke()
				count++
				said, ok := try(w, "exec", "--", "true", "marked", strings.Repeat("long ", 2000))
				if !ok || said != "" && !causeAndStep.MatchString(said) {
					t.Fatal(said)
				}
				return strings.Contains(said, words)
			})
		}
		await("the audit trail", func() {})
		await("parcaid.log", func() { try(w, "session", "stop", strings.Repeat("x", 2000)) })
		if said, ok := try(w, "log"); !ok && !causeAndStep.MatchString(said) {
			t.Errorf("log: %s", said)
		}
		free()
		if got := strings.Count(w.Run("log", "--json", "-n", "0"), "marked"); got != count {
			t.Errorf("the audit trail has %d of %d commands", got, count)
		}
		if w.Run("daemon", "stop"); !strings.Contains(w.Read(w.State+"/logs/parcaid.log"), `"stopped"`) {
			t.Error("the daemon's log did not go on")
		}
	})
}
