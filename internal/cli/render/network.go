package render

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"strings"

	"github.com/parcai/parcai/internal/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// Secrets is the table of secrets, and of where each real value may go.
func Secrets(secrets []*parcaiv1.Secret) string {
	rows := [][]string{{"NAME", "SOURCE", "SWAPPED TOWARD"}}
	for _, secret := range secrets {
		toward := strings.Join(secret.GetHosts(), ", ")
		switch {
		case toward == "" && secret.GetUnswappable() == "":
			toward = `no host; bind it in "secret_hosts"`
		case secret.GetBodies():
			toward += " (in bodies too)"
		}
		if why := secret.GetUnswappable(); why != "" {
			toward = strings.TrimPrefix(toward+"; cannot be swapped: "+why, "; ")
		}
		rows = append(rows, []string{termsafe.Line(secret.GetName()), Name(secret.GetSource()), termsafe.Line(toward)})
	}
	return table(rows)
}

// SecretsJSON is the result of secrets.
func SecretsJSON(response *parcaiv1.SecretsResponse) Object {
	secrets := each(response.GetSecrets(), func(secret *parcaiv1.Secret) Object {
		return Object{
			"name": secret.GetName(), "hosts": each(secret.GetHosts(), text),
			"bodies": secret.GetBodies(), "unswappable": secret.GetUnswappable(),
		}.With("source", secret.GetSource())
	})
	return Object{"masking": response.GetMasking(), "secrets": secrets}
}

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
	if decision := entry.GetNetwork(); decision != nil {
		object["kind"], object["host"], object["port"] = "network", decision.GetHost(), decision.GetPort()
		object["allowed"], object["rule"], object["secrets"] = decision.GetAllowed(), decision.GetRule(), each(decision.GetSecrets(), text)
	}
	switch {
	case entry.GetCommand() != nil:
		maps.Copy(object, commandJSON(entry.GetCommand()))
	case entry.GetApproval() != nil:
		maps.Copy(object, approvalJSON(entry.GetApproval()))
	case entry.GetStep() != nil:
		maps.Copy(object, stepRecordJSON(entry.GetStep()))
	}
	return object.With("project", entry.GetProject())
}
