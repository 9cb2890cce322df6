package render

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// Sessions is the result of session list.
func Sessions(sessions []*parcaiv1.Session) string {
	rows := [][]string{{"ID", "NAME", "STATE", "STAGED", "PORTS", "SIZE", "LAST USED", "PROJECT"}}
	for _, session := range sessions {
		usage, ports := session.GetUsage(), "-"
		if len(usage.GetPorts()) > 0 {
			ports = strings.Join(each(usage.GetPorts(), func(port uint32) string { return strconv.Itoa(int(port)) }), ",")
		}
		rows = append(rows, []string{
			termsafe.Line(session.GetId()), termsafe.Name(session.GetName()), sessionState(session), staged(usage), ports, sizeOf(usage),
			localTime(session.GetUsedUnixMs()), Name(session.GetProject()),
		})
	}
	return table(rows)
}

func sessionState(session *parcaiv1.Session) string {
	state := "stopped"
	switch {
	case session.GetCommands() > 0:
		state = Count(session.GetCommands(), "command")
	case session.GetUsage().GetProcesses() > 0:
		state = "background"
	case session.GetSandboxes() > 0:
		state = "warm"
	}
	if session.GetProjectGone() {
		state += ", project gone"
	}
	return state
}

func staged(usage *parcaiv1.SessionUsage) string {
	switch {
	case usage.GetStagedCount() > 0:
		return number(usage.GetStagedCount())
	case usage.GetStaged():
		return "yes"
	}
	return "-"
}

func sizeOf(usage *parcaiv1.SessionUsage) string {
	if usage.GetBytesPartial() {
		return "over " + size(usage.GetBytes())
	}
	return size(usage.GetBytes())
}

// SessionJSON describes a session, with its usage if it has that.
func SessionJSON(session *parcaiv1.Session) Object {
	object := Object{
		"id": session.GetId(), "name": session.GetName(),
		"created": jsonTime(session.GetCreatedUnixMs()), "used": jsonTime(session.GetUsedUnixMs()),
		"sandboxes": session.GetSandboxes(), "commands": session.GetCommands(), "project_gone": session.GetProjectGone(),
	}.With("project", session.GetProject()).With("folder", session.GetFolder())
	if usage := session.GetUsage(); usage != nil {
		object["bytes"], object["bytes_partial"] = usage.GetBytes(), usage.GetBytesPartial()
		object["staged"], object["staged_count"] = usage.GetStaged(), usage.StagedCount
		object["processes"], object["ports"] = usage.GetProcesses(), append([]uint32{}, usage.GetPorts()...)
	}
	return object
}

// SessionsJSON is the result of session list.
func SessionsJSON(sessions []*parcaiv1.Session) Object {
	return Object{"sessions": each(sessions, SessionJSON)}
}

// Pruned is the result of session prune.
func Pruned(sessions []*parcaiv1.PrunedSession, dryRun bool) string {
	verb := "removed"
	if dryRun {
		verb = "would remove"
	}
	var out strings.Builder
	var total parcaiv1.SessionUsage
	count := 0
	for _, pruned := range sessions {
		session := pruned.GetSession()
		name := termsafe.Name(session.GetName()) + " of " + Name(session.GetProject())
		if pruned.GetKept() != "" {
			fmt.Fprintf(&out, "kept %s: %s\n", name, termsafe.Line(pruned.GetKept()))
			continue
		}
		usage := session.GetUsage()
		count++
		total.Bytes, total.BytesPartial = total.Bytes+usage.GetBytes(), total.BytesPartial || usage.GetBytesPartial()
		goes := append([]string{"its private home, /tmp and caches"}, pruned.GetLoses()...)
		fmt.Fprintf(&out, "%s %s (%s): %s\n", verb, name, sizeOf(usage), termsafe.Line(strings.Join(goes, "; ")))
	}
	if count == 0 {
		return out.String() + "no session to remove\n"
	}
	return fmt.Sprintf("%s%s %s, %s\n", &out, verb, Count(count, "session"), sizeOf(&total))
}

// PrunedJSON is the result of session prune.
func PrunedJSON(sessions []*parcaiv1.PrunedSession, dryRun bool) Object {
	removed, kept := []Object{}, []Object{}
	for _, pruned := range sessions {
		object := SessionJSON(pruned.GetSession())
		if pruned.GetKept() != "" {
			object["reason"] = pruned.GetKept()
			kept = append(kept, object)
		} else {
			object["loses"] = each(pruned.GetLoses(), text)
			removed = append(removed, object)
		}
	}
	return Object{"removed": removed, "kept": kept, "dry_run": dryRun}
}

// Locations is the result of path.
func Locations(locations []*parcaiv1.Location) string {
	var out strings.Builder
	for _, location := range locations {
		fmt.Fprintf(&out, "%s is %s\n%s", Name(location.GetPath()), Name(location.GetHostPath()), indented([]string{location.GetNote()}))
	}
	return out.String()
}

// LocationsJSON is the result of path.
func LocationsJSON(locations []*parcaiv1.Location) Object {
	return Object{"locations": each(locations, func(location *parcaiv1.Location) Object {
		return Object{"area": location.GetArea(), "exists": location.GetExists(), "note": location.GetNote()}.
			With("path", location.GetPath()).With("host_path", location.GetHostPath())
	})}
}
