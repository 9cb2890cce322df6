package render

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"strings"
	"time"

	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// LogEntry is one line of the log.
func LogEntry(entry *parcaiv1.LogEntry, withProject bool) string {
	event := "an event that needs a newer parcaictl"
	switch {
	case entry.GetNetwork() != nil:
		event = networkEvent(entry.GetNetwork())
	case entry.GetCommand() != nil:
		event = commandEvent(entry.GetCommand())
	case entry.GetApproval() != nil:
		event = approvalEvent(entry.GetApproval())
	case entry.GetStep() != nil:
		event = stepEvent(entry.GetStep())
	case entry.GetEffect() != nil:
		event = effectEvent(entry.GetEffect())
	}
	place := termsafe.Name(cmp.Or(entry.GetSession(), "-"))
	if withProject {
		place = Name(entry.GetProject()) + "  " + place
	}
	return fmt.Sprintf("%s  %s  %s\n", localTime(entry.GetUnixMs()), place, termsafe.Line(event))
}

func networkEvent(decision *parcaiv1.NetworkDecision) string {
	event, address := "refused  ", decision.GetHost()
	if decision.GetAllowed() {
		event = "allowed  "
	}
	if decision.GetPort() != 0 {
		address = net.JoinHostPort(address, fmt.Sprint(decision.GetPort()))
	}
	event += address
	if decision.GetRule() != "" {
		event += "  (" + decision.GetRule() + ")"
	}
	if len(decision.GetSecrets()) > 0 {
		event += "  sent " + strings.Join(decision.GetSecrets(), ", ")
	}
	return event
}

// LogEntryJSON is one line of the log.
func LogEntryJSON(entry *parcaiv1.LogEntry) Object {
	object := Object{"id": entry.GetId(), "time": jsonTime(entry.GetUnixMs()), "session": entry.GetSession(), "kind": "unknown"}
	switch {
	case entry.GetNetwork() != nil:
		maps.Copy(object, networkJSON(entry.GetNetwork()))
	case entry.GetCommand() != nil:
		maps.Copy(object, commandJSON(entry.GetCommand()))
	case entry.GetApproval() != nil:
		maps.Copy(object, approvalJSON(entry.GetApproval()))
	case entry.GetStep() != nil:
		maps.Copy(object, stepRecordJSON(entry.GetStep()))
	case entry.GetEffect() != nil:
		maps.Copy(object, effectJSON(entry.GetEffect()))
	}
	return object.With("project", entry.GetProject())
}

func networkJSON(decision *parcaiv1.NetworkDecision) Object {
	return Object{
		"kind": "network", "host": decision.GetHost(), "port": decision.GetPort(),
		"allowed": decision.GetAllowed(), "rule": decision.GetRule(), "secrets": each(decision.GetSecrets(), text),
	}
}

func started(command *parcaiv1.CommandRecord) bool {
	return !command.GetRefused() && !command.GetNotStarted()
}

func ranOnHost(command *parcaiv1.CommandRecord) bool {
	return command.GetEscalated() && started(command)
}

// stepOf also knows an entry that has only the checkpoint that was saved before it.
func stepOf(command *parcaiv1.CommandRecord) uint64 {
	return cmp.Or(command.GetStep(), command.GetCheckpoint())
}

// commandEvent ends with the command, so that its text cannot pass for a field.
func commandEvent(command *parcaiv1.CommandRecord) string {
	facts := []string{cmp.Or(verdictWord(command.GetVerdict()), "not judged"), "refused"}
	switch {
	case command.GetRefused():
	case command.GetNotStarted():
		facts[1] = "did not start"
	case command.GetByAgent():
		facts[1] = "run by the agent"
	default:
		facts[1] = fmt.Sprintf("exit %d in %s", command.GetExitCode(), time.Duration(command.GetDurationMs())*time.Millisecond)
	}
	if ranOnHost(command) {
		facts = append(facts, "escalated")
	} else if command.GetEscalated() {
		facts = append(facts, "asked to leave the sandbox")
	}
	for _, review := range command.GetReviews() {
		facts = append(facts, review.GetGate()+" review "+review.GetResult())
	}
	if by := command.GetAnsweredBy(); by != "" {
		facts = append(facts, "answered by "+by)
	}
	if step := stepOf(command); step != 0 {
		facts = append(facts, fmt.Sprint("step ", step))
	}
	if hosts := command.GetHosts(); len(hosts) > 0 {
		facts = append(facts, "reached "+strings.Join(hosts, " "))
	}
	if secrets := command.GetSecrets(); len(secrets) > 0 {
		facts = append(facts, "sent "+strings.Join(secrets, " "))
	}
	return "command  (" + strings.Join(facts, ", ") + ")  " + command.GetCommand()
}

