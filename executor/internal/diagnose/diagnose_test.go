package diagnose

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/parcai/parcai/internal/problem"
)

func TestExplain(t *testing.T) {
	ubuntu := Host{AppArmorRestrict: "1", UnprivilegedClone: "1", Program: "/opt/my tools/parcaid"}
	for _, test := range []struct {
		step       Step
		errno      syscall.Errno
		host       Host
		cause, fix string
	}{
		{Namespaces, syscall.ENOSPC, Host{MaxUserNamespaces: "0"}, "switched off", "user.max_user_namespaces="},
		{Namespaces, syscall.ENOSPC, Host{MaxUserNamespaces: "10"}, "limit", "session stop"},
		{Namespaces, syscall.EINVAL, Host{}, "lacks a kind of namespace", "CONFIG_USER_NS"},
		{Namespaces, syscall.EPERM, Host{UnprivilegedClone: "0"}, "only root", "unprivileged_userns_clone=1"},
		{Namespaces, syscall.EPERM, Host{UnprivilegedClone: "0", Root: true}, "security policy", "RestrictNamespaces"},
		{Namespaces, syscall.EPERM, Host{Container: true, AppArmorRestrict: "1"}, "container", "seccomp=unconfined"},
		{Namespaces, syscall.EPERM, ubuntu, "AppArmor", `"/opt/my tools/parcaid"`},
		{Mounts, syscall.EACCES, ubuntu, "AppArmor", "userns,"},
		{Mounts, syscall.EACCES, Host{Container: true}, "forbids mounts", "apparmor=unconfined"},
		{Mounts, syscall.ENOSYS, Host{}, "lacks a system call", "5.12"},
		{Proc, syscall.EPERM, Host{Container: true}, "/proc", "systempaths=unconfined"},
		{Seccomp, syscall.EINVAL, Host{}, "seccomp", "CONFIG_SECCOMP_FILTER"},
		{Mounts, syscall.ENOMEM, ubuntu, "cannot make a sandbox", ""},
	} {
		err := Explain(At(test.step, test.errno), func() Host { return test.host })
		hint := problem.HintOf(err)
		if !errors.Is(err, test.errno) || !strings.Contains(err.Error(), test.cause) || !strings.Contains(hint, test.fix) || (hint == "") != (test.fix == "") {
			t.Errorf("%+v: got %q, with the hint %q", test, err, hint)
		}
	}
}

func TestOtherErrorsAreNotBlamedOnTheHost(t *testing.T) {
	if err := Explain(syscall.EACCES, ThisHost); err.Error() != syscall.EACCES.Error() {
		t.Errorf("got %v", err)
	}
}
