package risk

import (
	"bytes"
	"path"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// headSize is enough of a file to tell a shell script from any other program.
const headSize = 512

var (
	byInterpreter = map[string]script.Dialect{
		"sh": script.Bash, "bash": script.Bash, "dash": script.Bash, "ash": script.Bash, "ksh": script.Bash, "mksh": script.Bash,
		"zsh": script.Zsh, "pwsh": script.PowerShell, "powershell": script.PowerShell,
	}
	// A shell runs a text file that has no #! line itself.
	byExtension = map[string]script.Dialect{
		"": script.Bash, ".sh": script.Bash, ".bash": script.Bash, ".zsh": script.Zsh,
		".ps1": script.PowerShell, ".bat": script.CMD, ".cmd": script.CMD,
	}
)

// dialectOf returns "" for a file that is no shell script.
func dialectOf(name, text string) script.Dialect {
	line, _, _ := strings.Cut(strings.TrimPrefix(text, "\ufeff"), "\n")
	interpreter, found := strings.CutPrefix(line, "#!")
	if !found {
		return byExtension[strings.ToLower(path.Ext(name))]
	}
	for field := range strings.FieldsSeq(interpreter) {
		program := path.Base(field)
		if program != "env" && program != "busybox" && field[0] != '-' && !strings.Contains(field, "=") {
			return byInterpreter[program]
		}
	}
	return ""
}

// file walks a script file that a command runs.
func (w *walker) file(name script.Word, dialect script.Dialect, scope script.Scope, from origin) {
	if from.elsewhere != "" || from.apart {
		return
	}
	if dialect.IsWindows() {
		name.Text = strings.ReplaceAll(name.Text, `\`, "/")
	}
	full := enter(scope.Dir, &name)
	if full.Unknown != "" {
		if dialect != "" || namesScript(name.Text) {
			w.noteBlind("this runs a script that cannot be found beforehand: "+script.Brief(name.Text), from)
		}
		return
	}
	shell := dialect != "" || namesScript(name.Text)
	text, dialect := w.load(full.Text, dialect, from)
	if dialect == "" {
		// What is missing now may be made by an earlier command, such as a download.
		if shell && w.direct.calls > from.depth && w.request.View != nil && w.files.missing(full.Text) {
			w.noteBlind("this runs a script that does not exist yet: "+script.Brief(name.Text), from)
		}
		return
	}
	if len(scope.Args) == 0 {
		scope.Args = []script.Word{name}
	}
	from.file, from.text = name.Text, nil
	w.inline(text, dialect, scope, from)
}

// source is a Scope's Source.
func (w *walker) source(name string, dir script.Word, from origin) (string, bool) {
	word := script.Literal(name)
	full := enter(dir, &word)
	if full.Unknown != "" {
		return "", false
	}
	text, dialect := w.load(full.Text, script.Bash, from)
	used := w.spent(from)
	used.text += len(text.Text)
	if len(text.Text) > script.MaxSize || used.text > maxText {
		w.fail(from, script.ErrTooComplex)
		return "", false
	}
	if text.Unknown != "" {
		w.unknownText(text, from)
	}
	return text.Text, dialect != "" && text.Unknown == ""
}

// load returns a script and its dialect, which is "" if there is no script to read.
// It reads one byte past the limit, so that a longer script is noticed.
func (w *walker) load(name string, dialect script.Dialect, from origin) (script.Word, script.Dialect) {
	text, found := w.textFiles.written[path.Clean(name)]
	if !found {
		text.Text, found = w.read(name, headSize)
	}
	if !found {
		return text, ""
	}
	if dialect == "" {
		dialect = dialectOf(name, text.Text)
	}
	if _, written := w.textFiles.written[path.Clean(name)]; !written && dialect != "" && len(text.Text) == headSize && w.spent(from).text <= maxText {
		text.Text, _ = w.read(name, script.MaxSize+1)
	}
	text.Text = strings.TrimPrefix(text.Text, "\ufeff")
	return text, dialect
}

func (w *walker) read(name string, limit int) (string, bool) {
	view := w.request.View
	if view == nil || !path.IsAbs(name) {
		return "", false
	}
	name = w.files.resolve(name, true)
	if view.Place(name) == Closed {
		return "", false
	}
	data, ok := view.Read(name, limit)
	// Like a shell, go by the first line: an installer may carry an archive after its script.
	line, _, _ := bytes.Cut(data, []byte("\n"))
	return string(data), ok && bytes.IndexByte(line, 0) < 0
}

// remember notes the text that a command puts in a file, which a later one may run.
func (w *walker) remember(call script.Call) {
	name, writes := call.Program(), call.Writes
	if len(writes) == 0 && name != "tee" {
		return
	}
	text := output(call)
	if name == "tee" {
		appends := false
		for _, word := range call.Argv[1:] {
			appends = appends || word.Text == "-a" || word.Text == "--append"
			if !strings.HasPrefix(word.Text, "-") {
				writes = append([]script.Redirect{{Path: word, Append: appends}}, writes...)
			}
		}
	}
	for _, write := range writes {
		full := enter(call.Dir, &write.Path)
		if full.Unknown != "" || within(full.Text, "/dev") {
			continue
		}
		key := path.Clean(full.Text)
		switch {
		case !write.Append:
			w.textFiles.written[key] = text
		case namesScript(key) || w.textFiles.written[key].Text != "":
			w.extend(key, text)
		}
	}
}

// extend appends to a file's text. Its budget keeps a long loop from copying without end.
func (w *walker) extend(name string, more script.Word) {
	before, known := w.textFiles.written[name]
	if !known {
		before.Text, _ = w.read(name, script.MaxSize+1)
	}
	w.textCopied += len(before.Text)
	if w.textCopied > maxText {
		before, more = script.Word{}, script.Word{Unknown: "too much is written to it"}
	}
	w.textFiles.written[name] = concat(before, more)
}

// output is what a command prints.
func output(call script.Call) script.Word {
	switch name := call.Program(); {
	case name == "tee", name == "cat" && len(call.Argv) == 1:
		if call.Input != nil {
			return *call.Input
		}
		if call.Upstream != nil {
			return output(*call.Upstream)
		}
	case name == "echo" && len(call.Argv) == 2:
		return concat(call.Argv[1], script.Literal("\n"))
	}
	return script.Word{Unknown: "an earlier command writes it"}
}

func namesScript(name string) bool { return path.Ext(name) != "" && dialectOf(name, "") != "" }
