package server

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/command"
	"github.com/parcai/parcai/server/internal/gate"
	"github.com/parcai/parcai/server/internal/session"
)

func (s *service) resolve(request *parcaiv1.Target) (command.Target, error) {
	t := command.Target{Home: string(request.GetHome()), Session: cmp.Or(request.GetSession(), session.DefaultName)}
	if err := session.CheckName(t.Session); err != nil {
		return t, misuse{err}
	}
	cwd := string(request.GetCwd())
	if !filepath.IsAbs(cwd) {
		return t, misuse{problem.New("the request's current folder %q is not an absolute path", cwd).Hint("set target.cwd")}
	}
	if t.Home == "" && len(s.Homes) > 0 {
		t.Home = s.Homes[0]
	}
	t.Cwd = command.ResolveLinks(cwd)
	var err error
	t.Project, err = policy.FindProject(t.Cwd, string(request.GetProject()), slices.Compact(append([]string{t.Home}, s.Homes...)))
	return t, err
}

// pathsOf reads the paths of a request about staged changes.
func pathsOf(t command.Target, names [][]byte) ([]string, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		if len(name) == 0 {
			return nil, misuse{problem.New("a path is empty").Hint("name a path, or none for all")}
		}
		paths[i] = relpath.OnDisk(t.Abs(string(name)))
	}
	return paths, nil
}

func (s *service) resolveWithPaths(request *parcaiv1.Target, names [][]byte) (command.Target, []string, error) {
	t, err := s.resolve(request)
	if err != nil {
		return t, nil, err
	}
	paths, err := pathsOf(t, names)
	return t, paths, err
}

const maxIntent = 4096

var declaredRisks = map[parcaiv1.Risk]gate.Declared{
	parcaiv1.Risk_RISK_LOW: gate.Low, parcaiv1.Risk_RISK_MEDIUM: gate.Medium, parcaiv1.Risk_RISK_HIGH: gate.High,
}

func checkStart(start *parcaiv1.ExecStart) error {
	if start == nil {
		return problem.New("the first message must be `start`")
	}
	forms := 0
	for _, given := range []bool{len(start.GetArgv()) > 0, start.Script != nil, start.GetInteractive()} {
		if given {
			forms++
		}
	}
	passed := slices.Concat(start.GetArgv(), start.GetEnviron(), start.GetFlags().GetEnv(), [][]byte{start.GetScript()})
	switch {
	case forms != 1:
		return problem.New("give exactly one of `argv`, `script` and `interactive`")
	case slices.ContainsFunc(passed, func(text []byte) bool { return slices.Contains(text, 0) }):
		return problem.New("an argument or variable holds a NUL byte, which no program can be given")
	case len(start.GetIntent()) > maxIntent:
		return problem.New("the intent is longer than %d bytes", maxIntent).Hint("say it in a sentence")
	case start.GetAgent() && (len(start.GetArgv()) == 0 || start.GetEscalate()):
		return problem.New("an agent is named by `argv`, and cannot be escalated")
	case start.GetLive() && (!start.GetAgent() || start.GetFlags().GetMode() != parcaiv1.Mode_MODE_APPLY):
		return problem.New("`live` needs `agent` and MODE_APPLY")
	case (len(start.GetStartupFile()) > 0 || start.GetReportCwd()) && (start.Script == nil || start.GetEscalate()):
		return problem.New("`startup_file` and `report_cwd` need `script`, and cannot be escalated")
	case start.GetEscalate() && start.GetDryRun():
		return problem.New("--dry-run prints a sandbox, and --escalate has none").Hint("`parcaictl check --escalate` says what it would destroy")
	}
	return nil
}

// requestOf reads a request to run or check a command.
func (s *service) requestOf(start *parcaiv1.ExecStart) (r command.Request, err error) {
	if err := checkStart(start); err != nil {
		return r, misuse{err}
	}
	r = command.Request{
		Request: session.Request{
			Shell: string(start.GetShell()), Escalate: start.GetEscalate(),
			Command: executor.Command{Argv: toStrings(start.GetArgv()), Umask: 0o022},
			Turn:    start.GetTurn(), Live: start.GetLive(), IsAgent: start.GetAgent(),
			Frame: session.Frame{StartupFile: string(start.GetStartupFile()), ReportCwd: start.GetReportCwd()},
		},
		Flags: flagsOf(start.GetFlags()), Environ: toStrings(start.GetEnviron()), MayLeave: true,
		Declared: declaredRisks[start.GetRisk()], Intent: start.GetIntent(), Yes: start.GetYes(), Agreed: start.GetAgreed(), ReportStaged: start.GetReportStaged(),
		Timeout: time.Duration(min(start.GetTimeoutMs(), math.MaxInt64/uint64(time.Millisecond))) * time.Millisecond,
	}
	if start.Script != nil {
		r.Script = new(string(start.GetScript()))
	}
	if start.Umask != nil {
		r.Command.Umask = int(start.GetUmask() & 0o777)
	}
	if size := start.GetTerminal(); size != nil {
		r.Command.Terminal = new(sizeOf(size))
	}
	if err := r.CheckEscalation(); err != nil {
		return r, misuse{err}
	}
	r.Target, err = s.resolve(start.GetTarget())
	r.ScratchFolder = scratchFolderOf(r.Target, start.GetScratchFolder())
	if cwd := start.GetCwd(); len(cwd) > 0 && err == nil {
		r.Cwd = r.Target.Abs(string(cwd))
	}
	return r, err
}

func scratchFolderOf(t command.Target, folder []byte) string {
	if len(folder) == 0 {
		return ""
	}
	return command.ResolveLinks(t.Abs(string(folder)))
}

func sizeOf(size *parcaiv1.TerminalSize) executor.Size {
	return executor.Size{Rows: uint16(min(size.GetRows(), math.MaxUint16)), Columns: uint16(min(size.GetColumns(), math.MaxUint16))}
}

// plainPolicy is that of a command with no flags.
func (s *service) plainPolicy(t command.Target) (policy.Policy, error) {
	return s.Policy(t, policy.Flags{Secrets: s.Sessions.IsMasking(t.Project, t.Session)})
}
