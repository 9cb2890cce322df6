package accidents

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/testkit"
)

func TestAFullDiskFailsAStepWholeUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	command := child("full", testkit.TempDir(t))
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := command.CombinedOutput()
	if command.ProcessState == nil {
		testkit.Missing(t, "no user namespace: "+err.Error())
	}
	if err != nil || strings.Count(string(output), "full ") < 10 {
		t.Errorf("%v\n%s", err, output)
	}
}

// fillDisk records a command with ever more room, in blocks and then in inodes, until it fits.
func fillDisk(args []string) {
	packed := many("packed")
	maps.Copy(packed, work)
	for _, written := range []files{work, packed} {
		for _, limit := range []func(disk syscall.Statfs_t, room uint64) string{
			func(disk syscall.Statfs_t, room uint64) string {
				return fmt.Sprint("nr_blocks=", disk.Blocks-disk.Bfree+room)
			},
			func(disk syscall.Statfs_t, room uint64) string {
				return fmt.Sprint("nr_inodes=", disk.Files-disk.Ffree+room)
			},
		} {
			for room, fits := uint64(0), false; !fits; room += 1 + room/3 {
				fits = squeeze(args[0], written, func(disk syscall.Statfs_t) string { return limit(disk, room) })
			}
		}
	}
}

func squeeze(top string, written files, limit func(syscall.Statfs_t) string) (fits bool) {
	const roomy = "size=100m,nr_inodes=1000"
	check(syscall.Mount("tmpfs", top, "tmpfs", 0, roomy))
	defer func() { check(syscall.Unmount(top, syscall.MNT_DETACH)) }()
	s := newSession(top, top+"/state", clone.Copy)
	_, before := s.prepare()
	defer s.stop()
	s.SetBudget(50 << 20)
	activity := s.begin(nil, written)
	stored := s.stored()
	var disk syscall.Statfs_t
	check(syscall.Statfs(top, &disk))
	check(syscall.Mount("", top, "", syscall.MS_REMOUNT, limit(disk)))
	s.end(activity)
	said := s.said()
	fits = activity.Step != 0
	if !fits {
		fmt.Print("full ")
		if !strings.Contains(said, "have no step yet") || !strings.Contains(said, "no space left") || !slices.Equal(s.stored(), stored) {
			panic(fmt.Sprintf("%s: it says %q, and has %q", limit(disk), said, s.stored()))
		}
	}
	check(syscall.Mount("", top, "", syscall.MS_REMOUNT, roomy))
	after := s.look()
	s.command(files{"big": "", "added": ""})
	steps := s.Steps()
	for _, want := range []state{after, before} {
		if _, err := s.undo(timeline.Choice{}); err != nil || s.look() != want || len(steps) != 3 || steps[1].Label != activity.Label {
			panic(fmt.Sprintf("%s: after %q there are %v, and undo gave %v, %v", limit(disk), said, steps, s.look(), err))
		}
	}
	return fits
}
