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

// startOnHost runs an escalated command, if its gate lets it.
func (s *Session) startOnHost(request Request) (run *Run, err error) {
	if err := s.prepareProject(plan.Input{Policy: policy.Policy{Mode: policy.InPlace}}, clone.Shape{}); err != nil {
		return nil, err
	}
	command := request.Command
	command.Env, command.Dir = request.hostEnv(), request.hostDir()
	if len(command.Argv) == 0 {
		shell := "/bin/bash"
		if _, err := os.Stat(shell); err != nil {
			shell = "/bin/sh"
		}
		if command.Argv, _, err = plan.Shell(request.Input, plan.Plan{}, cmp.Or(request.Shell, shell), request.Script); err != nil {
			return nil, err
		}
	}
	s.warnOfStaged()
	scene := &Scene{session: s, input: request.Input}
	if err := scene.show(command.Dir, command.Env, request.Gate); err != nil {
		return nil, err
	}
	run = &Run{session: s, mode: policy.InPlace, label: request.Label, Checkpoint: scene.checkpoint, started: time.Now()}
	if run.box, err = s.hostBox(); err == nil {
		run.Process, err = run.box.Start(command)
	}
	if err != nil {
		run.dropIdleCheckpoint()
		return nil, err
	}
	s.runs[run] = true
	return run, nil
}

func (s *Session) warnOfStaged() {
	if !clone.Exists(s.Dir) || s.openClone(clone.Shape{}) != nil {
		return
	}
	if staged, _ := s.clone.HasChanges(); staged {
		s.notify("`parcaictl apply` brings them there", "the session's staged changes are not on the host, so an escalated command does not see them")
	}
}

func (s *Session) hostBox() (*sandbox, error) {
	if i := slices.IndexFunc(s.sandboxes, func(box *sandbox) bool { return box.key == hostKey }); i >= 0 {
		return s.sandboxes[i], nil
	}
	launched, err := executor.LaunchUnconfined()
	if err != nil {
		return nil, err
	}
	box := &sandbox{Sandbox: launched, key: hostKey, inPlace: true, used: time.Now()}
	s.sandboxes = append(s.sandboxes, box)
	return box, nil
}
