// Package posix finds the commands of a Bash or Zsh script, and runs none of them.
package posix

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/parcai/parcai/internal/risk/script"
)

// Walk is the script.Walker for Bash.
func Walk(text string, scope script.Scope, visit func(script.Call)) error {
	return walk(script.Bash, syntax.LangBash, text, scope, visit)
}

// WalkZsh is the script.Walker for Zsh.
func WalkZsh(text string, scope script.Scope, visit func(script.Call)) error {
	return walk(script.Zsh, syntax.LangZsh, text, scope, visit)
}

func walk(dialect script.Dialect, lang syntax.LangVariant, text string, scope script.Scope, visit func(script.Call)) error {
	if len(text) > script.MaxSize {
		return script.ErrTooComplex
	}
	for stmt, err := range syntax.NewParser(syntax.Variant(lang)).StmtsSeq(strings.NewReader(text)) {
		if err != nil {
			return err
		}
		syntax.Walk(stmt, func(node syntax.Node) bool {
			if expr, ok := node.(*syntax.CallExpr); ok {
				call := script.Call{Dialect: dialect, Dir: scope.Dir, Vars: scope.Vars}
				for _, arg := range expr.Args {
					word := script.Literal(text[arg.Pos().Offset():arg.End().Offset()])
					if strings.ContainsAny(word.Text, "$`'\"\\~*?[{(") {
						word.Unknown = "it is not a plain word"
					}
					call.Argv = append(call.Argv, word)
				}
				visit(call)
			}
			return true
		})
	}
	return nil
}
