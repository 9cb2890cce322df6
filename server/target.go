package server

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/plan"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/relpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

// target is a request's project and session, and where its caller stands.
type target struct {
	// cwd and project are real paths.
	cwd, project, home, name string
}

func (s *service) resolve(request *parcaiv1.Target) (target, error) {
	t := target{home: string(request.GetHome()), name: cmp.Or(request.GetSession(), session.DefaultName)}
	if err := session.CheckName(t.name); err != nil {
		return t, misuse{err}
	}
	cwd := string(request.GetCwd())
	if !filepath.IsAbs(cwd) {
		return t, misuse{problem.New("the request's current folder %q is not an absolute path", cwd).Hint("set target.cwd")}
	}
	if t.home == "" && len(s.homes) > 0 {
		t.home = s.homes[0]
	}
	t.cwd = resolveLinks(cwd)
	var err error
	t.project, err = policy.FindProject(t.cwd, string(request.GetProject()), append([]string{t.home}, s.homes...))
	return t, err
}

// resolveLinks resolves as much of an absolute path as exists.
func resolveLinks(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == "/" {
		return relpath.OnDisk(cmp.Or(resolved, path))
	}
	return filepath.Join(resolveLinks(filepath.Dir(path)), filepath.Base(path))
}

// abs reads a path as the caller's shell would. Links on the way to the project
// are resolved; those in it are not, since the clone may have others.
func (t target) abs(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.cwd, path)
	}
	if path = filepath.Clean(path); relpath.Holds(t.project, path) {
		return path
	}
	inFolder := filepath.Join(t.absFolder(filepath.Dir(path)), filepath.Base(path))
	if !relpath.Holds(t.project, inFolder) && relpath.Holds(resolveLinks(path), t.project) {
		return resolveLinks(path)
	}
	return inFolder
}

func (t target) absFolder(folder string) string {
	if folder != "/" {
		if inside := t.abs(folder); relpath.Holds(t.project, inside) {
			return inside
		}
	}
	return resolveLinks(folder)
}

// paths reads the paths of a request about staged changes.
func (t target) paths(names [][]byte) ([]string, error) {
	paths := make([]string, len(names))
	for i, name := range names {
		if len(name) == 0 {
			return nil, misuse{problem.New("a path is empty").Hint("name a path, or none for all")}
		}
		paths[i] = relpath.OnDisk(t.abs(string(name)))
	}
	return paths, nil
}

func (s *service) loadLayers(t target) (*policy.Layers, error) {
	return policy.Load(policy.Sources{AdminFile: policy.AdminFile, UserFile: s.dir.Config(), Project: t.project, Home: t.home, Cwd: t.cwd})
}

func (s *service) isTrusted(t target, grants policy.Grants) (bool, error) {
	if grants.Digest == "" {
		return true, nil
	}
	accepted, err := s.store.Trusted(t.project)
	return accepted == grants.Digest, err
}

// isMasking reports whether an earlier command turned masking on for the session.
func (s *service) isMasking(t target) bool {
	found := s.sessions.Find(t.project, t.name)
	return found != nil && found.Info().Secrets
}

func (s *service) planInput(t target, resolved policy.Policy, environ []string) plan.Input {
	return plan.Input{
		Policy: resolved, Project: t.project, Home: t.home, OtherHomes: s.homes, Environ: environ, UID: os.Geteuid(),
		StateDir: string(s.dir), SessionDir: s.sessions.Dir(t.project, t.name),
		Capabilities: executor.BackendNamed(resolved.Backend).Info().Capabilities,
	}.ForOneCommand()
}

func hasNUL(lists ...[]string) bool {
	return slices.ContainsFunc(slices.Concat(lists...), func(text string) bool { return strings.IndexByte(text, 0) >= 0 })
}
