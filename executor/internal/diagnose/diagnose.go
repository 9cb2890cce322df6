// Package diagnose says why a host cannot confine commands, and what would fix it.
package diagnose

import (
	"errors"
	"os"
	"strings"
	"syscall"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Step is something that every sandbox needs from the host.
type Step uint8

// The steps, in their order.
const (
	Namespaces Step = iota + 1
	Mounts
	Proc
	Seccomp
)

// Refusal is the failure of a Step.
type Refusal struct {
	Step Step
	Err  error
}

func (r *Refusal) Error() string { return r.Err.Error() }

func (r *Refusal) Unwrap() error { return r.Err }

// At marks err as the failure of a step. It keeps nil.
func At(step Step, err error) error {
	if err == nil {
		return nil
	}
	return &Refusal{Step: step, Err: err}
}

// Host is the facts that tell causes apart.
type Host struct {
	// The sysctls user.max_user_namespaces, kernel.unprivileged_userns_clone and
	// kernel.apparmor_restrict_unprivileged_userns; "" where the kernel has none.
	MaxUserNamespaces, UnprivilegedClone, AppArmorRestrict string
	Root, Container                                        bool
	Program                                                string
}

// ThisHost gathers the facts.
func ThisHost() Host {
	sysctl := func(name string) string {
		value, _ := os.ReadFile("/proc/sys/" + name)
		return strings.TrimSpace(string(value))
	}
	program, _ := os.Executable()
	return Host{
		MaxUserNamespaces: sysctl("user/max_user_namespaces"),
		UnprivilegedClone: sysctl("kernel/unprivileged_userns_clone"),
		AppArmorRestrict:  sysctl("kernel/apparmor_restrict_unprivileged_userns"),
		Root:              os.Geteuid() == 0,
		Container:         hostpath.Exists("/.dockerenv") || hostpath.Exists("/run/.containerenv") || os.Getenv("KUBERNETES_SERVICE_HOST") != "",
		Program:           program,
	}
}

// Explain adds the cause and the narrowest fix to a Refusal. Other errors pass.
func Explain(err error, host func() Host) error {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		return err
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	cause, fix := kernelCause(refusal.Step, errno, host())
	if cause == "" {
		return problem.New("cannot make a sandbox: %w", err)
	}
	return problem.New("this host cannot confine commands: %s (%w)", cause, err).Hint("%s", fix)
}

func kernelCause(step Step, errno syscall.Errno, host Host) (cause, fix string) {
	switch {
	case step == Seccomp:
		return "the kernel refuses seccomp filters", "use a kernel built with CONFIG_SECCOMP_FILTER"
	case step == Namespaces && host.MaxUserNamespaces == "0":
		return "user namespaces are switched off", "run `sudo sysctl user.max_user_namespaces=15000`, and keep the setting in /etc/sysctl.d"
	case step == Namespaces && errno == syscall.ENOSPC:
		return "a limit on namespaces is reached", "stop idle sessions with `parcaictl session stop`, or raise the user.max_*_namespaces sysctls"
	case step == Namespaces && errno == syscall.EINVAL:
		return "the kernel lacks a kind of namespace", "use a kernel built with CONFIG_USER_NS, CONFIG_PID_NS, CONFIG_IPC_NS and CONFIG_NET_NS; on Windows, WSL2"
	case errno == syscall.ENOSYS:
		return "the kernel lacks a system call", "use Linux 5.12 or later"
	case errno == syscall.EPERM || errno == syscall.EACCES:
		return policyCause(step, host)
	}
	return "", ""
}

func policyCause(step Step, host Host) (cause, fix string) {
	switch {
	case step == Proc:
		return "a new /proc is refused, because parts of the present one are covered",
			"start the container with `--security-opt systempaths=unconfined` (Podman: `--security-opt unmask=ALL`); in a systemd unit, drop ProtectKernelTunables and ProtectKernelLogs"
	case step == Namespaces && host.UnprivilegedClone == "0" && !host.Root:
		return "only root may make user namespaces", "run `sudo sysctl kernel.unprivileged_userns_clone=1`, and keep the setting in /etc/sysctl.d"
	case host.Container && step == Namespaces:
		return "the container forbids user namespaces", "start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
	case host.Container:
		return "the container forbids mounts", "start it with `--security-opt apparmor=unconfined --security-opt systempaths=unconfined` (with SELinux, also `--security-opt label=disable`)"
	case host.AppArmorRestrict == "1" && !host.Root:
		return "AppArmor gives this program no rights in a user namespace",
			"load the profile deploy/apparmor/parcaid, which the .deb installs; or put `abi <abi/4.0>, profile parcaid \"" + termsafe.Line(host.Program) + "\" flags=(unconfined) { userns, }` in /etc/apparmor.d/parcaid, " +
				"then run `sudo apparmor_parser -r /etc/apparmor.d/parcaid` and `parcaictl daemon stop`"
	}
	return "a security policy forbids namespaces or mounts", "start parcaid outside any other sandbox or chroot; in a systemd unit, drop RestrictNamespaces and SystemCallFilter"
}