func approvalEvent(approval *parcaiv1.ApprovalRecord) string {
	facts := promptWord(approval.GetKind()) + ", by " + approval.GetBy()
	if approval.GetRemembered() {
		facts += ", remembered"
	}
	return fmt.Sprintf("%-7s  (%s)  %s", answerWord(approval.GetApproved()), facts, approval.GetSubject())
}

// effectEvent ends with the consequence, in which a request has chosen some words.
func effectEvent(effect *parcaiv1.EffectRecord) string {
	facts := "not sent, answered by " + effect.GetBy()
	if effect.GetBy() == "the server" {
		facts = "turned down by the server"
	}
	if effect.GetSent() {
		facts = "sent, approved by " + effect.GetBy()
	}
	if effect.GetWithCommand() {
		facts += " with its command"
	}
	return fmt.Sprintf("%-7s  (%s)  %s", effect.GetKind(), facts, effect.GetWhat())
}

func stepEvent(step *parcaiv1.StepRecord) string {
	return strings.TrimSpace(fmt.Sprintf("%-7s  (step %d, %s)  %s", step.GetAction(), step.GetStep(), Count(step.GetCount(), "path"), step.GetLabel()))
}

func commandJSON(command *parcaiv1.CommandRecord) Object {
	reviews := each(command.GetReviews(), func(review *parcaiv1.ModelReview) Object {
		return Object{"gate": review.GetGate(), "result": review.GetResult(), "reason": review.GetReason(), "model": review.GetModel()}
	})
	risk := optionalWord(command.GetRisk(), "RISK_")
	return Object{
		"kind": "command", "command": command.GetCommand(), "verdict": verdictWord(command.GetVerdict()),
		"findings": each(command.GetFindings(), text), "reviews": reviews, "answered_by": command.GetAnsweredBy(),
		"refused": command.GetRefused(), "started": started(command), "exit_code": command.GetExitCode(),
		"escalated": ranOnHost(command), "asked_to_escalate": command.GetEscalated(),
		"duration_ms": command.GetDurationMs(), "hosts": each(command.GetHosts(), text), "secrets": each(command.GetSecrets(), text),
		"step": stepOf(command), "checkpoint": command.GetCheckpoint(), "risk": risk, "intent": command.GetIntent(), "by_agent": command.GetByAgent(),
	}.With("cwd", command.GetCwd())
}

func approvalJSON(approval *parcaiv1.ApprovalRecord) Object {
	return Object{
		"kind": "approval", "prompt_kind": promptWord(approval.GetKind()), "subject": approval.GetSubject(), "title": approval.GetTitle(),
		"approved": approval.GetApproved(), "remembered": approval.GetRemembered(), "by": approval.GetBy(), "pid": approval.GetPid(),
	}
}

func effectJSON(effect *parcaiv1.EffectRecord) Object {
	return Object{
		"kind": "effect", "effect": effect.GetKind(), "what": effect.GetWhat(), "host": effect.GetHost(), "sent": effect.GetSent(),
		"by": effect.GetBy(), "pid": effect.GetPid(), "with_command": effect.GetWithCommand(), "command": effect.GetCommand(),
	}
}

func stepRecordJSON(step *parcaiv1.StepRecord) Object {
	return Object{"kind": "step", "action": step.GetAction(), "step": step.GetStep(), "count": step.GetCount(), "label": step.GetLabel()}
}
