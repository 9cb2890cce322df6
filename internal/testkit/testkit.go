// Package testkit holds what the tests of several packages share.
package testkit

import (
	"os"
	"os/exec"
	"testing"
)

// Need returns the path of an optional tool. Without it the test is skipped, or
// fails under CI, which installs them all.
func Need(t testing.TB, tool string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		Missing(t, tool+" is not installed")
	}
	return path
}

// NewGit returns the path of a git that knows reftables, which PARCAI_TEST_NEW_GIT names.
// Without it the test is skipped, or fails under CI.
func NewGit(t testing.TB) string {
	t.Helper()
	path := os.Getenv("PARCAI_TEST_NEW_GIT")
	if path == "" {
		Missing(t, "PARCAI_TEST_NEW_GIT does not name a git of version 2.45 or later")
	}
	return path
}

// Missing skips the test for the given reason, or fails it under CI.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}
