package gate

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Literal returns the commands of a script that means what it says to bash, zsh and sh alike: plain words,
// joined by ;, &&, || and |, with no redirection but 2>&1 and those to /dev/null. For any other it returns nil.
func Literal(script string) [][]string {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
	// The parser passes over a carriage return, and a shell does not.
	if err != nil || strings.Contains(script, "\r") {
		return nil
	}
	var commands [][]string
	var add func(*syntax.Stmt) bool
	add = func(statement *syntax.Stmt) bool {
		if statement.Background || statement.Coprocess || statement.Negated || slices.ContainsFunc(statement.Redirs, reachesAFile) {
			return false
		}
		switch command := statement.Cmd.(type) {
		case *syntax.BinaryCmd:
			return add(command.X) && add(command.Y)
		case *syntax.CallExpr:
			argv, plain := literalWords(command.Args)
			commands = append(commands, argv)
			return plain && len(command.Assigns) == 0
		}
		return false
	}
	for _, statement := range file.Stmts {
		if !add(statement) {
			return nil
		}
	}
	return commands
}

func reachesAFile(r *syntax.Redirect) bool {
	if r.N != nil && r.N.Value != "1" && r.N.Value != "2" {
		return true
	}
	switch r.Op {
	case syntax.DplOut:
		return r.Word.Lit() != "1" && r.Word.Lit() != "2"
	case syntax.RdrOut, syntax.RdrIn:
		return r.Word.Lit() != "/dev/null"
	}
	return true
}

func literalWords(words []*syntax.Word) (argv []string, plain bool) {
	for _, word := range words {
		var text strings.Builder
		for i, part := range word.Parts {
			piece, plain := literalPart(part, i == 0)
			if !plain {
				return nil, false
			}
			text.WriteString(piece)
		}
		argv = append(argv, text.String())
	}
	return argv, true
}

func literalPart(part syntax.WordPart, first bool) (text string, plain bool) {
	switch part := part.(type) {
	case *syntax.Lit:
		// zsh takes =name for a program's path.
		return part.Value, !strings.ContainsAny(part.Value, `\$*?[{~^#`) && (!first || !strings.HasPrefix(part.Value, "="))
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	case *syntax.DblQuoted:
		text = (&syntax.Word{Parts: part.Parts}).Lit()
		return text, !part.Dollar && (text != "" || len(part.Parts) == 0) && !strings.ContainsAny(text, `\$`)
	}
	return "", false
}
