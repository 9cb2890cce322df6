//go:build unix

package projectdir

// systemFolders cannot be projects, though a folder in them can: /usr/src/app.
var systemFolders = []string{
	"/bin", "/boot", "/etc", "/home", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/nix/store", "/opt", "/run", "/sbin",
	"/snap", "/tmp", "/usr", "/usr/bin", "/usr/include", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/local",
	"/usr/local/bin", "/usr/local/lib", "/usr/sbin", "/usr/share", "/var", "/var/lib", "/var/tmp",
	"/Library", "/System", "/Users", "/private", "/private/etc", "/private/tmp", "/private/var",
}

// kernelFolders hold no project at any depth.
var kernelFolders = []string{"/proc", "/dev", "/sys"}
