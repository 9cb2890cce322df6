package server

import (
	"strings"

	"github.com/parcai/parcai/internal/clone"
	"github.com/parcai/parcai/internal/history/timeline"
	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/nofollow"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
	"github.com/parcai/parcai/server/internal/session"
)

var (
	modes = map[parcaiv1.Mode]policy.Mode{
		parcaiv1.Mode_MODE_APPLY: policy.Apply, parcaiv1.Mode_MODE_DISCARD: policy.Discard, parcaiv1.Mode_MODE_IN_PLACE: policy.InPlace,
	}
	sides       = map[parcaiv1.Side]clone.Side{parcaiv1.Side_SIDE_CLONE: clone.CloneSide, parcaiv1.Side_SIDE_HOST: clone.HostSide, parcaiv1.Side_SIDE_BASE: clone.BaseSide}
	changeKinds = map[clone.ChangeKind]parcaiv1.ChangeKind{
		clone.Added:    parcaiv1.ChangeKind_CHANGE_KIND_ADDED,
		clone.Modified: parcaiv1.ChangeKind_CHANGE_KIND_MODIFIED,
		clone.Deleted:  parcaiv1.ChangeKind_CHANGE_KIND_DELETED,
	}
	fileTypes = map[nofollow.Type]parcaiv1.FileType{
		nofollow.File:   parcaiv1.FileType_FILE_TYPE_FILE,
		nofollow.Folder: parcaiv1.FileType_FILE_TYPE_FOLDER,
		nofollow.Link:   parcaiv1.FileType_FILE_TYPE_LINK,
	}
	leftReasons = map[clone.Reason]parcaiv1.LeftReason{
		clone.Conflict: parcaiv1.LeftReason_LEFT_REASON_CONFLICT,
		clone.Held:     parcaiv1.LeftReason_LEFT_REASON_HELD,
		clone.Busy:     parcaiv1.LeftReason_LEFT_REASON_BUSY,
		clone.Denied:   parcaiv1.LeftReason_LEFT_REASON_DENIED,
	}
	stepKinds = map[timeline.Kind]parcaiv1.StepKind{
		timeline.Apply:      parcaiv1.StepKind_STEP_KIND_APPLY,
		timeline.Discard:    parcaiv1.StepKind_STEP_KIND_DISCARD,
		timeline.Checkpoint: parcaiv1.StepKind_STEP_KIND_CHECKPOINT,
		timeline.Undo:       parcaiv1.StepKind_STEP_KIND_UNDO,
		timeline.Redo:       parcaiv1.StepKind_STEP_KIND_REDO,
		timeline.Command:    parcaiv1.StepKind_STEP_KIND_COMMAND,
		timeline.Overlap:    parcaiv1.StepKind_STEP_KIND_OVERLAP,
		timeline.Background: parcaiv1.StepKind_STEP_KIND_BACKGROUND,
		timeline.Edit:       parcaiv1.StepKind_STEP_KIND_EDIT,
	}
)

func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}

func toStrings(list [][]byte) []string { return each(list, func(b []byte) string { return string(b) }) }

func toBytes(list []string) [][]byte { return each(list, func(s string) []byte { return []byte(s) }) }

func verdictMessage(word string) parcaiv1.Verdict {
	return parcaiv1.Verdict(parcaiv1.Verdict_value["VERDICT_"+strings.ToUpper(word)])
}

func promptKindMessage(word string) parcaiv1.PromptKind {
	return parcaiv1.PromptKind(parcaiv1.PromptKind_value["PROMPT_KIND_"+strings.ToUpper(word)])
}

func flagsOf(flags *parcaiv1.Flags) policy.Flags {
	return policy.Flags{
		Allow: toStrings(flags.GetAllow()), RW: toStrings(flags.GetRw()), Deny: toStrings(flags.GetDeny()), Env: toStrings(flags.GetEnv()),
		NoNetwork: flags.GetNoNetwork(), Verbose: flags.GetVerbose(), Mode: modes[flags.GetMode()], Backend: flags.GetBackend(),
		Secrets: flags.GetSecrets(), Sockets: toStrings(flags.GetSockets()), Devices: toStrings(flags.GetDevices()),
	}
}

