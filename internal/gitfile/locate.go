package gitfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/wholefile"
	"github.com/parcai/parcai/internal/text/termsafe"
)

const maxPointerSize = 8192

// Layout says where a project's git data lies, as real absolute paths. The two
// differ only in a linked worktree.
type Layout struct{ GitDir, CommonDir string }

// Locate finds the project's git folders, or none if it has no .git. Callers open
// these to the sandbox, so a folder outside the project counts only if it names
// the project in turn: the project's own files prove nothing.
func Locate(project string) (Layout, error) {
	if _, err := os.Lstat(filepath.Join(project, ".git")); errors.Is(err, fs.ErrNotExist) {
		return Layout{}, nil
	}
	project, err := filepath.Abs(project)
	if err == nil {
		project, err = filepath.EvalSymlinks(project)
	}
	if err != nil {
		return Layout{}, err
	}
	layout, err := follow(project)
	if err != nil {
		return Layout{}, problem.New("cannot follow %s: %s", termsafe.Name(filepath.Join(project, ".git")), termsafe.Line(err.Error())).
			Hint("if this worktree or its repository has moved, run `git worktree repair`; otherwise correct or remove .git")
	}
	if !inside(project, layout.GitDir) && !pointsBack(layout.GitDir, project) {
		return Layout{}, problem.New("the project's .git leads to %s, which does not name this project as its work tree", termsafe.Name(layout.GitDir)).
			Hint("if that repository is this project's, run `git worktree repair` in a linked worktree, or else `git config core.worktree \"$PWD\"` at the project's top")
	}
	return layout, nil
}

// GitDirOf returns the path, as written, in a .git file.
func GitDirOf(dotGit []byte) (path string, ok bool) {
	pointer, ok := bytes.CutPrefix(dotGit, []byte("gitdir: "))
	path = pathIn(pointer)
	return path, ok && path != ""
}

// pathIn returns the path in a file that holds just one, or "".
func pathIn(pointer []byte) string {
	if len(pointer) > maxPointerSize || bytes.IndexByte(pointer, 0) >= 0 {
		return ""
	}
	return strings.TrimRight(string(pointer), "\r\n")
}

func follow(project string) (Layout, error) {
	gitDir, err := findGitDir(project)
	if err != nil {
		return Layout{}, err
	}
	common := gitDir
	pointer, err := wholefile.Read(filepath.Join(gitDir, "commondir"), maxPointerSize)
	if err == nil {
		common, err = resolve(gitDir, pathIn(pointer))
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	switch {
	case err != nil:
		return Layout{}, err
	case common != gitDir && (filepath.Dir(gitDir) != filepath.Join(common, "worktrees") || inside(project, gitDir) != inside(project, common)):
		return Layout{}, fmt.Errorf("commondir leads to %s, which does not own %s", common, gitDir)
	case !inside(project, common) && !isRepository(common):
		return Layout{}, fmt.Errorf("%s is not a git folder", common)
	}
	return Layout{GitDir: gitDir, CommonDir: common}, nil
}

func findGitDir(project string) (string, error) {
	dotGit := filepath.Join(project, ".git")
	if info, err := os.Stat(dotGit); err == nil && info.IsDir() {
		return filepath.EvalSymlinks(dotGit)
	}
	content, err := wholefile.Read(dotGit, maxPointerSize)
	if err != nil {
		return "", err
	}
	path, ok := GitDirOf(content)
	if !ok {
		return "", errors.New(`it is a file without a "gitdir: " line`)
	}
	return resolve(project, path)
}

func isRepository(dir string) bool {
	for _, name := range []string{"HEAD", "objects", "refs"} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
			return false
		}
	}
	return true
}

func pointsBack(gitDir, project string) bool {
	var workTree string
	if pointer, err := wholefile.Read(filepath.Join(gitDir, "gitdir"), maxPointerSize); err == nil {
		// Compare the folders: the project's .git may be a link to another worktree's.
		if dir, name := filepath.Split(pathIn(pointer)); name == ".git" {
			workTree = dir
		}
	} else {
		workTree = configuredWorkTree(gitDir)
	}
	named, err := resolve(gitDir, workTree)
	return err == nil && named == project
}

func configuredWorkTree(gitDir string) (workTree string) {
	for _, name := range []string{"config", "config.worktree"} {
		for _, s := range ReadConfig(filepath.Join(gitDir, name)) {
			if s.Section == "core" && s.Subsection == "" && s.Key == "worktree" {
				workTree = s.Value
			}
		}
	}
	return workTree
}

// resolve returns the real path of a folder that is named relative to base.
func resolve(base, path string) (string, error) {
	if path == "" {
		return "", fmt.Errorf("%s holds an empty or malformed path", base)
	}
	if !filepath.IsAbs(path) {
		// Join would cancel ".." against a link, which the kernel does not.
		path = base + string(filepath.Separator) + path
	}
	return filepath.EvalSymlinks(path + string(filepath.Separator))
}

func inside(dir, path string) bool { return strings.HasPrefix(path, dir+string(filepath.Separator)) }

// UsesSHA256 reports whether the repository names its objects by SHA-256.
func (l Layout) UsesSHA256() bool {
	return l.CommonDir != "" && slices.Contains(ReadConfig(filepath.Join(l.CommonDir, "config")), Setting{Section: "extensions", Key: "objectformat", Value: "sha256"})
}
