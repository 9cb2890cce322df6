//go:build endurance && linux

package endurance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
)

const (
	mountVariable = "PARCAI_TEST_MOUNT"
	diskVariable  = "PARCAI_TEST_DISK"
	diskBytes     = 24 << 20
	diskInodes    = 600
)

// mountAndGoOn does not return in the process that onSmallDisk starts. That runs
// anew without its one capability, which the daemon must not inherit.
func mountAndGoOn() {
	folder := os.Getenv(mountVariable)
	if folder == "" {
		return
	}
	runtime.LockOSThread()
	err := errors.Join(
		unix.Mount("tmpfs", folder, "tmpfs", 0, fmt.Sprintf("size=%d,nr_inodes=%d,mode=700", diskBytes, diskInodes)),
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		os.Unsetenv(mountVariable), os.Setenv(diskVariable, folder))
	if err == nil {
		err = syscall.Exec(os.Args[0], os.Args, os.Environ())
	}
	panic(err)
}

// disk is a small filesystem that only one test's processes see.
type disk string

// onSmallDisk runs the test again in a mount namespace of its own, where it calls test.
func onSmallDisk(t *testing.T, test func(disk)) {
	if folder := os.Getenv(diskVariable); folder != "" {
		test(disk(folder))
		return
	}
	t.Parallel()
	self, err := os.Executable()
	rig.Check(t, err)
	again := exec.CommandContext(t.Context(), self, "-test.run=^"+t.Name()+"$", fmt.Sprint("-test.v=", testing.Verbose()))
	again.Env = append(os.Environ(), mountVariable+"="+testkit.TempDir(t))
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}
	said, err := again.CombinedOutput()
	if again.ProcessState == nil {
		testkit.Missing(t, "no user namespace: "+err.Error())
	}
	if t.Logf("\n%s", said); err != nil {
		t.Fail()
	}
}

// A shortage is what a disk runs out of. On tmpfs only a lack of inodes keeps a folder from being made.
type shortage string

const blocks, inodes shortage = "blocks", "inodes"

// fill leaves so many blocks or inodes free, until the function that it returns is called.
func (d disk) fill(t *testing.T, of shortage, room int) (free func()) {
	t.Helper()
	filler := string(d) + "/filler"
	rig.Check(t, os.Mkdir(filler, 0o700))
	var left unix.Statfs_t
	rig.Check(t, unix.Statfs(filler, &left))
	if int64(left.Blocks)*left.Bsize > diskBytes {
		t.Fatalf("%s is not the test's own disk", d)
	}
	var err error
	if of == blocks {
		err = os.WriteFile(filler+"/0", make([]byte, max(int64(left.Bavail)-int64(room), 0)*left.Bsize), 0o600)
	}
	for i := 0; of == inodes && i < int(left.Ffree)-room && err == nil; i++ {
		err = os.WriteFile(fmt.Sprint(filler, "/", i), nil, 0o600)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		rig.Check(t, err)
	}
	return func() { rig.Check(t, os.RemoveAll(filler)) }
}

// world keeps its "state" or its "project" on the disk.
func (d disk) world(t *testing.T, what string) *rig.World {
	folder := string(d) + "/" + what
	rig.Check(t, os.Mkdir(folder, 0o700))
	t.Cleanup(func() { testkit.RemoveAll(folder) })
	w := rig.New(t)
	if what == "state" {
		w.State, w.Env = folder, append(w.Env, "PARCAI_HOME="+folder)
	} else {
		w.Project = folder
	}
	return w
}
