package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const (
	maxExplainedBytes = 16 << 10
	maxExplainedPaths = 200
)

// The words of errors as C, Go, Node, Python and the shells print them, in lower case.
var (
	readOnlyWords     = []string{"read-only file system", "erofs"}
	missingWords      = []string{"no such file or directory", "enoent", "not found", "directory nonexistent", "can't cd", "cannot open", "cannot find module"}
	refusedWords      = []string{"permission denied", "eacces"}
	busyWords         = []string{"resource busy", "ebusy"}
	noForkWords       = []string{"fork: retry: resource temporarily", "fork: resource temporarily", "cannot fork"}
	noSpaceWords      = []string{"no space left on device", "disk quota exceeded"}
	notPermittedWords = []string{"operation not permitted", "eperm"}
	aclWords          = []string{"preserving permissions", "setting permissions", "setfacl: ", "set_acl", "posix_acl"}
	offlineWords      = []string{
		"network is unreachable", "could not resolve host", "temporary failure in name resolution", "temporary failure resolving",
		"name or service not known", "unable to resolve host", "eai_again", "enotfound", "enetunreach", "dial tcp: lookup",
	}
)

// errorLine is a command's output, in lower case.
type errorLine string

func (line errorLine) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(string(line), phrase) })
}

// explainer's methods return the zero Notice for what they cannot explain.
type explainer struct {
	sandbox
	in            Input
	secrets       secrets
	withheldNames []string
}

// Explain looks at the end of a failed command's output for an error that the
// sandbox caused. It names the rule, and the narrowest flag that would allow it.
func (p Plan) Explain(in Input, outputTail []byte, cwd string) (problem.Notice, bool) {
	h := in.named(newHost(disk{})) // The command has run since anything was learned.
	e := explainer{sandbox: p.inside(h), in: in, secrets: findSecrets(h, in)}
	output := string(outputTail[max(0, len(outputTail)-maxExplainedBytes):])
	_, e.withheldNames = Environment(in, p, "", "")
	notice := cmp.Or(e.shownStandIn(output), e.lines(output, cwd), e.fakes(output), e.withheld(output))
	toldAtStart := slices.Contains(slices.Concat(NoticeWithheld(in, e.withheldNames), NoticeFakes(in)), notice)
	return notice, notice.Message != "" && !toldAtStart
}

// lines explains the last line that it can.
func (e explainer) lines(output, cwd string) problem.Notice {
	p, budget := e.plan, maxExplainedPaths
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		lower := errorLine(strings.ToLower(line))
		if notice := cmp.Or(e.ungranted(line, lower), e.needsHost(lower), e.network(lower), e.borrowedObjects(lower)); notice.Message != "" {
			return notice
		}
		var explain func(path string) problem.Notice
		switch limit := e.limit(lower); {
		case p.OwnPaths && lower.says(notPermittedWords...):
			explain = e.notPermitted
		case p.OwnPaths, p.Gateway != nil && lower.says(unansweredWords...):
			continue
		case limit.Message != "":
			return limit
		case lower.says(readOnlyWords...):
			explain = e.readOnly
		case lower.says(busyWords...):
			explain = func(path string) problem.Notice { return e.maskedBeside(path, lower) }
		case lower.says(missingWords...):
			explain = e.missing
		case lower.says(refusedWords...):
			explain = e.hidden
		default:
			continue
		}
		paths := pathsIn(line, cwd)
		if program := missingProgram(line); program != "" {
			paths = e.onCallersPATH(program)
		}
		for _, path := range paths[:min(len(paths), budget)] {
			budget--
			if notice := cmp.Or(e.maskedFile(path), explain(path)); notice.Message != "" {
				return notice
			}
		}
	}
	return problem.Notice{}
}

// limit explains a line that tells of something no sandbox on Linux can do.
func (e explainer) limit(lower errorLine) problem.Notice {
	switch {
	case lower.says("hardlink different from source"):
		return problem.Notice{Message: "a hard link to one of the project's files is a copy in the sandbox", Hint: "use `git clone --no-hardlinks`"}
	case e.in.UID == 0 && lower.says("cannot change ownership"):
		return problem.Notice{Message: "in the sandbox not even root can give files to other users", Hint: "for tar, add --no-same-owner"}
	case lower.says(aclWords...) && lower.says("invalid argument"):
		return problem.Notice{
			Message: "the sandbox cannot name other users or groups, so an ACL that names one cannot be set or copied",
			Hint:    "leave the ACL out, as `cp --preserve=timestamps` does; else " + escalationHint,
		}
	case lower.says(noForkWords...):
		return problem.Notice{Message: fmt.Sprintf("a session may have %d processes and threads at most", MaxProcesses), Hint: "`parcaictl session stop` ends them all"}
	case lower.says(noSpaceWords...):
		return problem.Notice{
			Message: "what a command writes to the clone, the home or /tmp takes room in " + termsafe.Name(e.in.StateDir) + ", and keeps it after a discard",
			Hint:    "if that disk is full, " + problem.FreeSpace,
		}
	}
	return problem.Notice{}
}

// network explains a line that tells of a failed connection.
func (e explainer) network(lower errorLine) (notice problem.Notice) {
	p := e.plan
	if p.NoNetwork && lower.says(offlineWords...) {
		return e.offline()
	}
	if !lower.says(unansweredWords...) && (!p.OwnPaths || !lower.says(notPermittedWords...)) {
		return notice
	}
	switch port := localPortIn(string(lower)); {
	case port == 0:
	case p.NoNetwork && p.OwnPaths:
		notice = e.offline()
		notice.Message += ", and with sandbox-exec so is the loopback"
	case p.NoNetwork:
		notice = e.offline()
		notice.Message += ", and so this loopback is the sandbox's own"
	case p.Gateway != nil && p.OwnPaths:
		notice.Message = fmt.Sprintf("port %d is out of reach: with sandbox-exec, a filtered command has no loopback but the proxy's port", port)
		notice.Hint = "connect through HTTP_PROXY, or run with an open network"
	case p.Gateway != nil && !slices.Contains(p.Gateway.LoopbackPorts, port):
		notice = ownLoopback(e.in.Policy, port)
	}
	return notice
}

