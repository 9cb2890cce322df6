package pwsh

import (
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/risk/winrules/winword"
)

func (w *walker) pipeline(stages []*node) (values words) {
	outer := w.piped
	defer func() { w.piped = outer }()
	var upstream *script.Call
	for _, stage := range stages {
		if stage.kind != command {
			values = w.eval(stage)
			// The values reach the next stage as if this command had written them.
			upstream = &script.Call{Dialect: script.PowerShell, Argv: append(words{script.Literal("Write-Output")}, values...), Upstream: outer}
			continue
		}
		call := &script.Call{Dialect: script.PowerShell, Upstream: outer}
		if upstream != nil {
			call.Upstream, w.piped = upstream, upstream
		}
		w.arguments(call, stage)
		var defined *definition
		if len(call.Argv) > 0 {
			defined = w.functions[strings.ToLower(call.Argv[0].Text)]
		}
		call.Function = defined != nil
		w.Report(call)
		if call.Function {
			w.invoke(defined, call.Argv[1:])
		}
		w.unseen = w.unseen || stage.text == "."
		values = w.follow(call)
		if values == nil {
			values = words{script.Unknown("("+stage.source+")", "it is the output of a command")}
		}
		upstream = call
	}
	return values
}

func (w *walker) arguments(call *script.Call, n *node) {
	for _, kid := range n.kids {
		switch {
		case kid.kind == redirection:
			if file := one(w.all(kid.kids)); kid.text != "" && file.Text != "" {
				call.Writes = append(call.Writes, script.Redirect{Path: file, Append: strings.HasSuffix(kid.text, ">>")})
			}
		case n.kids[0].kind == scriptBlock:
			w.eval(kid)
		default:
			for _, word := range w.eval(kid) {
				if word.Text == "~" || strings.HasPrefix(word.Text, "~/") || strings.HasPrefix(word.Text, `~\`) {
					source := word.Source
					word = winword.Concat(w.home(), winword.From(word, 1))
					word.Source = source
				}
				call.Argv = append(call.Argv, winword.Globbed(word))
			}
		}
	}
}

// follow carries out a command that changes the state, and returns its output if that is known.
func (w *walker) follow(call *script.Call) words {
	if len(call.Argv) == 0 || call.Function {
		return nil
	}
	operands := operandsOf(call)
	switch program := call.Program(); program {
	case "push-location", "pushd", "set-location", "cd", "sl", "chdir":
		switch {
		case program[0] == 'p':
			w.Push()
		case len(operands) == 0:
			operands = words{w.home()}
		}
		if len(operands) > 0 {
			if operands[0].Text == "-" || operands[0].Text == "+" {
				operands[0] = script.Unknown(operands[0].Text, "it is an earlier folder")
			}
			w.Dir = winword.Resolve(w.Dir, operands[0])
		}
	case "pop-location", "popd":
		w.Pop()
	case "cd..", `cd\`:
		w.Dir = winword.Resolve(w.Dir, script.Literal(program[2:]))
	case "import-module", "ipmo", "invoke-expression", "iex":
		w.unseen = true
	case "get-location", "pwd", "gl":
		return words{w.Dir}
	case "set-variable", "sv", "set", "new-variable", "nv", "clear-variable", "clv", "remove-variable", "rv":
		for _, name := range operands {
			w.Set(plain(name.Text), script.Unknown("$"+name.Text, "a command sets it"))
		}
	case "join-path":
		if len(operands) > 1 {
			return words{w.join(operands)}
		}
	}
	return nil
}

func (w *walker) join(operands words) script.Word {
	separator := script.Literal("/")
	if first := operands[0].Text; winword.HasDrive(first) || first != "" && first[0] != '/' && winword.HasDrive(w.Dir.Text) {
		separator = script.Literal(`\`)
	}
	parts := words{operands[0]}
	for _, operand := range operands[1:] {
		if last := parts[len(parts)-1].Text; !strings.HasSuffix(last, separator.Text) {
			parts = append(parts, separator)
		}
		parts = append(parts, operand)
	}
	return winword.Concat(parts...)
}

func (w *walker) method(n *node) {
	object := n.kids[0]
	argv := words{script.Literal("[" + object.text + "]::" + n.text)}
	if object.kind != typeName {
		argv = words{script.Literal("." + n.text), one(w.eval(object))}
	}
	w.Report(&script.Call{Dialect: script.PowerShell, Argv: append(argv, w.all(n.kids[1:])...), Upstream: w.piped})
}

// operandsOf is a command's arguments without the names of parameters.
func operandsOf(call *script.Call) words {
	var operands words
	for i := 1; i < len(call.Argv); i++ {
		word := call.Argv[i]
		name, _, bound := strings.Cut(strings.ToLower(word.Text), ":")
		switch {
		case len(name) < 2 || name[0] != '-':
			operands = append(operands, word)
		case strings.HasPrefix(name, "-e"), strings.HasPrefix(name, "-s"):
			if !bound {
				i++ // -ErrorAction and -StackName take a value.
			}
		case bound:
			operands = append(operands, winword.From(word, strings.IndexByte(word.Text, ':')+1))
		}
	}
	return operands
}