func noticeMessage(notice problem.Notice) *parcaiv1.Notice {
	return &parcaiv1.Notice{Message: termsafe.Line(notice.Message), Hint: termsafe.Line(notice.Hint)}
}

var slights = map[clone.Slight]parcaiv1.Slight{clone.OnlyMode: parcaiv1.Slight_SLIGHT_MODE, clone.OnlyLineEnds: parcaiv1.Slight_SLIGHT_LINE_ENDS}

func changeMessage(change clone.Change) *parcaiv1.Change {
	fold := change.Fold
	if fold.Named {
		fold = clone.Fold{}
	}
	return &parcaiv1.Change{
		Ignored: change.Fold.Top != "", FoldedInto: []byte(fold.Top), IgnoresItself: fold.ByItself, Slight: slights[change.Slight],
		RenamedFrom: []byte(change.RenamedFrom), RenamedTo: []byte(change.RenamedTo), Similarity: uint32(change.Similarity),
		Path: []byte(change.Path), Kind: changeKinds[change.Kind], Type: fileTypes[change.Type], Conflict: change.Conflict, Merged: change.Merged,
		Held: termsafe.Line(change.Held), Unrecoverable: change.Unrecoverable, GitFolder: []byte(change.GitFolder), Revision: change.Revision,
	}
}

func stepMessage(step *timeline.Step) *parcaiv1.Step {
	if step == nil {
		return nil
	}
	return &parcaiv1.Step{
		Id: step.ID, Kind: stepKinds[step.Kind], UnixMs: step.Time.UnixMilli(), Label: termsafe.Line(step.Label),
		Count: uint64(step.Count), KeptBytes: uint64(step.Bytes), Others: each(step.Others, termsafe.Line), Turn: termsafe.Line(step.Turn),
		UndoneBy: step.ReversedBy, Reverses: step.Reverses, Origin: stepKinds[step.Of], Partial: step.Partial, Ongoing: step.Ongoing, Dropped: step.Dropped,
	}
}

func outcomeMessage(outcome clone.Outcome) *parcaiv1.Outcome {
	const maxLeft, maxLeftBytes = 1000, 2 << 20
	message := &parcaiv1.Outcome{Step: stepMessage(outcome.Step), SetAside: stepMessage(outcome.Reversal), LeftCount: uint64(len(outcome.Left))}
	size := 0
	for _, left := range outcome.Left[:min(len(outcome.Left), maxLeft)] {
		size += len(left.Path)
		if size > maxLeftBytes {
			break
		}
		message.Left = append(message.Left, &parcaiv1.Left{Path: []byte(left.Path), Reason: leftReasons[left.Reason], Detail: termsafe.Line(left.Detail)})
	}
	return message
}

func profileMessage(project string, profile session.Profile) *parcaiv1.Profile {
	return &parcaiv1.Profile{
		Backend: profile.Backend, Project: []byte(project), CloneKind: profile.CloneKind, ClonePath: []byte(profile.ClonePath),
		Network: profile.Network, Text: profile.Text, EnvNames: toBytes(profile.EnvNames), WithheldEnvNames: toBytes(profile.WithheldEnvNames),
	}
}

func sessionMessage(info session.Info) *parcaiv1.Session {
	return &parcaiv1.Session{
		Id: info.ID, Project: info.Project, Name: info.Name, Folder: []byte(info.Dir),
		CreatedUnixMs: info.Created.UnixMilli(), UsedUnixMs: info.Used.UnixMilli(),
		Sandboxes: uint32(info.Sandboxes), Commands: uint32(info.Commands), ProjectGone: info.ProjectGone(),
	}
}
