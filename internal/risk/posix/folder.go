package posix

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// resolve makes a path absolute, without looking at any file.
func (w *walker) resolve(target word) word {
	if source := target.Source; !strings.HasPrefix(target.Certain(), "/") && (target.Unknown == "" || target.Known > 0) {
		target = w.concat([]word{*w.dir, target}, "/")
		target.Source = source
	}
	if target.Unknown == "" {
		target.Text = path.Clean(target.Text)
	}
	if target.Glob != "" {
		target.Glob = path.Clean(target.Glob)
	}
	return target
}

func (w *walker) changeFolder(builtin string, args, vanished []word) outcome {
	for len(args) > 0 && slices.Contains([]string{"-L", "-P", "-e", "-q", "--"}, args[0].Text) {
		args = args[1:]
	}
	before := w.state
	var target word
	switch {
	case builtin != "cd":
		target = w.rotate(builtin, args)
	case len(args) == 0:
		target = w.plainValue("HOME")
		for _, gone := range vanished {
			target.Source, target.Empty = gone.Source, union(target.Empty, gone.Empty)
		}
	case args[0].Text == "-":
		target = w.plainValue("OLDPWD")
	case len(args) > 1:
		target = script.Unknown(args[0].Text, "cd is given several folders")
	default:
		target = w.searched(args[0])
	}
	dir := w.resolve(target)
	if dir.Glob != "" {
		known := max(strings.IndexAny(dir.Text[:len(dir.Certain())], "*?["), 0)
		dir.Unknown, dir.Known, dir.Glob = "the folder is chosen by a wildcard", known, ""
	}
	w.store("OLDPWD", scalar(*w.dir))
	w.dir = &dir
	if w.vars.get("PWD") != nil {
		w.bind("PWD", nil)
	}
	if w.missing(dir) {
		return outcome{w.doubted(1), before}
	}
	return outcome{w.state, before.doubted(1)}
}

// searched allows for CDPATH.
func (w *walker) searched(target word) word {
	if w.opaque || target.Text == "" || strings.HasPrefix(target.Text, "/") || strings.HasPrefix(target.Text, ".") {
		return target
	}
	if list := w.lookup("CDPATH"); len(list.values) > 0 && list.values[0].Text != "" {
		return script.Unknown(target.Text, "the folder is looked up in CDPATH")
	}
	return target
}

// rotate changes the stack as pushd or popd does, and returns the folder to go to.
func (w *walker) rotate(builtin string, args []word) word {
	stack := cmp.Or(w.pushed, unsetVariable)
	w.spend(stepWork * len(stack.values))
	switch {
	case builtin == "pushd" && len(args) == 1 && strings.IndexAny(args[0].Text, "+-") != 0:
		w.pushed = &variable{values: append([]word{*w.dir}, stack.values...), vague: stack.vague}
		return w.searched(args[0])
	case len(args) > 0 || stack.vague != "" && len(stack.values) == 0:
		w.pushed = unknownList("the stack of folders cannot be followed")
		return script.Unknown("${PWD}", w.pushed.vague)
	case len(stack.values) == 0:
		return *w.dir
	}
	rest := stack.values[1:]
	if builtin == "pushd" {
		rest = append([]word{*w.dir}, rest...)
	}
	w.pushed = &variable{values: rest, vague: stack.vague}
	return stack.values[0]
}

// missing reports whether a folder does not exist, and nothing so far could have made it.
func (w *walker) missing(dir word) bool {
	if w.wrote || dir.Unknown != "" || w.scope.Exists == nil {
		return false
	}
	w.spend(stepWork + 8*len(w.made))
	below := dir.Text + "/"
	return !slices.ContainsFunc(w.made, func(made string) bool { return strings.HasPrefix(made, below) }) && !w.scope.Exists(dir.Text)
}

func (w *walker) noteWrites(program string, args []word) {
	switch program {
	case "echo", "pwd", "ls", "cat", "rm", "rmdir", "grep", "head", "tail", "wc", "sleep", "date", "whoami",
		"dirname", "basename", "realpath", "readlink", "touch", "chmod", "which", "type", "umask", "shopt":
	case "mkdir":
		for _, arg := range args {
			dir := w.resolve(arg)
			w.made, w.wrote = append(w.made, dir.Text+"/"), w.wrote || !exact(dir)
		}
	default:
		w.wrote = true
	}
}

// plainValue is what "$name" gives, without the effect of `set -u`.
func (w *walker) plainValue(name string) word {
	value, _ := w.lookup(name).at(0, "$"+name)
	if value.Text == "" {
		value.Empty = []string{name}
	}
	return value
}

// tilde returns what ~user stands for.
func (w *walker) tilde(user string) word {
	name := "HOME"
	switch user {
	case "":
	case "+":
		name = "PWD"
	case "-":
		name = "OLDPWD"
	default:
		// Another user's home is in the system's records, whatever the script has assigned.
		if w.scope.Vars != nil {
			self, _ := w.scope.Vars("USER")
			if home, set := w.scope.Vars("HOME"); set && self.Unknown == "" && self.Text == user {
				return home
			}
		}
		return script.Unknown("~"+user, "it is the home of "+user)
	}
	if value, set := w.lookup(name).at(0, "~"+user); set {
		return value
	}
	if user != "" {
		return script.Literal("~" + user)
	}
	return script.Unknown("~", "HOME is not set")
}
