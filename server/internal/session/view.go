package session

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/clone/held"
	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/secrets"
	"github.com/parcai/parcai/internal/sys/relpath"
	"github.com/parcai/parcai/internal/text/termsafe"
)

// Profile is what a command sees.
type Profile struct {
	// CloneKind is "none" in place. Text is what the backend is given, for people to read.
	Backend, CloneKind, ClonePath, Network, Text string
	EnvNames, WithheldEnvNames                   []string
}

// view is a command's plan, with all that follows from it.
type view struct {
	input    plan.Input
	plan     plan.Plan
	config   clone.Config
	kind     clone.Kind
	cwd      string
	env      []string
	withheld []string
	notices  []problem.Notice
}

// ShapeOf is the part of a command's policy that belongs to its whole session.
func ShapeOf(input plan.Input) clone.Shape {
	kind := clone.Kind(input.Policy.Clone)
	if !input.Capabilities.Overlays {
		kind = clone.Copy
	}
	return clone.Shape{
		Kind: kind, Hidden: plan.AbsentFromClone(input),
		Masking: input.Policy.Secrets, AutoMasking: input.Policy.AutoSecrets, SecretFiles: input.Policy.SecretFiles,
	}
}

// checkGitFolder refuses a policy that cannot hold for a git folder outside the project.
func checkGitFolder(input plan.Input, git gitfile.Layout) error {
	if git.CommonDir == "" || relpath.Holds(input.Project, git.CommonDir) {
		return nil
	}
	closed := plan.Protected(input)
	for _, denied := range input.Policy.Deny {
		resolved, _ := filepath.EvalSymlinks(denied.Path)
		closed = append(closed, cmp.Or(resolved, denied.Path))
	}
	if path, found := overlap(git.CommonDir, closed); found {
		return problem.New("the project's git folder %s cannot be shown while %s is hidden", git.CommonDir, path).
			Hint("deny a narrower path, or work in the main checkout")
	}
	return nil
}

// readOnlyInPlace is the git folder and the held files.
func readOnlyInPlace(project string, git gitfile.Layout) []string {
	paths := held.Existing(project)
	dotGit := filepath.Join(project, ".git")
	if info, err := os.Lstat(dotGit); err == nil && info.Mode()&os.ModeSymlink == 0 {
		paths = append(paths, dotGit)
	}
	if git.CommonDir != "" {
		paths = append(paths, git.CommonDir)
	}
	return relpath.Outermost(paths)
}

// planView decides what a command sees of a clone of this kind. It changes nothing.
func planView(request Request, config clone.Config, kind clone.Kind) (*view, error) {
	v := &view{input: request.Input, config: config, kind: kind}
	v.input.Command = strings.Join(request.Command.Argv, " ")
	if request.Script != nil {
		v.input.Command = *request.Script
	}
	if err := checkGitFolder(v.input, config.Git); err != nil {
		return nil, err
	}
	if v.inPlace() {
		v.input.InPlaceReadOnly = readOnlyInPlace(config.Project, config.Git)
	} else {
		v.input.Clone = clone.Mounts(config, kind)
	}
	var err error
	if v.plan, v.notices, err = plan.Build(v.input); err != nil {
		return nil, err
	}
	v.cwd = v.plan.Relocate(config.Project, cmp.Or(request.Cwd, startFolder(v.plan, config.Project, request.HostCwd)))
	v.env, v.withheld = plan.Environment(v.input, v.plan, request.HostCwd, v.cwd)
	v.notices = slices.Concat(v.notices, plan.NoticeWithheld(v.input, v.withheld), plan.NoticeFakes(v.input))
	return v, nil
}

func (v *view) inPlace() bool { return v.input.Policy.Mode == policy.InPlace }

// startFolder is the caller's folder if the sandbox shows that very one, else the project.
func startFolder(shown plan.Plan, project, hostCwd string) string {
	mount := shown.MountAt(hostCwd)
	if relpath.Holds(project, hostCwd) || mount.Source == mount.Target && mount.Kind != plan.Hidden && mount.Kind != plan.NotShown {
		return hostCwd
	}
	return project
}

func networkOf(shown plan.Plan) string {
	switch {
	case shown.NoNetwork:
		return "none"
	case shown.Gateway != nil:
		return "filtered"
	}
	return "open"
}

func (v *view) profile() Profile {
	profile := Profile{Backend: v.input.Policy.Backend, CloneKind: "none", Network: networkOf(v.plan), WithheldEnvNames: v.withheld}
	words := v.plan.Text()
	if !v.inPlace() {
		profile.CloneKind, profile.ClonePath = string(v.kind), clone.Path(v.config, v.kind)
		for _, name := range v.config.Shape.Hidden {
			words += fmt.Sprintf("absent from the clone: %s\n", termsafe.Name(filepath.Join(v.config.Project, name)))
		}
	}
	profile.Text = executor.BackendNamed(profile.Backend).Describe(v.plan, words)
	for _, setting := range v.env {
		name, _, _ := strings.Cut(setting, "=")
		profile.EnvNames = append(profile.EnvNames, name)
	}
	return profile
}

// Preview says what a command would see. It starts nothing, and changes no session.
func (m *Manager) Preview(request Request) (Profile, []problem.Notice, error) {
	v, notices, err := m.previewView(request)
	if err != nil {
		return Profile{}, nil, err
	}
	return v.profile(), notices, nil
}

func (m *Manager) previewView(request Request) (*view, []problem.Notice, error) {
	git, notices := locateGit(request.Input.Project)
	if request.Input.Policy.Masks() {
		unmaskable, err := m.withTrialVault(request.Input, func(vault *secrets.Vault) error {
			request.Input.Fake = vault.Stand
			return maskInput(vault, &swaps{}, &request.Input)
		})
		if err != nil {
			return nil, nil, err
		}
		notices = append(notices, unmaskable...)
	}
	if err := m.addCA(&request.Input); err != nil {
		return nil, nil, err
	}
	config := clone.Config{Dir: request.Input.SessionDir, Project: request.Input.Project, Git: git, Shape: ShapeOf(request.Input)}
	v, err := planView(request, config, clone.Expected(config))
	if err != nil {
		return nil, nil, err
	}
	return v, append(notices, v.notices...), nil
}

// verboseNotices tells of the clone, the profile and the network.
func (v *view) verboseNotices(gaps []string) []problem.Notice {
	profile := v.profile()
	lines := []string{"backend: " + profile.Backend, strings.TrimSpace("clone: " + profile.CloneKind + " " + profile.ClonePath), "network: " + profile.Network}
	for line := range strings.Lines(profile.Text) {
		lines = append(lines, "profile: "+strings.TrimSuffix(line, "\n"))
	}
	if len(v.withheld) > 0 {
		lines = append(lines, "withheld variables (--env NAME passes one): "+strings.Join(v.withheld, " "))
	}
	for _, gap := range gaps {
		lines = append(lines, "on this kernel: "+gap)
	}
	notices := make([]problem.Notice, len(lines))
	for i, line := range lines {
		notices[i].Message = line
	}
	return notices
}
