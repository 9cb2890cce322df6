package session

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
)

// hostKey stands in for a plan's key in the one "sandbox" that confines nothing.
const hostKey = "the host"

func (r Request) hostDir() string { return cmp.Or(r.Cwd, r.HostCwd) }

func (r Request) hostEnv() []string {
	settings := slices.DeleteFunc(slices.Clone(r.Input.Policy.Env), func(entry string) bool { return !strings.Contains(entry, "=") })
	return plan.MergeEnv(r.Input.Environ, append(settings, "PWD="+r.hostDir()))
}

func (a *Attempt) prepareOnHost(request Request) (err error) {
	if err := a.session.materialise(); err != nil {
		return err
	}
	a.run.mode = policy.InPlace
	a.command.Env, a.command.Dir = request.hostEnv(), request.hostDir()
	if len(a.command.Argv) == 0 {
		shell := "/bin/bash"
		if _, err := os.Stat(shell); err != nil {
			shell = "/bin/sh"
		}
		if a.command.Argv, _, err = plan.Shell(request.Input, plan.Plan{}, cmp.Or(request.Shell, shell), request.Script); err != nil {
			return err
		}
	}
	a.warnOfStaged()
	a.locate(nil, request.Input, a.command.Dir, a.command.Env)
	return nil
}

func (a *Attempt) warnOfStaged() {
	s := a.session
	if !clone.Exists(s.Dir) || s.openClone(clone.Shape{}) != nil {
		return
	}
	if staged, _ := s.clone.HasChanges(); staged {
		s.notices.tell("`parcaictl apply` brings them there", "the session's staged changes are not on the host, so an escalated command does not see them")
	}
}

func (p *pool) hostBox() (*sandbox, error) {
	if i := slices.IndexFunc(p.sandboxes, func(box *sandbox) bool { return box.key == hostKey }); i >= 0 {
		return p.sandboxes[i], nil
	}
	launched, err := executor.LaunchUnconfined()
	if err != nil {
		return nil, err
	}
	box := &sandbox{Sandbox: launched, key: hostKey, inPlace: true, used: time.Now()}
	p.sandboxes = append(p.sandboxes, box)
	return box, nil
}
