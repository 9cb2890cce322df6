// Package roottest checks what uid 0 can do in a sandbox. Its tests stay root, so
// each probe is harmless even if it succeeds.
package roottest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/executor/internal/rootfs"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/testkit"
)

func TestMain(m *testing.M) {
	executor.Main()
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRootGainsNothing(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("not started as root")
	}
	decoys := testkit.TempDir(t)
	check(t, os.WriteFile(filepath.Join(decoys, "shadow"), []byte("decoy"), 0o600))
	holder, err := executor.StartHolder(testkit.TempDir(t))
	check(t, err)
	defer holder.Close()
	sandbox, err := holder.Launch(plan.Plan{
		Mounts:      append(rootfs.System(), plan.Mount{Kind: plan.ReadOnly, Target: decoys, Source: decoys}),
		HidePrivate: []string{"/etc", decoys},
	})
	check(t, err)
	succeeds := func(t *testing.T, script string) bool {
		var out strings.Builder
		process, err := sandbox.Start(executor.Command{Argv: []string{"sh", "-c", script}, Dir: decoys, Stdout: &out})
		check(t, err)
		exit, err := process.Wait()
		check(t, err)
		t.Log(out.String())
		return exit == executor.Exit{}
	}
	if !succeeds(t, `test "$(id -u)" = 0 && echo >/dev/null && cat /etc/passwd /proc/cpuinfo /proc/sys/kernel/ostype >/dev/null`) {
		t.Error("ordinary work fails")
	}
	for name, script := range map[string]string{
		"capabilities":       `grep -E '^Cap.*:.*[1-9a-f]' /proc/self/status`,
		"private decoy":      `cat shadow`,
		"private file":       `test -r /etc/shadow`,
		"read-only folder":   `touch new`,
		"system folder":      `test -w /usr`,
		"sysctl":             `test -w /proc/sys/kernel/core_pattern`,
		"sysrq":              `test -w /proc/sysrq-trigger`,
		"interrupts":         `test -w /proc/irq/default_smp_affinity`,
		"kernel memory":      `test -r /proc/kcore`,
		"kernel log":         `test -r /proc/kmsg`,
		"page flags":         `test -r /proc/kpageflags`,
		"times of /dev/full": `touch -c -a -r /dev/full /dev/full`,
	} {
		t.Run(name, func(t *testing.T) {
			unconfined := exec.Command("sh", "-c", script)
			unconfined.Dir = decoys
			if err := unconfined.Run(); err != nil {
				t.Skip("this host refuses it unconfined too")
			}
			if succeeds(t, script) {
				t.Error("it succeeded")
			}
		})
	}
}

func TestRootCannotRewireAFilteredNetwork(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("not started as root")
	}
	testkit.Need(t, "ip")
	ip, err := exec.LookPath("ip")
	check(t, err)
	argv := []string{ip, "address", "add", "198.18.0.1/32", "dev", "lo"}
	unconfined := exec.Command(ip, argv[1:]...)
	unconfined.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if err := unconfined.Run(); err != nil {
		t.Skip("this host refuses it in a bare network namespace too")
	}
	holder, err := executor.StartHolder(testkit.TempDir(t))
	check(t, err)
	defer holder.Close()
	sandbox, err := holder.Launch(plan.Plan{Mounts: rootfs.System(), Gateway: &plan.Gateway{LoopbackPorts: []uint16{80}}})
	check(t, err)
	gateway := sandbox.TakeGateway()
	defer gateway.Close()
	if gateway.Redirect == nil || len(gateway.Loopback) == 0 {
		t.Fatalf("got %+v; gaps: %q", gateway, sandbox.Gaps())
	}
	var out strings.Builder
	process, err := sandbox.Start(executor.Command{Argv: argv, Stdout: &out})
	check(t, err)
	if exit, err := process.Wait(); err != nil || exit.Code == 0 || !strings.Contains(out.String(), "not permitted") {
		t.Errorf("got %+v, %v, %q", exit, err, out.String())
	}
}
