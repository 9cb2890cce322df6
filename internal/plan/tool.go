package plan

// ForTool plans a sandbox for a program that the daemon runs itself. It has no network and no
// home, and shows only the system, some folders to read, and scratch to write.
func ForTool(can Capabilities, uid int, scratch string, reads []string) Plan {
	in := Input{Capabilities: can, UID: uid, Project: scratch}
	b := &builder{in: in, host: in.host(), mounts: mountTree{}, grants: mountTree{}}
	p := Plan{Project: scratch, OwnPaths: can.OwnPaths, NoNetwork: true}
	if can.OwnPaths {
		b.addMacSystem()
	} else {
		b.addSystem()
	}
	show := func(name string, kind Kind) {
		if path, f := b.host.resolve(name); f.isDir() {
			b.bind(path, Mount{Kind: kind})
			b.alsoNamed(name, path)
		}
	}
	for _, name := range reads {
		show(name, ReadOnly)
	}
	show(scratch, Writable)
	if can.OwnPaths {
		b.openLinks()
	} else {
		b.addAliases()
	}
	p.Mounts = b.mounts.sorted()
	if uid == 0 && !can.OwnPaths {
		p.HidePrivate = b.namesOfEtc(p.Mounts)
	}
	return p
}
