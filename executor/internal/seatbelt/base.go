package seatbelt

// base is what every sandbox allows, whatever its plan.
const base = `(version 1)
(deny default)

; The default leaves some of these open.
(deny process-info* nvram* file-link file-clone file-map-executable file-test-existence)
; These have a program started outside the sandbox.
(deny appleevent-send lsopen job-creation)
; F_MAKECOMPRESSED and F_TRANSFEREXTENTS write through a read-only descriptor.
(deny system-fcntl (fcntl-command 80 110))

; Its own processes.
(allow process-fork)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow ipc-posix-sem ipc-posix-shm*)
(allow system-socket (socket-domain AF_UNIX))

; Facts about the machine. kern.procargs2 would tell other processes' environments.
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.") (sysctl-name "kern.proc.all")
  (sysctl-name "kern.argmax") (sysctl-name "kern.boottime") (sysctl-name "kern.hostname") (sysctl-name "kern.version")
  (sysctl-name "kern.maxfiles") (sysctl-name "kern.maxfilesperproc") (sysctl-name "kern.maxproc") (sysctl-name "kern.maxprocperuid")
  (sysctl-name "kern.ngroups") (sysctl-name "kern.secure_kernel") (sysctl-name "kern.usrstack64") (sysctl-name "kern.ipc.somaxconn")
  (sysctl-name "kern.iossupportversion") (sysctl-name "kern.hv_vmm_present") (sysctl-name "machdep.ptrauth_enabled")
  (sysctl-name "security.mac.lockdown_mode_state") (sysctl-name "sysctl.proc_cputype") (sysctl-name "sysctl.proc_translated")
  (sysctl-name "vm.loadavg"))
; Java asks for the processor's type by writing this.
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))

; Users and groups, logging, notifications, temporary folders, file events and power. Not the keychain or the pasteboard.
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.DirectoryService.libinfo_v1")
  (global-name "com.apple.logd") (global-name "com.apple.system.logger") (global-name "com.apple.diagnosticd")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents") (global-name "com.apple.PowerManagement.control"))
`

// devices follows the grants, so that one of the root neither opens nor closes any.
const devices = `
; Devices, and of the terminals only those made in the sandbox.
(deny file-read* file-write* (subpath "/dev"))
(allow pseudo-tty)
(allow file-read-metadata file-test-existence (subpath "/dev"))
(allow file-read* (literal "/dev") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/autofs_nowait"))
(allow file-read* file-write* file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
; A terminal that was handed in lacks that mark. It can be set up, but not opened anew.
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))

; The loader reads the root, and looks at the links and volumes in it.
(allow file-read* (literal "/"))
(allow file-read-metadata file-test-existence
  (literal "/etc") (literal "/tmp") (literal "/var") (literal "/System/Volumes/Data"))
`

const certificates = `(allow mach-lookup (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent"))
`

const hostNetwork = `(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.dnssd.service") (global-name "com.apple.networkd") (global-name "com.apple.ocspd"))
(allow system-socket (socket-domain AF_ROUTE) (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow sysctl-read (sysctl-name-prefix "net.routetable."))
`

// resolver is the one socket of the host's that an open network needs.
const resolver = `(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))
(allow file-read-metadata file-test-existence (literal "/private/var/run/mDNSResponder"))
`
