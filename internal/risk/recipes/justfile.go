package recipes

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// justfile is what one run of just has read.
type justfile struct {
	call script.Call
	// dir holds the file, and invokedIn is where just was started.
	dir, invokedIn string

	recipes map[string]*recipe
	// fallback is the recipe that runs if none is named.
	fallback string
	aliases  map[string]string
	// modules has the files in which each may be.
	modules  map[string][]string
	settings map[string]tokens
	// names are the variables in order, and values has those that are worked out.
	names       []string
	expressions map[string]tokens
	values      map[string]string
	exported    map[string]bool

	depth int
	done  map[string]bool
	steps []script.Inner
}

type recipe struct {
	name, file, body string
	parameters       []parameter
	before, after    tokens
	attributes       map[string]tokens
}

type parameter struct {
	name               string
	fallback           tokens
	variadic, exported bool
}

func readJustfile(call script.Call, invokedIn, file, text string) *justfile {
	j := &justfile{
		call: call, dir: path.Dir(file), invokedIn: invokedIn,
		recipes: map[string]*recipe{}, aliases: map[string]string{}, modules: map[string][]string{}, settings: map[string]tokens{},
		expressions: map[string]tokens{}, values: map[string]string{}, exported: map[string]bool{}, done: map[string]bool{},
	}
	j.parse(file, text)
	return j
}

func (j *justfile) spend(work int) bool { return j.call.Files.Spend(stepWork + work) }

func (j *justfile) isSet(name string) bool {
	value, found := j.settings[name]
	return found && !slices.Contains(value, "false")
}

func (j *justfile) parse(file, text string) {
	attributes := map[string]tokens{}
	for text != "" && j.depth <= maxDepth && j.spend(0) {
		var line tokens
		line, text = lexLine(text)
		switch {
		case len(line) == 0:
			continue
		case line[0] == "[":
			readAttributes(line[1:], attributes)
			continue
		case slices.Contains(line, ":") && !slices.Contains(line, ":="):
			r := readHeader(line)
			r.file, r.attributes = file, attributes
			r.body, text = indented(text)
			j.add(r)
		default:
			j.statement(line, path.Dir(file))
		}
		attributes = map[string]tokens{}
	}
}

func (j *justfile) add(r *recipe) {
	_, windows := r.attributes["windows"]
	if _, marked := r.attributes["default"]; marked || j.fallback == "" && j.depth == 0 {
		j.fallback = r.name
	}
	if !windows || j.recipes[r.name] == nil {
		j.recipes[r.name] = r
	}
}

// statement reads a line that is no recipe, of a file in dir.
func (j *justfile) statement(line tokens, dir string) {
	keyword := ""
	if len(line) > 1 && line[1] != ":=" {
		keyword = line.take()
	}
	line.skip("?")
	name := line.take()
	line.skip(":=")
	switch keyword {
	case "alias":
		j.aliases[name] = line.take()
	case "set":
		j.settings[name] = line
	case "import":
		file, text, _ := first(j.call.Files, dir, unquote(name))
		j.depth++
		j.parse(file, text)
		j.depth--
	case "mod":
		j.modules[name] = []string{name + ".just", name + "/mod.just", name + "/justfile"}
		if len(line) > 0 {
			j.modules[name] = []string{from(dir, unquote(line[0]))}
		}
	case "", "export":
		j.names, j.expressions[name], j.exported[name] = append(j.names, name), line, keyword == "export"
	}
}

// readAttributes reads what follows the bracket of [a, b("c"), d: "e"].
func readAttributes(line tokens, into map[string]tokens) {
	name := ""
	for _, token := range line {
		switch {
		case isString(token):
			into[name] = append(into[name], token)
		case isNameByte(token[0]):
			name, into[token] = token, nil
		}
	}
}

// readHeader reads "name parameters: dependencies && dependencies".
func readHeader(line tokens) *recipe {
	line.skip("@")
	r := &recipe{name: line.take()}
	for len(line) > 0 && !line.skip(":") {
		p := parameter{variadic: line.skip("*") || line.skip("+")}
		p.exported = line.skip("$")
		p.name = line.take()
		if line.skip("=") {
			p.fallback = line.takeValue()
		}
		r.parameters = append(r.parameters, p)
	}
	r.before = line
	if at := slices.Index(line, "&&"); at >= 0 {
		r.before, r.after = line[:at], line[at+1:]
	}
	return r
}

// indented splits off a recipe's body, without the indentation of its first line.
func indented(text string) (body, rest string) {
	var lines strings.Builder
	margin := ""
	for text != "" && strings.ContainsAny(text[:1], " \t\n") {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		if strings.TrimSpace(line) == "" {
			continue
		}
		if margin == "" {
			margin = line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		}
		lines.WriteString(strings.TrimPrefix(line, margin) + "\n")
	}
	return lines.String(), text
}
