package posix

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/parcai/parcai/internal/risk/script"
)

// The limits of brace expansion in one word. Past them the word is unknown.
const (
	maxBraces       = 32
	maxAlternatives = 1024
)

// quoting is where a part of a word stands.
type quoting uint8

const (
	bare quoting = iota
	// operand is in an unquoted ${name:-...}, where even literal text is split.
	operand
	doubleQuoted
	inDocument
)

// fields expands the words of a command.
func (w *walker) fields(nodes []*syntax.Word) (values, vanished []word) {
	values = make([]word, 0, len(nodes))
	for _, node := range nodes {
		source := w.source(node)
		w.spend(stepWork + len(source))
		if text, ok := literal(node); ok {
			values = append(values, word{Text: text, Source: source})
			continue
		}
		e := expansion{w: w, source: source, done: values}
		alternatives, complete := w.braces(node)
		if !complete {
			e.add(script.Unknown("", "its braces stand for too many words"), true)
		}
		for _, alternative := range alternatives {
			e.assignment = looksAssigned(alternative)
			e.word(alternative, bare)
			if !e.started && len(e.empty) > 0 {
				vanished = append(vanished, e.take())
			}
			e.split()
		}
		values = e.done
	}
	if w.doubt > 0 {
		for i := range values {
			values[i] = w.trusted(values[i])
		}
		vanished = nil
	}
	return values, vanished
}

// literal is the fast path, for a word with nothing to expand.
func literal(node *syntax.Word) (string, bool) {
	if len(node.Parts) != 1 {
		return "", false
	}
	switch part := node.Parts[0].(type) {
	case *syntax.Lit:
		return part.Value, !strings.ContainsAny(part.Value, `\~*?[{(`) && !strings.HasPrefix(part.Value, "=")
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	}
	return "", false
}

// looksAssigned reports whether a word begins with NAME=, after which Bash expands a tilde.
func looksAssigned(node *syntax.Word) bool {
	if len(node.Parts) == 0 {
		return false
	}
	first, ok := node.Parts[0].(*syntax.Lit)
	if !ok {
		return false
	}
	name, _, found := strings.Cut(first.Value, "=")
	return found && syntax.ValidName(name)
}

func (w *walker) braces(node *syntax.Word) (alternatives []*syntax.Word, complete bool) {
	count := 0
	for _, part := range node.Parts {
		if text, ok := part.(*syntax.Lit); ok {
			count += strings.Count(text.Value, "{")
		}
	}
	if count == 0 || count > maxBraces {
		return []*syntax.Word{node}, count == 0
	}
	split := &syntax.Word{Parts: slices.Clone(node.Parts)}
	syntax.SplitBraces(split)
	for alternative, err := range expand.BracesSeq(nil, split) {
		if err != nil || len(alternatives) == maxAlternatives {
			return []*syntax.Word{node}, false
		}
		w.spend(stepWork * len(alternative.Parts))
		var parts []syntax.WordPart
		for _, part := range alternative.Parts {
			if text, ok := part.(*syntax.Lit); ok && len(parts) > 0 {
				if previous, ok := parts[len(parts)-1].(*syntax.Lit); ok {
					parts[len(parts)-1] = &syntax.Lit{Value: previous.Value + text.Value}
					continue
				}
			}
			parts = append(parts, part)
		}
		alternatives = append(alternatives, &syntax.Word{Parts: parts})
	}
	return alternatives, true
}

// single expands a word where there is no splitting and no wildcard. The node may be nil.
func (w *walker) single(node *syntax.Word) word {
	e := expansion{w: w, whole: true}
	e.word(node, bare)
	return e.take()
}

