package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/problem"
)

// Shell returns the command line of a shell, and variables to lay over the
// environment with MergeEnv. With a script it runs that; without, it is interactive.
// An empty name chooses bash, else sh, but first the caller's SHELL if interactive.
func Shell(in Input, p Plan, name string, script *string) (argv, extraEnv []string, err error) {
	s := p.inside(in.host())
	if name == "" {
		candidates := []string{"bash", "sh"}
		if own := in.Getenv("SHELL"); script == nil && filepath.IsAbs(own) && !slices.Contains([]string{"nologin", "false"}, filepath.Base(own)) {
			candidates = slices.Insert(candidates, 0, own)
		}
		name = s.firstProgram(in, candidates)
		if name == "" {
			return nil, nil, problem.New("there is neither bash nor sh in the sandbox").Hint("name a shell with --shell")
		}
	}
	if script != nil {
		if strings.HasPrefix(*script, "-") || strings.HasPrefix(*script, "+") {
			return []string{name, "-c", " " + *script}, nil, nil // or it would be an option
		}
		return []string{name, "-c", *script}, nil, nil
	}

	err = inPrivateHome(in, func(home *os.Root) error {
		for file, content := range startupFiles {
			if err := replaceFile(home, ownFolder+"/"+file, []byte(content)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	folder := filepath.Join(s.privateHome(), ownFolder)
	extraEnv = []string{"ZDOTDIR=" + folder}
	if filepath.IsAbs(name) {
		extraEnv = append(extraEnv, "SHELL="+name)
	}
	switch family, _, _ := strings.Cut(filepath.Base(name), "-"); family {
	case "bash":
		return []string{name, "--rcfile", folder + "/bashrc", "-i"}, extraEnv, nil
	case "zsh":
		return []string{name, "-i"}, extraEnv, nil
	case "fish":
		return []string{name, "-i", "--init-command", fishStartup}, extraEnv, nil
	case "sh", "dash", "ash", "ksh", "mksh":
		if strings.ContainsAny(folder, "$`\\") {
			folder = "${ZDOTDIR}" // The shell expands ENV, and would run what is in the name.
		}
		return []string{name, "-i"}, append(extraEnv, "ENV="+folder+"/shrc"), nil
	}
	return []string{name}, append(extraEnv, "PS1=[parcai] $ "), nil
}

// firstProgram returns the path of the first of the programs that the sandbox has.
func (s sandbox) firstProgram(in Input, names []string) string {
	isProgram := func(path string) bool {
		_, f := s.resolve(path)
		return f.mode.IsRegular() && f.mode&0o111 != 0
	}
	// The system's comes first: what a command installs must not replace the next one's shell.
	folders := slices.Concat(systemPATH, filepath.SplitList(in.Getenv("PATH")))
	for _, name := range names {
		if isProgram(name) {
			return name
		}
		for _, folder := range folders {
			if path := folder + "/" + name; !filepath.IsAbs(name) && isProgram(path) {
				return path
			}
		}
	}
	return ""
}
