package recipes

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// Just returns the scripts that just would run from dir. The name is that of its --justfile, or "".
// The operands are its NAME=VALUE, and then its recipes with their arguments.
func Just(call script.Call, dir, name string, operands []script.Word) []script.Inner {
	file, text, _ := first(call.Files, dir, name)
	if name == "" {
		file, text, _ = nearest(call.Files, dir, "justfile", "Justfile", ".justfile", "JUSTFILE")
	}
	j := readJustfile(call, dir, file, text)
	var words []string
	for _, operand := range operands {
		if name, value, assigns := strings.Cut(textOf(operand), "="); assigns && len(words) == 0 {
			j.values[name] = value
		} else {
			words = append(words, textOf(operand))
		}
	}
	return j.invoke(words)
}

// invoke runs the recipes that words name, or the default one.
func (j *justfile) invoke(words []string) []script.Inner {
	if len(words) == 0 {
		j.run(j.fallback, nil)
	}
	for len(words) > 0 {
		name, inModule, _ := strings.Cut(words[0], "::")
		if places, found := j.modules[name]; found {
			file, text, _ := first(j.call.Files, j.dir, places...)
			words = slices.DeleteFunc(slices.Concat([]string{inModule}, words[1:]), func(word string) bool { return word == "" })
			return append(j.steps, readJustfile(j.call, j.invokedIn, file, text).invoke(words)...)
		}
		r := j.recipes[cmp.Or(j.aliases[name], name)]
		if r == nil {
			break
		}
		taken := min(len(r.parameters), len(words)-1)
		if slices.ContainsFunc(r.parameters, func(p parameter) bool { return p.variadic }) {
			taken = len(words) - 1
		}
		j.run(r.name, words[1:1+taken])
		words = words[1+taken:]
	}
	return j.steps
}

func (j *justfile) run(name string, args []string) {
	key := strings.Join(append([]string{name}, args...), "\x00")
	r := j.recipes[cmp.Or(j.aliases[name], name)]
	if r == nil || j.done[key] || j.depth > maxDepth || !j.spend(len(key)+stepWork*(len(r.parameters)+len(j.expressions))) {
		return
	}
	j.done[key] = true
	j.depth++
	locals := map[string]string{}
	for i, p := range r.parameters {
		switch {
		case i >= len(args):
			locals[p.name] = j.evaluate(p.fallback, locals)
		case p.variadic:
			locals[p.name] = strings.Join(args[i:], " ")
		default:
			locals[p.name] = args[i]
		}
	}
	j.runAll(r.before, locals)
	j.addBody(r, args, locals)
	j.runAll(r.after, locals)
	j.depth--
}

// runAll runs dependencies, each of which is a name or (name arguments).
func (j *justfile) runAll(written tokens, locals map[string]string) {
	for len(written) > 0 && j.spend(0) {
		name := written.take()
		var args []string
		if name == "(" {
			name = written.take()
			for len(written) > 0 && !written.skip(")") {
				args = append(args, j.expression(&written, locals))
			}
		}
		j.run(name, args)
	}
}

func (j *justfile) addBody(r *recipe, args []string, locals map[string]string) {
	env := environment(nil)
	for _, name := range j.names {
		if j.exported[name] || j.isSet("export") {
			env[name] = wordOf(j.variable(name))
		}
	}
	for _, p := range r.parameters {
		if p.exported || j.isSet("export") {
			env[p.name] = wordOf(locals[p.name])
		}
	}
	dir := from(from(j.dir, j.evaluate(j.settings["working-directory"], nil)), j.evaluate(r.attributes["working-directory"], nil))
	if _, stays := r.attributes["no-cd"]; stays {
		dir = j.invokedIn
	}
	positional := []script.Word{script.Literal(r.name)}
	for _, arg := range args {
		positional = append(positional, wordOf(arg))
	}
	for _, text := range r.scripts(j.interpolate(r.body, locals)) {
		inner := step(text, dir, r.file, "recipe "+r.name, env)
		inner.Dir, inner.Args = new(wordOf(dir)), positional
		inner.MoreEnv = j.isSet("dotenv-load") || j.isSet("dotenv-path") || j.isSet("dotenv-filename")
		j.steps = append(j.steps, inner)
	}
}

// scripts parts a body into what each shell gets. It returns none for another language.
func (r *recipe) scripts(body string) (texts []string) {
	interpreter, whole := r.attributes["script"]
	if line, _, _ := strings.Cut(body, "\n"); strings.HasPrefix(line, "#!") {
		interpreter, whole = strings.Fields(line), true
	}
	isShell := func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "zsh"}, path.Base(strings.Trim(word, `"'`)))
	}
	switch {
	case whole && (len(interpreter) == 0 || slices.ContainsFunc(interpreter, isShell)):
		return []string{body}
	case whole:
		return nil
	}
	for body != "" {
		var line string
		line, body = logicalLine(body)
		texts = append(texts, strings.TrimLeft(line, "@-"))
	}
	return texts
}
