package risk

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

// judgement is a finding whose files are not counted yet.
type judgement struct {
	Finding
	// covers is what a checkpoint needs for it.
	covers []string
	loss   loss
}

// judge turns effects into verdicts.
type judge struct {
	Request
	files *files
}

func (j judge) effect(s occurrence) []judgement {
	switch {
	case s.elsewhere != "" || s.Harm == script.Remote:
		return []judgement{j.remote(s)}
	case s.opaque():
		return []judgement{{Finding: Finding{Verdict: Review, Message: "this " + s.wording() + s.suffix()}, covers: []string{everything}}}
	case len(s.Targets) == 0:
		found := j.unresolved(s, script.Word{Unknown: "it names no path"})
		found.Message, found.Details = "this "+s.Does+s.suffix(), found.Details[1:]
		if s.Harm == script.Format {
			found.Verdict = Ask
		}
		return []judgement{found}
	}
	all := make([]judgement, 0, len(s.Targets))
	for _, target := range s.Targets {
		found := j.target(s, target)
		found.Message += s.suffix()
		if dir := s.call.Dir; s.split && dir.Unknown == "" && path.IsAbs(dir.Text) {
			found.covers = append(found.covers, j.files.resolve(dir.Text, true))
		}
		all = append(all, found)
	}
	return all
}

// remote judges what no checkpoint can bring back.
func (j judge) remote(s occurrence) judgement {
	found := Finding{Verdict: Ask, Message: "this " + s.wording()}
	if s.elsewhere != "" {
		found.Message += " on " + s.elsewhere
	}
	for _, target := range s.Targets {
		found.Targets = append(found.Targets, target.Text)
		target = s.blame(target)
		if len(target.Empty) > 0 && found.Hint == "" {
			cause, hint := emptyCause(target)
			found.Message, found.Hint = found.Message+cause, hint
		}
	}
	found.Message += s.suffix()
	if j.NoNetwork {
		found.Verdict, found.Details = Review, []string{"the network is off, so it should fail"}
	}
	return judgement{Finding: found}
}

// target judges what an effect does to one of its operands.
func (j judge) target(s occurrence, word script.Word) judgement {
	word = s.blame(word)
	if word.Text == "" && word.Unknown == "" {
		// The checkpoint is for a value that came by a way that the walk does not see.
		return judgement{Finding: Finding{Verdict: Review, Message: "this " + s.Does + " nothing, as its operand is empty"}, covers: []string{everything}}
	}
	dir := enter(s.call.Dir, s.Dir)
	word = inPOSIXFolder(word, dir, s.call.Dialect)
	full := enter(dir, &word)
	var found judgement
	var what string
	switch {
	case isWindowsPath(word.Text, s.call.Dialect) && (full.Unknown == "" || s.call.Dialect == script.CMD || hasDrive(word.Text)), hasDrive(full.Text):
		found, what = j.windows(s, word, full)
	case full.Unknown != "" || !path.IsAbs(full.Text):
		found = j.unresolved(s, full)
	default:
		found, what = j.resolved(s, full)
	}
	switch {
	case len(full.Empty) > 0:
		if len(word.Empty) == 0 {
			word = dir
		}
		cause, hint := emptyCause(word)
		found.Message, found.Hint = found.Message+cause, hint
		if what != "" || !j.deletesNothing(found.loss, full) {
			found.Verdict = Ask
		}
	case j.sparesTheRoot(s, found, what):
	case what != "":
		found.Verdict, found.Message = Ask, found.Message+", "+what
		j.pointToLookAlike(&found.Finding, word, dir)
	case s.Harm == script.Format && full.Unknown != "":
		found.Verdict = Ask
	}
	return found
}

// sparesTheRoot reports whether an effect on the project's root leaves the folder, so that the history has all that it changes.
func (j judge) sparesTheRoot(s occurrence, found judgement, what string) bool {
	if s.Harm == script.Reassign {
		return strings.HasSuffix(what, projectRoot) && len(j.realAt(j.Project)) == 0
	}
	return what == projectRoot && len(j.realAt(j.Project)) == 0 && j.inClone(found)
}

// inClone reports whether all that a judgement is about lies below the project's root, and is no real file.
func (j judge) inClone(found judgement) bool {
	outside := func(name string) bool {
		return !within(name, j.Project) || name == j.Project || len(j.realAt(name)) > 0
	}
	return len(found.Targets) > 0 && !slices.ContainsFunc(found.Targets, outside) && !slices.ContainsFunc(found.loss.paths, outside)
}

// deletesNothing reports whether an effect removes one file by name, and there is none.
func (j judge) deletesNothing(l loss, full script.Word) bool {
	return j.View != nil && l.Harm == script.Delete && !l.Recursive && !l.Partial && full.Glob == "" && len(l.paths) == 1 && !j.files.exists(l.paths[0])
}

