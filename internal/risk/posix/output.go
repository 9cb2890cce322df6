package posix

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/parcai/parcai/internal/risk/script"
)

func (w *walker) outputOf(node syntax.Node, stmts []*syntax.Stmt) word {
	command := ""
	if len(stmts) > 0 {
		command = strings.TrimSuffix(w.source(stmts[0]), ";")
	}
	return script.Unknown(w.source(node), "it is the output of `"+script.Brief(command)+"`")
}

// substitute walks a command substitution, and returns its value.
func (w *walker) substitute(c *syntax.CmdSubst) word {
	value, doubt := w.outputOf(c, c.Stmts), w.doubt
	result := w.isolated(func() outcome {
		w.errexit = false
		result := w.list(c.Stmts)
		if onlyLastPrints(c.Stmts) && result.ok.doubt == doubt && !w.last.Function && len(w.last.Argv) > 0 {
			w.state = result.ok
			if printed, known := w.output(w.last, value); known {
				value = printed
			}
		}
		return result
	})
	if c.TempFile || c.ReplyVar { // These forms run in the shell itself.
		w.state = w.settle(result)
	}
	if exact(value) {
		value.Text = strings.TrimRight(value.Text, "\n")
	}
	return value
}

// onlyLastPrints recognises one simple command, which may come after a cd.
func onlyLastPrints(stmts []*syntax.Stmt) bool {
	if len(stmts) == 1 {
		if both, ok := stmts[0].Cmd.(*syntax.BinaryCmd); ok && both.Op == syntax.AndStmt {
			stmts = []*syntax.Stmt{both.X, both.Y}
		}
	}
	for i, stmt := range stmts {
		call, ok := stmt.Cmd.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || len(call.Assigns) > 0 || stmt.Background {
			return false
		}
		if i == len(stmts)-1 {
			return !slices.ContainsFunc(stmt.Redirs, divertsOutput)
		}
		if call.Args[0].Lit() != "cd" || call.Args[len(call.Args)-1].Lit() == "-" {
			return false
		}
	}
	return false
}

func divertsOutput(r *syntax.Redirect) bool {
	return strings.Contains(r.Op.String(), ">") && (r.N == nil || r.N.Value != "2")
}

// output is what one of a few pure commands prints. Opaque stands for the part that is unknown.
func (w *walker) output(call *script.Call, opaque word) (word, bool) {
	program, args, options := call.Argv[0].Text, call.Argv[1:], ""
	if program == "mktemp" {
		return w.temporary(args, opaque)
	}
	for len(args) > 0 && strings.HasPrefix(args[0].Text, "-") {
		options, args = options+strings.TrimLeft(args[0].Text, "-"), args[1:]
		if program == "echo" && options != "n" {
			return word{}, false
		}
	}
	switch strings.TrimSpace(program + " " + options) {
	case "pwd", "pwd P", "pwd L":
		return *w.dir, true
	case "echo", "echo n":
		joined := w.concat(args, " ")
		for _, gone := range call.Vanished {
			joined.Empty = union(joined.Empty, gone.Empty)
		}
		return joined, !strings.Contains(joined.Text, `\`)
	case "git":
		return w.topLevel(args)
	case "cat":
		if call.Input != nil && len(args) == 0 {
			return *call.Input, true
		}
	case "realpath", "realpath m", "realpath s", "readlink f", "readlink m":
		if len(args) == 1 && exact(args[0]) && args[0].Text != "" {
			return w.resolve(args[0]), true
		}
	case "dirname", "basename":
		return pathPart(program, args)
	}
	return word{}, false
}

// topLevel is what `git rev-parse --show-toplevel` prints.
func (w *walker) topLevel(args []word) (word, bool) {
	if len(args) == 2 && args[0].Text == "rev-parse" && args[1].Text == "--show-toplevel" && exact(*w.dir) && w.scope.Repository != nil {
		root := *w.dir
		root.Text = w.scope.Repository(root.Text)
		return root, root.Text != ""
	}
	return word{}, false
}

func pathPart(program string, args []word) (word, bool) {
	if len(args) == 0 || len(args) > 2 || !allExact(args) {
		return word{}, false
	}
	value := args[0]
	dir, base := path.Split(strings.TrimRight(value.Text, "/"))
	root := ""
	if strings.HasPrefix(value.Text, "/") {
		root = "/"
	}
	if program == "dirname" {
		value.Text = cmp.Or(strings.TrimRight(dir, "/"), root, ".")
		return value, len(args) == 1
	}
	if len(args) == 2 && base != args[1].Text {
		base = strings.TrimSuffix(base, args[1].Text)
	}
	value.Text = cmp.Or(base, root)
	return value, true
}

// temporary is the certain beginning of the path that mktemp prints.
func (w *walker) temporary(args []word, opaque word) (word, bool) {
	dir, template, inDir := script.Literal("/tmp"), "tmp.XXX", true
	if chosen := w.plainValue("TMPDIR"); chosen.Text != "" && w.lookup("TMPDIR").exported && (!w.opaque || chosen.Unknown == "") {
		dir = chosen
	}
	forced := false
	for i := 0; i < len(args); i++ {
		switch text := args[i].Text; {
		case text == "-p" && i+1 < len(args) && args[i+1].Text != "":
			i++
			dir, forced = args[i], true
		case text == "--directory" || text == "--tmpdir" || strings.HasPrefix(text, "-") && strings.Trim(text, "-dqut") == "":
			forced = forced || text != "--directory" && strings.Contains(text, "t")
		case !strings.HasPrefix(text, "-") && strings.Contains(args[i].Certain(), "XXX"):
			template, inDir = text, false
		default:
			return word{}, false
		}
	}
	prefix, _, _ := strings.Cut(template, "XXX")
	parts := []word{script.Literal(prefix), opaque}
	if inDir || forced {
		if !strings.HasSuffix(dir.Text, "/") {
			parts[0].Text = "/" + prefix
		}
		parts = append([]word{dir}, parts...)
	}
	return w.concat(parts, ""), true
}
