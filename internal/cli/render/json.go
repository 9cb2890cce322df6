package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf8"

	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// Object is a JSON object.
type Object map[string]any

// With sets key to bytes that need not be UTF-8. JSON can hold those only
// approximately, so they also go to key_base64.
func (o Object) With(key string, value []byte) Object {
	o[key] = string(value)
	if !utf8.Valid(value) {
		o[key+"_base64"] = value
	}
	return o
}

// Line encodes the object on one line that is safe on a terminal.
func (o Object) Line() string {
	var encoded, safe bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(o); err != nil {
		panic(err) // an Object holds only plain values
	}
	for _, r := range encoded.String() {
		// JSON lets these through, and terminals obey them.
		if r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// each never returns nil, which JSON would show as null.
func each[T, U any](values []T, convert func(T) U) []U {
	converted := make([]U, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

// groupBy returns the keys in the order of their first values, and the values of each.
func groupBy[K comparable, T any](values []T, keyOf func(T) K) (keys []K, groups map[K][]T) {
	groups = map[K][]T{}
	for _, value := range values {
		key := keyOf(value)
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], value)
	}
	return keys, groups
}

func text[T string | []byte](value T) string { return string(value) }

// changeJSON is a struct because there may be very many.
type changeJSON struct {
	Path          string `json:"path"`
	Kind          string `json:"kind"`
	Conflict      bool   `json:"conflict"`
	Merged        bool   `json:"merged"`
	Held          bool   `json:"held"`
	HeldReason    string `json:"held_reason,omitempty"`
	Type          string `json:"type"`
	Unrecoverable bool   `json:"unrecoverable"`
	PathBase64    []byte `json:"path_base64,omitempty"`
	Ignored       bool   `json:"ignored"`
	RenamedFrom   string `json:"renamed_from,omitempty"`
	RenamedTo     string `json:"renamed_to,omitempty"`
	FromBase64    []byte `json:"renamed_from_base64,omitempty"`
	ToBase64      []byte `json:"renamed_to_base64,omitempty"`
}

// unlessUTF8 returns the bytes that a JSON string cannot hold, or nil.
func unlessUTF8(value []byte) []byte {
	if utf8.Valid(value) {
		return nil
	}
	return value
}

// StatusJSON is the result of status.
func StatusJSON(status *parcaiv1.StatusResponse) Object {
	changes := each(status.GetChanges(), func(change *parcaiv1.Change) changeJSON {
		return changeJSON{
			Path: string(change.GetPath()), Kind: kindWord(change.GetKind()), Conflict: change.GetConflict(), Merged: change.GetMerged(),
			Held: change.GetHeld() != "", HeldReason: change.GetHeld(),
			Type: Word(change.GetType(), "FILE_TYPE_"), Unrecoverable: change.GetUnrecoverable(),
			Ignored: change.GetIgnored(), RenamedFrom: string(change.GetRenamedFrom()), RenamedTo: string(change.GetRenamedTo()),
			PathBase64: unlessUTF8(change.GetPath()), FromBase64: unlessUTF8(change.GetRenamedFrom()), ToBase64: unlessUTF8(change.GetRenamedTo()),
		}
	})
	gitFolders := each(status.GetGitFolders(), func(folder *parcaiv1.GitFolder) Object {
		return Object{"summary": folder.GetSummary(), "changes": gitChangesJSON(folder)}.With("path", folder.GetPath())
	})
	return Object{"changes": changes, "git_folders": gitFolders, "revision": status.GetRevision(), "other_sessions": each(status.GetOtherSessions(), text)}.
		With("project", status.GetProject())
}

// OutcomeJSON is the result of apply, discard, undo and checkpoint.
func OutcomeJSON(outcome *parcaiv1.Outcome) Object {
	left := each(outcome.GetLeft(), func(left *parcaiv1.Left) Object {
		return Object{"reason": reasonWord(left.GetReason()), "detail": left.GetDetail()}.With("path", left.GetPath())
	})
	return Object{
		"step": stepJSON(outcome.GetStep()), "set_aside": stepJSON(outcome.GetSetAside()),
		"left": left, "left_count": outcome.GetLeftCount(),
	}
}

// ExitJSON is the last event of a command.
func ExitJSON(exit *parcaiv1.Exit) Object {
	event := Object{
		"type": "exit", "code": exit.GetCode(), "signal": exit.GetSignal(),
		"timed_out": exit.GetTimedOut(), "staged": exit.GetStaged(),
	}
	if exit.GetStep() != 0 {
		event["step"] = exit.GetStep()
	}
	if exit.GetRefused() {
		event["refused"] = true
	}
	if exit.GetOutcome() != nil {
		event["outcome"] = OutcomeJSON(exit.GetOutcome())
	}
	return event
}

// ProfileJSON is the result of a dry run.
func ProfileJSON(profile *parcaiv1.Profile) Object {
	return Object{
		"backend": profile.GetBackend(), "clone_kind": profile.GetCloneKind(), "network": profile.GetNetwork(),
		"text": profile.GetText(), "env_names": each(profile.GetEnvNames(), text),
		"withheld_env_names": each(profile.GetWithheldEnvNames(), text),
	}.With("project", profile.GetProject()).With("clone_path", profile.GetClonePath())
}

// TrustJSON is the result of trust.
func TrustJSON(trust *parcaiv1.TrustResponse) Object {
	return Object{"grants": each(trust.GetGrants(), text), "digest": trust.GetDigest(), "trusted": trust.GetTrusted()}.
		With("file", trust.GetFile())
}

// DaemonJSON is the result of the daemon commands. A nil daemon is not running.
func DaemonJSON(daemon *parcaiv1.GetDaemonResponse) Object {
	if daemon == nil {
		return Object{"running": false}
	}
	return Object{
		"running": true, "version": daemon.GetVersion(), "pid": daemon.GetPid(), "started": jsonTime(daemon.GetStartedUnixMs()),
		"sandboxes": daemon.GetSandboxes(), "commands": daemon.GetCommands(),
	}.With("socket", daemon.GetSocket()).With("log", daemon.GetLog())
}