func (w *walker) document(r *syntax.Redirect) word {
	e := expansion{w: w, whole: true, stripTabs: r.Op == syntax.DashHdoc}
	if r.Hdoc != nil && strings.ContainsAny(w.source(r.Word), `'"\`) {
		text := e.untabbed(r.Hdoc.Lit(), true)
		w.spend(len(text))
		return script.Literal(text)
	}
	e.word(r.Hdoc, inDocument)
	return e.take()
}

func (e *expansion) untabbed(text string, first bool) string {
	if !e.stripTabs {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if i > 0 || first {
			lines[i] = strings.TrimLeft(line, "\t")
		}
	}
	return strings.Join(lines, "\n")
}

func (e *expansion) word(node *syntax.Word, q quoting) {
	if node == nil {
		return
	}
	if e.source == "" {
		e.source = e.w.source(node)
	}
	e.parts(node.Parts, q)
}

func (e *expansion) parts(parts []syntax.WordPart, q quoting) {
	w := e.w
	for i, part := range parts {
		w.spend(stepWork / 4)
		switch p := part.(type) {
		case *syntax.Lit:
			if q >= doubleQuoted {
				e.write(unescape(e.untabbed(p.Value, i == 0), q), false)
			} else {
				e.unquoted(p.Value, q, i == 0, i == len(parts)-1)
			}
		case *syntax.SglQuoted:
			e.singleQuoted(p, q)
		case *syntax.DblQuoted:
			e.started = e.started || len(p.Parts) == 0
			e.parts(p.Parts, doubleQuoted)
		case *syntax.ParamExp:
			e.parameter(p, q)
		case *syntax.CmdSubst:
			e.add(w.substitute(p), q >= doubleQuoted)
		case *syntax.ProcSubst:
			w.isolated(func() outcome { return w.list(p.Stmts) })
			e.add(w.outputOf(p, p.Stmts), true)
		case *syntax.ArithmExp:
			w.descend()
			w.arithmetic(p)
			w.ascend()
			e.add(script.Unknown(w.source(p), "it is calculated"), true)
		default:
			source := w.source(p)
			if strings.Contains(source, "$(") || strings.Contains(source, "`") {
				w.err = cmp.Or(w.err, errHiddenCommand)
			}
			e.add(script.Unknown(source, "it is an extended pattern"), true)
		}
	}
}

var errHiddenCommand = errors.New("a command inside an extended pattern cannot be read")

func (e *expansion) singleQuoted(p *syntax.SglQuoted, q quoting) {
	text := p.Value
	if p.Dollar {
		decoded, _, err := expand.Format(&expand.Config{}, text, nil)
		if err != nil || strings.Contains(text, `\c`) {
			e.add(script.Unknown(e.w.source(p), "it has an escape that cannot be read"), true)
			return
		}
		text, _, _ = strings.Cut(decoded, "\x00")
	} else if q >= doubleQuoted {
		text = "'" + text + "'"
	}
	e.write(text, false)
}

var (
	documentEscapes = strings.NewReplacer(`\\`, `\`, `\$`, `$`, "\\`", "`", "\\\n", "")
	quoteEscapes    = strings.NewReplacer(`\\`, `\`, `\$`, `$`, "\\`", "`", "\\\n", "", `\"`, `"`)
)

func unescape(text string, q quoting) string {
	switch {
	case !strings.Contains(text, `\`):
		return text
	case q == inDocument:
		return documentEscapes.Replace(text)
	}
	return quoteEscapes.Replace(text)
}

// unquoted adds literal text, which may be the first and the last part of its word.
func (e *expansion) unquoted(text string, q quoting, first, last bool) {
	if e.w.dialect == script.Zsh && (strings.Contains(text, "(") || first && len(text) > 2 && text[0] == '=') {
		e.add(script.Unknown(text, "it is a form that only Zsh has"), true)
		return
	}
	for home := first; text != ""; {
		if home && text[0] == '~' {
			text = e.home(text, last)
		}
		end := strings.IndexAny(text, `\=:`) + 1
		if end == 0 {
			end = len(text)
		}
		run, escapes := strings.CutSuffix(text[:end], `\`)
		if q == operand {
			e.add(word{Text: run}, false)
		} else if run != "" {
			e.write(run, true)
		}
		text, home = text[end:], e.assignment && !escapes
		if escapes {
			n := min(1, len(text))
			e.write(cmp.Or(text[:n], `\`), false)
			text = text[n:]
		}
	}
}

// home expands the tilde that text begins with, and returns the rest.
func (e *expansion) home(text string, last bool) string {
	end := strings.IndexAny(text, "/:")
	if end < 0 && last {
		end = len(text)
	}
	if end < 0 || strings.ContainsAny(text[1:end], `\*?[~=`) {
		return text
	}
	e.add(e.w.tilde(text[1:end]), true)
	return text[end:]
}
