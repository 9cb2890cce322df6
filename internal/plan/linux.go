package plan

import "cmp"

// This file and mac.go have each system's own paths. Neither has a build tag, so that any host can make either plan.

var systemPaths = []string{
	"/usr", "/etc", "/opt", "/nix", "/snap", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/usr/local",
	"/home/linuxbrew/.linuxbrew", "/run/current-system",
	// Runtimes size their thread pools and heaps from these.
	"/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm/transparent_hugepage",
	// These are often links that lead out of /etc.
	"/etc/resolv.conf", "/etc/hosts", "/etc/localtime",
}

var systemPATH = []string{"/usr/bin", "/bin", "/usr/sbin", "/sbin", "/usr/local/bin"}

var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

var kernelFolders = []string{"/proc", "/dev", "/sys"}

// isMachinery reports a path that holds the host's processes, devices or services.
func isMachinery(path string) bool {
	return withinAny(path, kernelFolders) || within(path, "/run") && !within(path, "/run/media")
}

func (b *builder) fillWithMounts(p *Plan) (err error) {
	b.addSystem()
	b.addPrivate(Mount{Target: "/tmp", Source: b.in.privateTmp(), Role: RoleTemporary})
	b.addPrivate(Mount{Target: "/var/tmp", Source: b.in.privateVarTmp(), Role: RoleTemporary})
	b.addPrivate(Mount{Target: cmp.Or(b.home, spareHome), Source: b.in.privateHome(), Role: RoleHome})
	if err := b.addGrants(); err != nil {
		return err
	}
	b.addProject()
	b.addToolchains()
	if err := b.carve(); err != nil {
		return err
	}
	b.dropRedundant()
	b.coverSecrets()
	b.coverMaskedFiles()
	if err := b.addNetwork(p); err != nil {
		return err
	}
	b.pinFolders()
	p.Overlays = b.nameOverlays()
	b.addAliases()
	p.Mounts = b.mounts.sorted()
	if b.in.UID == 0 {
		p.HidePrivate = b.namesOfEtc(p.Mounts)
	}
	return nil
}

func (b *builder) addSystem() {
	for _, name := range systemPaths {
		path, f := b.host.resolve(name)
		if !f.isOrdinary() || b.secrets.hide(path) || within(path, "/proc") {
			continue
		}
		b.alsoNamed(name, path)
		if _, shown := b.mounts.at(path); !shown {
			m := Mount{Kind: ReadOnly, Target: path, Source: path, Why: whySystem}
			if !f.isDir() {
				m.Inode = f.inode // A resolver replaces its file.
			}
			b.mounts[path] = m
		}
	}
	// Root's files look like nobody's to another user, and ssh refuses to include those.
	if path, f := b.host.resolve("/etc/ssh/ssh_config.d"); b.in.UID != 0 && f.isDir() && !b.secrets.hide(path) {
		b.mounts[path] = Mount{Kind: Skeleton, Target: path, Why: "emptied, or ssh would not start"}
	}
}

// namesOfEtc returns /etc, and any other name under which it or a part of it shows.
func (b *builder) namesOfEtc(mounts []Mount) []string {
	var folders []string
	if etc, _ := b.host.resolve("/etc"); !b.secrets.hide(etc) {
		folders = append(folders, etc)
	}
	for _, m := range mounts {
		if m.showsHost() && within(m.Source, "/etc") && !withinAny(m.Target, folders) && b.host.lstat(m.Source).isDir() {
			folders = append(folders, m.Target)
		}
	}
	return folders
}
