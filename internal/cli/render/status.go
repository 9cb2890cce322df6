package render

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/outside"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// The sections of a status, most urgent first.
const (
	unrecoverable = iota
	conflicts
	conflictsOutside
	held
	heldOutside
	ordinary
)

var headings = [...]string{
	unrecoverable:    "Deletions that git could not restore",
	conflicts:        "Conflicts, changed on the host too",
	conflictsOutside: "Conflicts, because the host has its own outside the project",
	held:             "Held, because the host could run them",
	heldOutside:      "Held, because they reach outside the project",
	ordinary:         "Staged changes",
}

func sectionOf(change *parcaiv1.Change) int {
	switch {
	case change.GetUnrecoverable():
		return unrecoverable
	case change.GetConflict() && change.GetHeld() == outside.Reason:
		return conflictsOutside
	case change.GetConflict():
		return conflicts
	case strings.HasSuffix(change.GetHeld(), outside.Reason):
		return heldOutside
	case change.GetHeld() != "":
		return held
	default:
		return ordinary
	}
}

// Status lists changes for people. Unless all is set, what git ignores takes one line, and long lists are folded.
func Status(status *parcaiv1.StatusResponse, all bool) string {
	var ignored Folded
	listed := slices.DeleteFunc(slices.Clone(status.GetChanges()), func(change *parcaiv1.Change) bool {
		return !all && ignored.Add(change) || toldByRename(change)
	})
	_, sections := groupBy(listed, sectionOf)
	summaries := map[string]*parcaiv1.GitFolder{}
	for _, folder := range status.GetGitFolders() {
		summaries[string(folder.GetPath())] = folder
	}
	var blocks []string
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		heading, changes := headings[section], sections[section]
		if section == ordinary && len(blocks) > 0 {
			heading = "Other staged changes"
		}
		if section == heldOutside {
			blocks = append(blocks, heading+":\n"+outsideText(changes, all))
			continue
		}
		blocks = append(blocks, heading+":\n"+sectionText(changes, summaries, all))
	}
	if ignored.Count > 0 {
		blocks = append(blocks, "Ignored by git: "+ignored.String()+" (--all lists them)\n")
	}
	return strings.Join(blocks, "\n")
}

// toldByRename reports a deletion that its new file's line stands for. One that loses lines for good keeps its own.
func toldByRename(change *parcaiv1.Change) bool {
	return len(change.GetRenamedTo()) > 0 && (change.GetSimilarity() == 100 || !change.GetUnrecoverable())
}

// OtherSessions says which of the project's other sessions hold work, or is "".
func OtherSessions(status *parcaiv1.StatusResponse) string {
	if len(status.GetOtherSessions()) == 0 {
		return ""
	}
	return "other sessions have staged changes: " + termsafe.Line(strings.Join(status.GetOtherSessions(), ", "))
}

func sectionText(changes []*parcaiv1.Change, summaries map[string]*parcaiv1.GitFolder, all bool) string {
	var text strings.Builder
	folders, inGit := groupBy(changes, func(change *parcaiv1.Change) string {
		// A held file is never lost in a summary: it needs its own decision.
		if all || sectionOf(change) == held {
			return ""
		}
		return string(change.GetGitFolder())
	})
	for _, folder := range slices.DeleteFunc(folders, func(folder string) bool { return folder == "" }) {
		summary := cmp.Or(termsafe.Line(summaries[folder].GetSummary()), tally(inGit[folder]))
		writeRow(&text, "git", termsafe.Name(folder+"/"), summary)
		writeGitChanges(&text, summaries[folder])
	}
	rows, omitted := fold(inGit[""], all)
	for _, row := range rows {
		row.write(&text)
	}
	writeOmitted(&text, omitted)
	return text.String()
}

func (r row) write(text *strings.Builder) {
	first := r.changes[0]
	if r.folder != "" {
		writeRow(text, kindOfAll(r.changes), termsafe.Name(r.folder), tally(r.changes)+origin(r.changes))
		return
	}
	path := string(first.GetPath())
	if first.GetType() == parcaiv1.FileType_FILE_TYPE_FOLDER {
		path += "/"
	}
	// The notes say what the section's heading does not.
	var notes []string
	if first.GetConflict() && sectionOf(first) != conflicts {
		notes = append(notes, "conflict")
	}
	if first.GetMerged() {
		notes = append(notes, "merged with the host's edit")
	}
	if reason := termsafe.Line(first.GetHeld()); sectionOf(first) == held {
		notes = append(notes, reason)
	} else if reason != "" {
		notes = append(notes, "held: "+reason)
	}
	if len(first.GetRenamedFrom()) > 0 && first.GetSimilarity() < 100 {
		notes = append(notes, fmt.Sprintf("%d%% alike", first.GetSimilarity()))
	}
	writeRow(text, verb(first), renamedName(first.GetRenamedFrom(), []byte(path)), strings.Join(notes, "; "))
}

// origin says where a folder's renamed files came from, since their old paths have no line.
func origin(changes []*parcaiv1.Change) string {
	var common []byte
	for _, change := range changes {
		from := change.GetRenamedFrom()
		if len(from) == 0 {
			continue
		}
		if common == nil {
			common = from
		}
		for !bytes.HasPrefix(from, common) {
			common = common[:bytes.LastIndexByte(common[:len(common)-1], '/')+1]
		}
	}
	switch {
	case common == nil:
		return ""
	case len(common) == 0:
		return " from several places"
	}
	return " from " + Name(common)
}

func kindOfAll(changes []*parcaiv1.Change) string {
	if slices.ContainsFunc(changes, func(c *parcaiv1.Change) bool { return verb(c) != verb(changes[0]) }) {
		return "changed"
	}
	return verb(changes[0])
}

func writeRow(text *strings.Builder, kind, name, note string) {
	if note != "" {
		note = "  (" + note + ")"
	}
	fmt.Fprintf(text, "  %-9s %s%s\n", kind, name, note)
}

// tally returns "1,200 added, 3 deleted".
func tally(changes []*parcaiv1.Change) string {
	counts := map[string]int{}
	for _, change := range changes {
		counts[verb(change)]++
	}
	var parts []string
	for _, kind := range []string{"added", "modified", "deleted", "renamed"} {
		if counts[kind] > 0 {
			parts = append(parts, number(counts[kind])+" "+kind)
		}
	}
	return strings.Join(parts, ", ")
}

func verb(change *parcaiv1.Change) string {
	if len(change.GetRenamedFrom()) > 0 {
		return "renamed"
	}
	return kindWord(change.GetKind())
}

func kindWord(kind parcaiv1.ChangeKind) string { return Word(kind, "CHANGE_KIND_") }
