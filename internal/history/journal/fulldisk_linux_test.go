package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/internal/testkit"
)

func init() { otherRoles["fill"] = fillDisk }

func TestFullDisk(t *testing.T) {
	for _, small := range [][]string{{"project"}, {"state"}, {"project", "state"}} {
		command := newScene(t, "").child("fill", 0, small...)
		command.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		output, err := command.CombinedOutput()
		if command.ProcessState == nil {
			testkit.Missing(t, "no user namespace: "+err.Error())
		}
		if err != nil || !strings.HasPrefix(string(output), "full ") {
			t.Errorf("small %v: %v\n%s", small, err, output)
		}
	}
}

// fillDisk runs the transaction with ever more room, in blocks and then in inodes, until it fits.
func fillDisk(roomy scene, small []string) {
	runtime.GOMAXPROCS(1)
	disk := filepath.Join(filepath.Dir(roomy.project), "disk")
	build(disk)
	for _, limit := range []func(int) string{
		func(n int) string { return fmt.Sprintf("size=%dk", 4*n) },
		func(n int) string { return fmt.Sprintf("nr_inodes=%d", n) },
	} {
		for n := 1; ; n++ {
			check(syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m,nr_inodes=1000"))
			s := roomy
			if slices.Contains(small, "project") {
				s.project = disk + "/project"
			}
			if slices.Contains(small, "state") {
				s.state = disk + "/state"
			}
			testkit.RemoveAll(s.project)
			testkit.RemoveAll(s.state)
			build(s.project, before...)
			build(s.state)
			want, err := describe(s.project), error(syscall.ENOSPC)
			// A limit below what is in use is refused.
			if syscall.Mount("", disk, "", syscall.MS_REMOUNT, limit(n)) == nil {
				if err = s.run(at(-1, nil)); err == nil {
					want = describe(s.source)
				} else {
					fmt.Print("full ")
				}
			}
			if got := describe(s.project); got != want || err != nil && !errors.Is(err, syscall.ENOSPC) || errors.Is(err, ErrStranded) {
				panic(fmt.Sprintf("%s: %v\n%swant\n%s", limit(n), err, got, want))
			}
			if check(syscall.Unmount(disk, syscall.MNT_DETACH)); err == nil {
				break
			}
		}
	}
}