func (e explainer) offline() problem.Notice {
	from := cmp.Or(e.in.Policy.NoNetworkFrom, "--no-network")
	notice := problem.Notice{Message: "the network is off, because of " + termsafe.Name(from), Hint: "run without --no-network"}
	if filepath.IsAbs(from) {
		notice.Hint = `change "network" in that file; no flag overrides it`
	}
	return notice
}

// hidden explains a path that the host has and a rule hides.
func (e explainer) hidden(name string) problem.Notice {
	path, _ := e.host.resolve(name)
	s, ok := e.secrets.covering(path)
	if !ok || !e.host.lstat(s.path).exists {
		return problem.Notice{}
	}
	notice := problem.Notice{Message: termsafe.Name(name) + " is hidden: it is " + s.ruleFor(name), Hint: "remove that denial; no grant overrides it"}
	if s.protected() {
		notice.Hint = escalationHint
	}
	if s.protected() && filepath.Base(name) == ".npmrc" && slices.Contains(e.in.settings(e.host).copied, path) {
		notice.Message = termsafe.Name(name) + " is hidden, since it can hold tokens; npm still gets its settings, without them"
	}
	return notice
}

func (e explainer) missing(name string) problem.Notice {
	path, f := e.host.resolve(name)
	switch {
	case e.secrets.hide(path):
		return e.hidden(name)
	case within(path, e.in.Project) || e.shows(name):
		return problem.Notice{}
	case !f.exists:
		// Perhaps the command meant to make it, in a folder that it cannot see.
		if folder := filepath.Dir(path); e.host.lstat(folder).isDir() && !e.shows(filepath.Dir(name)) && !isMachinery(folder) {
			return problem.Notice{
				Message: termsafe.Name(folder) + " exists on the host, but is not shown in the sandbox",
				Hint:    "to write there, pass --rw " + shellWord(folder),
			}
		}
		return problem.Notice{}
	}
	if m := e.plan.MountAt(path); m.Kind == CopyOnWrite && within(name, m.Target) {
		return problem.Notice{} // A command removed it.
	}
	notice := problem.Notice{Message: termsafe.Name(name) + " exists on the host, but is not shown in the sandbox"}
	if isMachinery(path) || !f.isOrdinary() {
		notice.Message += ", like all of the host's sockets, devices and services"
		notice.Hint = escalationHint
	} else {
		notice.Hint = fmt.Sprintf("pass --allow %[1]s to read it, or --rw %[1]s to change it", shellWord(name))
	}
	return notice
}

func (e explainer) readOnly(name string) problem.Notice {
	inside, _ := e.resolve(name)
	m := e.plan.MountAt(inside)
	path, f := e.host.resolve(name)
	switch s, hidden := e.secrets.covering(path); {
	case e.canWrite(name) || isMachinery(path):
		return problem.Notice{}
	case hidden && s.protected():
		return problem.Notice{Message: termsafe.Name(name) + " cannot be written: it is " + s.ruleFor(name), Hint: escalationHint}
	case hidden:
		return problem.Notice{Message: termsafe.Name(name) + " cannot be written: it is " + s.rule()}
	case m.Role == RoleInPlaceGuard && (!within(path, e.in.Project) || within(path, e.in.Project+"/.git")):
		return problem.Notice{
			Message: "git's own folder is read-only with --in-place, so git cannot stage or commit",
			Hint:    "run without --in-place and apply the commit; with --in-place, " + escalationHint,
		}
	case m.Role == RoleInPlaceGuard:
		return problem.Notice{
			Message: termsafe.Name(name) + " is read-only with --in-place, because it can make the host run code",
			Hint:    "run without --in-place, and apply the change with --include-held",
		}
	}
	notice := problem.Notice{Message: termsafe.Name(name) + " cannot be written: it is outside the project and every --rw path"}
	if m.reason() != "" && m.Kind == ReadOnly {
		notice.Message = fmt.Sprintf("%s is read-only in the sandbox (%s)", termsafe.Name(name), termsafe.Line(m.reason()))
	}
	narrowest := path
	for !f.exists && !hostpath.IsRoot(narrowest) {
		narrowest = filepath.Dir(narrowest)
		f = e.host.lstat(narrowest)
	}
	notice.Hint = "to change the real files, pass --rw " + shellWord(narrowest)
	// Nothing can be made directly in a folder that holds a hidden path.
	if hostpath.IsRoot(narrowest) || slices.ContainsFunc(e.secrets, func(s secret) bool { return below(s.path, narrowest) }) {
		notice.Hint = "create it on the host, and pass --rw " + shellWord(path)
		if narrowest == path {
			notice.Hint = "pass --rw with a folder inside it"
		}
	}
	return notice
}

// onCallersPATH returns where the caller would have found a program.
func (e explainer) onCallersPATH(program string) []string {
	for folder := range strings.SplitSeq(e.in.Getenv("PATH"), listSeparator) {
		if path := filepath.Join(folder, program); filepath.IsAbs(path) {
			if _, f := e.host.resolve(path); f.isOrdinary() {
				return []string{path}
			}
		}
	}
	return nil
}
