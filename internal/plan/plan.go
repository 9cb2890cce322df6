// Package plan decides what a command sees. A Plan is data: a backend carries
// it out, and --dry-run prints it.
package plan

// Plan is the whole view of one sandbox, built up from an empty, read-only root.
// Every backend with mounts adds a private /proc, /dev and /dev/shm.
type Plan struct {
	// Project is where a command finds the project.
	Project string
	// OwnPaths marks a plan for sandbox-exec, which has no mounts. Every Mount is
	// then ReadOnly, Writable or Hidden, and has its Source as its Target. The
	// deepest one decides, also below a Hidden one, and none need exist.
	OwnPaths bool
	// Mounts are made in order, so a folder comes before what lies in it.
	Mounts []Mount
	// Overlays are the copy-on-write caches that Mounts name. The project's own
	// overlays are mounted by its clone and are not listed here.
	Overlays []Overlay
	// HidePrivate lists folders in which whatever the world may not read is
	// hidden too. Root owns those files, and needs no capability to read them.
	HidePrivate []string
	// NoNetwork leaves only a private loopback.
	NoNetwork bool
	// Gateway is set when the network is filtered: the sandbox has a private
	// loopback, and its only way out is the proxy.
	Gateway *Gateway
	// Swap is set when the network is the host's, and the sandbox has a proxy all the same.
	Swap *Swap
	// Git is the Input's.
	Git Git
}

// Where a filtered sandbox finds the proxy and the DNS stub, on its own loopback.
const (
	ProxyAddress = "127.0.77.1:3128"
	DNSAddress   = "127.0.77.1:53"
)

// MaxProcesses is the most processes and threads that a session has, on Linux.
const MaxProcesses = 16384

// Gateway is the way out of a sandbox whose network is filtered.
type Gateway struct {
	// Policy is a digest of all that the proxy is configured with, so that an
	// edited list makes another plan.
	Policy string
	// LoopbackPorts are the host's services that every allowlist permits, sorted.
	LoopbackPorts []uint16

	// covered are the inodes of the host's files that the resolver's settings are
	// mounted over. Such a mount falls off when the host replaces its file.
	covered []uint64
	// rules is the configuration for people to read.
	rules []textLine
}

// Kind says what appears at a Mount's target.
type Kind uint8

// The kinds of Mount.
const (
	// NotShown is the Kind of the zero Mount. No plan lists one.
	NotShown Kind = iota
	// ReadOnly shows the host's Source and what is mounted below it.
	ReadOnly
	// Writable does too, and writes reach Source.
	Writable
	// CopyOnWrite shows the overlay named Source.
	CopyOnWrite
	// Skeleton is a read-only folder that holds only the Mounts below it.
	Skeleton
	// Link is a symbolic link to Source. It is made only in the root or a Skeleton.
	Link
	// Hidden covers an existing file or folder with one that cannot be opened.
	// Where nothing exists, nothing is made.
	Hidden
	// Socket takes connections for whichever server of the host's listens at Source.
	Socket
	// Device shows the host's character device Source.
	Device
)

// Role says what a Mount is for. Most have none.
type Role uint8

// The roles of a Mount. roleWords describes each.
const (
	RoleHome Role = iota + 1
	RoleTemporary
	RoleInPlaceGuard
	RoleRealProject
	RoleOnlyLink
	RoleInstall
	RoleCache
	// RolePrograms is for what would be a cache, if the backend had overlays.
	RolePrograms
	RoleOnPATH
	RoleSettings
	// RoleSideFile is for a file that the daemon makes and keeps beside a writable database.
	RoleSideFile
	// RoleMasked covers a secret file of the host's.
	RoleMasked
)

// Mount is one path in the sandbox.
type Mount struct {
	Kind Kind
	// Target is absolute and clean. No link is followed on the way to it.
	Target string
	// Source is a host path without links, an overlay's name or a link's text.
	Source string
	// Private marks a Writable folder that belongs to the session. Mount points
	// are made only in those, in overlays, in Skeletons and in the root: never
	// in the user's own folders.
	Private bool
	// Inode identifies Source when the plan was made, so that a replaced source
	// makes another plan. Zero where it does not matter.
	Inode uint64
	Role  Role
	// Why names the rule behind a mount, where its Role does not. It is only ever printed.
	Why string
}

// Overlay is a copy-on-write view of host folders, shared by a session's sandboxes.
type Overlay struct {
	// Name is unique in the session and can serve as a file's name.
	Name string
	// Lower is the folders to show, topmost first.
	Lower []string
	// Upper receives the writes. Work is an empty folder on the same filesystem.
	Upper, Work string
}
