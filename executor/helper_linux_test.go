package executor

import (
	"os/exec"
	"syscall"
	"testing"
)

func TestAProcessThatWaitsIsNotStopped(t *testing.T) {
	sleeper := exec.Command("sleep", "600")
	if err := sleeper.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = sleeper.Process.Kill(), sleeper.Wait() }()
	pid := sleeper.Process.Pid
	if isStopped(pid) {
		t.Error("it counts as stopped while it waits")
	}
	if err := sleeper.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	if _, err := syscall.Wait4(pid, nil, syscall.WUNTRACED, nil); err != nil || !isStopped(pid) {
		t.Errorf("it does not count as stopped after SIGSTOP: %v", err)
	}
}
