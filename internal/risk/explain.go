package risk

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/risk/script"
	"github.com/parcai/parcai/internal/text/shellword"
)

// wording completes "this ..." with the targets as they are written.
func (s occurrence) wording() string {
	words := []string{s.Does}
	for _, target := range s.Targets {
		words = append(words, script.Brief(target.Text))
	}
	return strings.Join(words, " ")
}

// blame adds to a target the empty variables that shaped it before its command got it.
func (s occurrence) blame(target script.Word) script.Word {
	if len(target.Empty) > 0 {
		return target
	}
	// In `find $DIR -delete`, the operand vanished and the program falls back on the current folder.
	if target.Text == "." && !s.has(".") && !s.discards() && len(s.call.Vanished) > 0 {
		target.Empty, target.Source = s.call.Vanished[0].Empty, s.call.Vanished[0].Source
		return target
	}
	if s.text == nil || target.Text == "" {
		return target
	}
	// In `sh -c "rm -r $DIR/x"`, the outer shell expanded it.
	for _, name := range s.text.Empty {
		for _, variable := range []string{"$" + name, "${" + name + "}"} {
			for _, written := range []string{variable + target.Text, target.Text + variable} {
				if strings.Contains(s.text.Source, written) {
					target.Empty, target.Source = []string{name}, written
					return target
				}
			}
		}
	}
	return target
}

// emptyCause continues a message with the variables that moved a word.
func emptyCause(word script.Word) (cause, hint string) {
	names := slices.Compact(slices.Sorted(slices.Values(word.Empty)))
	var steps []string
	for i, name := range names {
		if strings.Trim(name, "0123456789@*") == "" {
			names[i] = "the argument $" + name
			steps = append(steps, "pass "+names[i])
		}
	}
	if variables := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.Contains(name, " $") }); len(variables) > 0 {
		steps = append(steps, "set "+strings.Join(variables, " and "))
	}
	list, verb := strings.Join(names, " and "), "is"
	if len(names) > 1 {
		verb = "are"
	}
	cause = fmt.Sprintf(", because %s %s not set", list, verb)
	if source := unquoted(script.Brief(word.Source)); source != "" {
		cause += ` in "` + source + `"`
	}
	return cause, strings.Join(steps, " and ")
}

// unquoted keeps the quotes within a substitution, by which redaction knows where a value ends.
func unquoted(source string) string {
	if strings.Contains(source, "$(") || strings.Contains(source, "`") {
		return strings.Trim(source, `"`)
	}
	return strings.ReplaceAll(source, `"`, "")
}

// pointToLookAlike notes a file that is named as the home is written, which is likelier to be meant.
func (j judge) pointToLookAlike(finding *Finding, word, dir script.Word) {
	if len(finding.Targets) == 0 || !within(finding.Targets[0], j.Home) {
		return
	}
	written, _, _ := strings.Cut(strings.ReplaceAll(word.Source, `"`, ""), "/")
	names := map[string][]string{"$HOME": {"$HOME", "${HOME}"}, "${HOME}": {"${HOME}", "$HOME"}, "~": {"~"}}[written]
	here := j.Project
	if dir.Unknown == "" && path.IsAbs(dir.Text) {
		here = j.files.resolve(dir.Text, true)
	}
	for _, folder := range []string{here, j.Project} {
		for _, name := range names {
			twin := path.Join(folder, name)
			kind, exists := j.files.kind(twin)
			if !exists {
				continue
			}
			noun, spelled := "file", twin
			if kind.IsDir() {
				noun = "folder"
			}
			if folder == here {
				spelled = "./" + name
			}
			finding.Details = append(finding.Details, fmt.Sprintf("this is not the %s named %s in %s", noun, name, folder))
			finding.Hint = fmt.Sprintf("to name that %s, write %s", noun, shellword.Quote(spelled))
			return
		}
	}
}

// inPart words an effect that picks among what is in a folder.
func (s occurrence) inPart(folder string) string {
	if strings.HasSuffix(s.Does, " from") { // It says itself what it picks.
		return "this " + s.Does + " " + folder
	}
	return "this " + s.Does + " some of what is in " + folder
}

var mktempCall = lazy.Regexp("\\$\\(\\s*mktemp[^()]*\\)|`mktemp[^`]*`")

// display shows the part of a path that mktemp makes up as its templates do.
func display(word script.Word) string {
	certain := word.Certain()
	if certain == "" {
		return script.Brief(word.Text)
	}
	return script.Brief(certain + mktempCall().ReplaceAllString(word.Text[len(certain):], "XXXXXX"))
}