// resolved judges a known path. It also says what makes that vital, if anything does.
func (j judge) resolved(s occurrence, full script.Word) (judgement, string) {
	follow := s.FollowsLinks || strings.HasSuffix(full.Text, "/")
	name, parts := full.Text, []string(nil)
	if full.Glob != "" {
		name, parts = splitGlob(full.Glob)
	}
	name = j.files.resolve(name, follow || len(parts) > 0)
	shown, paths := path.Join(name, strings.Join(parts, "/")), []string{name}
	if len(parts) > 0 {
		paths = j.files.glob(name, parts, follow)
	}
	found := judgement{
		Finding: Finding{Verdict: Review, Message: "this " + s.Does + " " + shown, Targets: []string{shown}},
		covers:  slices.Clone(paths),
		loss:    loss{occurrence: s, paths: paths, wholeHome: within(j.Home, name) && matchesAll(parts)},
	}
	// The folder stands in for matches that are not all known, such as those that the command makes first.
	if len(parts) > 0 && (len(paths) == 0 || j.files.exhausted() || strings.Contains(shown, "**")) {
		found.covers = append(found.covers, name)
	}
	if j.files.exhausted() {
		found.covers = []string{everything}
	}
	if s.discards() {
		repository := cmp.Or(j.files.repository(name), j.Project)
		found.covers = append(found.covers, path.Join(repository, ".git"), path.Join(j.Project, ".git"))
		if s.WholeTree {
			found.covers, found.loss.paths = append(found.covers, repository), []string{repository}
		}
		return found, ""
	}
	if len(parts) > 0 {
		what := j.pattern(&found, s, name, parts)
		return found, what
	}
	what := j.single(&found, s, name)
	return found, what
}

// single words the finding for one path, and says what makes that vital.
func (j judge) single(found *judgement, s occurrence, name string) string {
	switch {
	case s.Partial:
		found.Message = s.inPart(name)
		return j.vitalInPart(name)
	case s.Harm == script.Delete && !s.Recursive && j.isFolder(name):
		found.Message += ", if that is an empty folder"
		return ""
	case name == path.Join(j.Project, ".git"):
		found.Details = []string{"that is the project's repository: its commits, branches and stashes go with it"}
	case s.Harm == script.Overwrite && isHarmlessDevice(name) && !within(name, "/dev/shm"):
		found.covers, found.loss = nil, loss{}
	}
	return j.vital(name)
}

// pattern is single for wildcards below a folder.
func (j judge) pattern(found *judgement, s occurrence, folder string, parts []string) string {
	whole := matchesAll(parts) || len(parts) == 1 && parts[0] == "*.*" && s.call.Dialect == script.CMD
	switch {
	case s.Partial:
		found.Message = s.inPart(found.Targets[0])
		if !whole && j.View != nil {
			return j.vitalInAny(found.loss.paths)
		}
		return j.vitalInPart(folder)
	case !whole:
		return j.vitalMatch(s, folder, parts, found.loss.paths)
	case strings.HasPrefix(parts[0], "."):
		found.Message = "this " + s.Does + " the hidden files in " + folder
	case !s.Recursive && len(parts) == 1 && !s.call.Dialect.IsWindows():
		found.Message = "this " + s.Does + " the files in " + folder
	default:
		found.Message = "this " + s.Does + " everything in " + folder
	}
	return j.vital(folder)
}

// vitalMatch is vital for a pattern that picks among the names in a folder.
func (j judge) vitalMatch(s occurrence, folder string, parts, paths []string) string {
	if s.Recursive {
		// The roots are tried by name too, as the View may not show them.
		for _, root := range []string{j.Home, j.Project} {
			names := strings.Split(strings.TrimPrefix(strings.TrimPrefix(root, folder), "/"), "/")
			if within(root, folder) && root != folder && len(names) >= len(parts) && slices.EqualFunc(parts, names[:len(parts)], matches) {
				paths = append([]string{path.Join(folder, path.Join(names[:len(parts)]...))}, paths...)
			}
		}
	}
	for _, name := range paths {
		if what := j.vital(name); what != "" && (s.Recursive || !j.isFolder(name)) {
			return "and with it " + name + ", " + what
		}
	}
	if isDevice(folder) || j.isSystem(folder) && !within(j.Project, folder) {
		return j.vital(path.Join(folder, parts[0]))
	}
	return ""
}

func (j judge) isFolder(name string) bool {
	kind, _ := j.files.kind(name)
	return kind.IsDir() || within(j.Home, name) || within(j.Project, name)
}

// unresolved judges a path of which only the start, if anything, is known.
func (j judge) unresolved(s occurrence, full script.Word) judgement {
	folder, start := everything, everything
	if certain := full.Certain(); path.IsAbs(certain) && !strings.Contains(full.Text[len(certain):], "..") {
		if wild := strings.IndexAny(certain, "*?["); wild >= 0 {
			certain = certain[:wild]
		}
		dir, stem := path.Split(certain)
		folder = j.files.resolve(dir, true)
		start = strings.TrimSuffix(folder, "/") + "/" + stem
	}
	found := judgement{Finding: Finding{Verdict: Review, Message: "this " + s.Does + " " + display(full)}, covers: []string{folder}}
	found.Details = []string{"the path is not known beforehand: " + cmp.Or(full.Unknown, "its folder is not known")}
	if folder != everything {
		found.Targets = []string{folder}
		if !s.discards() && (isDevice(folder) || j.isSystem(folder)) {
			found.Verdict, found.Details = Ask, append(found.Details, "it lies in "+folder+", a system path")
		}
	}
	if s.discards() {
		found.covers = append(found.covers, path.Join(j.Project, ".git"))
	}
	for _, own := range j.Real {
		if within(folder, own) || strings.HasPrefix(own, start) {
			found.Verdict, found.Details = Ask, append(found.Details, "it may reach your real files in "+own)
		}
	}
	return found
}

func (s occurrence) discards() bool { return discards(s.Harm) }

func discards(harm script.Harm) bool {
	return harm == script.DiscardEdits || harm == script.DiscardUntracked || harm == script.DiscardHistory
}

func (s occurrence) has(argument string) bool {
	return slices.ContainsFunc(s.call.Argv, func(word script.Word) bool { return word.Text == argument })
}
