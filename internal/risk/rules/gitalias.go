package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/gitfile"
	"github.com/parcai/parcai/internal/risk/script"
)

// gitCommands are git's own that are in common use. No alias hides one, so they cost no look at a file.
const gitCommands names = "status diff log add commit show branch checkout switch restore rev-parse ls-files stash fetch pull push " +
	"merge rebase reset rm mv tag remote config grep blame apply am bisect cat-file cherry-pick clean clone describe gc help init " +
	"ls-remote ls-tree merge-base reflog rev-list revert shortlog submodule symbolic-ref worktree for-each-ref"

// mostIncludes is how deep git follows one file of settings into another.
const mostIncludes = 10

// gitAlias returns what the command stands for, if it is an alias.
func gitAlias(call script.Call, g gitCall) []script.Inner {
	if _, hasRule := gitRules[g.command]; hasRule || g.command == "" || gitCommands.has(g.command) {
		return nil
	}
	inner, alias := script.Inner{}, g.alias
	dir, readable := call.Folder(g.dir)
	root := ""
	if readable {
		var files []string
		root, files = gitConfigFiles(call, dir)
		if text, file := findAlias(call, files, g.command, 0); alias == nil && file != "" {
			alias, inner = new(script.Literal(text)), script.Inner{Via: script.Indirect, In: file, Part: "alias " + g.command}
		}
	}
	switch {
	case alias == nil:
		return nil
	case !strings.HasPrefix(alias.Text, "!"):
		// The options before it stay, as they may define another alias.
		return runs(slices.Concat(call.Argv[:len(call.Argv)-len(g.words)-1], split([]script.Word{*alias}, ""), g.words), inner)
	case root != "":
		inner.Dir = new(script.Literal(root))
	default:
		inner.Dir = g.dir
	}
	inner.Args = slices.Concat(call.Argv[:1], g.words)
	if len(g.words) == 0 {
		return runsScript([]script.Word{after(*alias, 1)}, inner)
	}
	return runsScript([]script.Word{after(*alias, 1), script.Literal(`"$@"`)}, inner)
}

// gitConfigFiles returns the root of the working tree around a folder, and git's files of settings, the weakest first.
func gitConfigFiles(call script.Call, dir string) (root string, files []string) {
	home := call.Getenv("HOME").Text
	files = []string{"/etc/gitconfig", cmp.Or(call.Getenv("XDG_CONFIG_HOME").Text, home+"/.config") + "/git/config", home + "/.gitconfig"}
	files[0] = cmp.Or(call.Getenv("GIT_CONFIG_SYSTEM").Text, files[0])
	if only := call.Getenv("GIT_CONFIG_GLOBAL").Text; only != "" {
		files = append(files[:1], only)
	}
	for root = dir; root != "/"; root = path.Dir(root) {
		folder := path.Join(root, ".git")
		if _, found := call.Files.Read(folder + "/HEAD"); found {
			return root, append(files, folder+"/config")
		}
		// A linked worktree or a submodule has a file that names its folder.
		pointer, _ := call.Files.Read(folder)
		if to, linked := gitfile.GitDirOf([]byte(pointer.Text)); linked {
			folder = pathFrom(root, to)
			common, _ := call.Files.Read(folder + "/commondir")
			return root, append(files, pathFrom(folder, strings.TrimSpace(common.Text))+"/config", folder+"/config.worktree")
		}
	}
	return "", files
}

func pathFrom(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(dir, name)
}

// findAlias returns the last definition in some files and those that they include, whatever the condition.
func findAlias(call script.Call, files []string, name string, depth int) (text, file string) {
	for _, candidate := range files {
		content, _ := call.Read(script.Literal(candidate))
		// Git runs no alias if a file does not parse.
		settings, _ := gitfile.ParseConfig([]byte(content.Text))
		for _, s := range settings {
			if s.Section == "alias" && strings.EqualFold(s.Key, name) {
				text, file = s.Value, candidate
			}
			if !s.IsInclude() || depth == mostIncludes {
				continue
			}
			included := pathFrom(path.Dir(candidate), s.Value)
			if rest, inHome := strings.CutPrefix(s.Value, "~/"); inHome {
				included = path.Join(call.Getenv("HOME").Text, rest)
			}
			if deeper, in := findAlias(call, []string{included}, name, depth+1); in != "" {
				text, file = deeper, in
			}
		}
	}
	return text, file
}
