package risk

import (
	"path"
	"slices"
	"strings"
)

const projectRoot = "the project's root"

var (
	systemFolders = strings.Fields(`/bin /boot /etc /home /lib /lib32 /lib64 /libx32 /nix /opt /proc /root /run /sbin /snap /srv /sys /usr /var
		/Applications /Library /System /Users /private`)
	// These hold disks. A disk's root is a system path, and what is on it is not.
	mountFolders     = []string{"/mnt", "/media", "/Volumes"}
	temporaryFolders = []string{"/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/tmp", "/var/folders", "/private/var/folders"}
	harmlessDevices  = strings.Fields("null zero full random urandom stdin stdout stderr tty pts fd shm tcp udp")
	windowsFolders   = []string{"windows", "program files", "program files (x86)", "programdata", "boot", "recovery", "system volume information"}
)

func withinAny(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(name, folder) })
}

func isDevice(name string) bool {
	if strings.HasPrefix(name, `\\.\`) {
		return !strings.EqualFold(name, `\\.\nul`) && !strings.HasPrefix(strings.ToLower(name), `\\.\pipe\`)
	}
	name = path.Clean(name)
	return within(name, "/dev") && !isHarmlessDevice(name)
}

func isHarmlessDevice(name string) bool {
	rest, found := strings.CutPrefix(name, "/dev/")
	first, _, _ := strings.Cut(rest, "/")
	return found && slices.Contains(harmlessDevices, first)
}

func (r Request) isSystem(name string) bool {
	if r.Project != "/" && within(name, r.Project) || r.Home != "/" && within(name, r.Home) || withinAny(name, temporaryFolders) {
		return false
	}
	return name == "/" || withinAny(name, systemFolders) || slices.Contains(mountFolders, name) || slices.Contains(mountFolders, path.Dir(name))
}

// vital says what makes a path one that a person has to decide on, or returns "".
func (r Request) vital(name string) string {
	switch {
	case name == "/":
		return "the whole filesystem"
	case name == r.Home:
		return "your home folder"
	case name == r.Project:
		return projectRoot
	case within(r.Home, name):
		return "which holds your home folder"
	case within(r.Project, name):
		return "which holds the project"
	case isDevice(name):
		return "a device"
	case r.isSystem(name):
		return "a system path"
	}
	return ""
}

// vitalInPart is vital for an effect that picks some of the files below a path.
func (r Request) vitalInPart(name string) string {
	if within(r.Home, name) || isDevice(name) {
		return r.vital(name)
	}
	writable := within(r.Project, name) || len(r.realAt(name)) > 0 || r.View != nil && r.View.Place(name) != Closed && r.View.Place(name) != Scratch
	if r.isSystem(name) && writable {
		return r.vital(name)
	}
	return ""
}

func (r Request) vitalInAny(names []string) string {
	for _, name := range names {
		if what := r.vitalInPart(name); what != "" {
			return "which takes in " + name + ", " + what
		}
	}
	return ""
}

// realAt lists the user's own files that a change to all of a path would reach.
func (r Request) realAt(name string) []string {
	var reached []string
	for _, own := range r.Real {
		if within(name, own) {
			return []string{name}
		}
		if within(own, name) {
			reached = append(reached, own)
		}
	}
	return reached
}
