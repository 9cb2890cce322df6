package risk

import (
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/rules"
	"github.com/parcai/parcai/internal/risk/script"
)

// replacement is an everyday write, with the command that makes it.
type replacement struct {
	rules.Replacement
	origin
	call script.Call
}

// noteReplacements keeps all where files are real. Confined, it goes by names alone, to look at no file.
// What a recipe writes is its product.
func (w *walker) noteReplacements(call script.Call, from origin) {
	exposed := len(w.request.Real) > 0
	if call.Elsewhere || from.via == script.Recipe || !exposed && call.Program() != "mv" {
		return
	}
	for _, r := range rules.Replacements(call) {
		if exposed || r.Moves && w.request.vital(path.Clean(enter(call.Dir, &r.Path).Text)) != "" {
			w.replacements = append(w.replacements, replacement{r, from, call})
		}
	}
}

// expand returns the paths that a word names, or none if they are not known.
func (j judge) expand(dir, word script.Word, follow bool) []string {
	full := enter(dir, &word)
	if word.Text == "" || full.Unknown != "" || !path.IsAbs(full.Text) {
		return nil
	}
	follow = follow || strings.HasSuffix(full.Text, "/")
	if folder, parts := splitGlob(full.Glob); len(parts) > 0 {
		return j.files.glob(j.files.resolve(folder, true), parts, follow)
	}
	return []string{j.files.resolve(full.Text, follow)}
}

// landings returns the paths that a replacement writes to.
func (j judge) landings(r replacement) []string {
	into := j.expand(r.call.Dir, r.Path, true)
	if len(r.Sources) == 0 || len(into) != 1 || !j.isFolder(into[0]) {
		return j.expand(r.call.Dir, r.Path, r.Follows)
	}
	var paths []string
	for _, source := range r.Sources {
		names := []string{source.Text}
		switch {
		case source.Unknown != "" || r.below || r.call.Program() == "cp" && slices.ContainsFunc(r.call.Argv, isParents):
			return into
		case source.Glob != "":
			names = j.expand(r.call.Dir, source, false)
		}
		for _, name := range names {
			paths = append(paths, j.files.resolve(path.Join(into[0], path.Base("/"+strings.TrimSuffix(name, ".."))), r.Follows))
		}
	}
	return paths
}

func isParents(word script.Word) bool { return word.Text == "--parents" }

func (j judge) replace(r replacement) (all []judgement) {
	effect := script.Effect{Harm: script.Overwrite, Does: "overwrites", Recursive: true}
	if r.Moves {
		effect.Does = "moves away"
	} else if r.Edits {
		effect.Does = "rewrites"
	}
	for _, name := range j.landings(r) {
		kind, exists := j.files.kind(name)
		folder := j.isFolder(name) || slices.Contains(systemFolders, name)
		effect.Partial = folder && (!r.Moves || r.partial || r.below)
		what := j.vital(name)
		if effect.Partial {
			what = j.vitalInPart(name)
		}
		own := exists && j.View.Place(name) == Real && (kind.IsRegular() || !within(name, "/dev"))
		if own || r.Moves && folder && what != "" && !effect.Partial {
			all = append(all, replaced(occurrence{Effect: effect, origin: r.origin, call: r.call}, name, what))
		}
	}
	if j.files.exhausted() && len(j.Real) > 0 {
		all = append(all, judgement{Finding: Finding{Verdict: Review, Message: "this writes to more files than can be listed"}, covers: []string{everything}})
	}
	return all
}

// replaced is the judgement on an existing path. What says what makes that vital, if anything does.
func replaced(s occurrence, name, what string) judgement {
	found := Finding{Verdict: Review, Message: "this " + s.Does + " " + name, Targets: []string{name}}
	if s.Partial {
		found.Message = s.inPart(name)
	}
	if what != "" {
		found.Verdict, found.Message = Ask, found.Message+", "+what
	}
	found.Message += s.suffix()
	return judgement{Finding: found, covers: []string{name}, loss: loss{occurrence: s, paths: []string{name}}}
}
