package plan

import (
	"path/filepath"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
)

func (b *builder) addGrants() error {
	for _, denial := range b.in.Policy.Deny {
		if _, f := b.host.resolve(denial.Path); denial.FromFlag() && !f.exists {
			b.notice("--deny: "+termsafe.Name(denial.Path)+" does not exist", "check the spelling; it stays hidden if it is made later")
		}
	}
	for _, grant := range b.in.Policy.Allow {
		if err := b.addGrant(ReadOnly, grant); err != nil {
			return err
		}
	}
	for _, grant := range b.in.Policy.RW {
		if err := b.addGrant(Writable, grant); err != nil {
			return err
		}
	}
	if err := b.addEndpoints(); err != nil {
		return err
	}
	// A grant that takes in the home is meant to show the real one.
	if b.home == "" || !b.host.lstat(b.home).isDir() || b.secrets.hide(b.home) {
		return nil
	}
	if grant, ok := b.grants.at(b.home); ok {
		b.bind(b.home, grant)
		b.addPrivate(Mount{Target: spareHome, Source: b.in.privateHome(), Role: RoleHome})
	}
	return nil
}

func (b *builder) addGrant(kind Kind, grant policy.Path) error {
	path, f := b.host.resolve(grant.Path)
	subject := subjectOf(grant, path)
	if found, flag := grantFor(b.in, b.host, b.secrets, grant.Path); found != NotShown {
		return problem.New("%s cannot be granted: it is a socket, a device or a pipe", subject).Hint("pass %s", flag)
	}
	if err := b.checkGrantable(grant, path, subject); err != nil {
		return err
	}
	switch s, hidden := b.secrets.covering(path); {
	case hidden:
		b.notice(subject+" is not shown: it is "+s.rule(), "")
		return nil
	case kind == ReadOnly && b.inProject(path) && (f.exists || !grant.FromFlag()):
		b.alsoNamed(grant.Path, path)
		return nil
	case !f.exists && grant.FromFlag():
		return problem.New("%s does not exist, or you may not look there", subject).Hint("create it first, or correct the path")
	case !f.exists:
		b.notice(subject+" is not shown: it does not exist", "create it, or remove it from that file")
		return nil
	case !f.isOrdinary():
		return problem.New("%s cannot be granted: it is a socket, a device or a pipe", subject).Hint("grant only files and folders")
	case path == b.in.Project && !b.in.inPlace():
		return problem.New("%s is the project itself", subject).Hint("use --in-place to write to the project directly")
	}
	if err := b.checkProjectLink(kind, grant, path, subject); err != nil {
		return err
	}
	b.bind(path, Mount{Kind: kind, Why: grantRule(map[Kind]string{ReadOnly: "allow", Writable: "rw"}[kind], grant)})
	b.grants[path] = b.mounts[path]
	if !f.isDir() && (!b.in.inPlace() || !b.inProject(path)) && isDatabase(path) {
		b.addSideFiles(b.mounts[path])
	}
	b.alsoNamed(grant.Path, path)
	return nil
}

func subjectOf(grant policy.Path, path string) string {
	subject := termsafe.Name(grant.From) + ": " + termsafe.Name(grant.Path)
	if path != grant.Path {
		subject += " (which leads to " + termsafe.Name(path) + ")"
	}
	return subject
}

func refuseProtected(subject string, s secret) error {
	return problem.New("%s cannot be granted: it is %s", subject, s.rule()).
		Hint("no flag shows credentials or parcai's state; only --escalate runs a command where they are")
}

// checkGrantable refuses what no grant shows.
func (b *builder) checkGrantable(grant policy.Path, path, subject string) error {
	switch s, hidden := b.secrets.covering(path); {
	case hidden && s.protected():
		return refuseProtected(subject, s)
	case b.in.Capabilities.OwnPaths && below(path, "/System") && within(dataVolume, path):
		return problem.New("%s cannot be granted: it holds a second name for every user's files", subject).Hint("grant a folder by its usual path")
	case isMachinery(path) || withinAny(grant.Path, kernelFolders):
		return problem.New("%s cannot be granted: it reaches the host's processes, devices or services", subject).
			Hint("copy what the command needs to an ordinary folder, and grant that")
	}
	return nil
}

// leavesByProjectLink reports a name that a link in the project leads out of it.
// A repository, or an earlier command, chooses where such a link leads.
func (b *builder) leavesByProjectLink(name, path string) bool {
	return path != name && !b.inProject(path) && b.host.followsLink(name, b.inProject)
}

// checkProjectLink spares the project's own grants, whose trust is tied to where they lead.
func (b *builder) checkProjectLink(kind Kind, grant policy.Path, path, subject string) error {
	switch {
	case !b.leavesByProjectLink(grant.Path, path) || grant.From == filepath.Join(b.in.Project, policy.ProjectFile):
	case kind == Writable:
		return problem.New("%s cannot be granted: a command could have made that link", subject).Hint("if that is the place, name it directly")
	default:
		b.notice(subject+" is shown by way of a link in the project", "name the place directly, since a command can change the link")
	}
	return nil
}

func grantRule(key string, grant policy.Path) string {
	if grant.FromFlag() {
		return grant.From
	}
	return `"` + key + `" in ` + grant.From
}
