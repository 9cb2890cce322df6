package render

import (
	"strings"

	"github.com/parcai/parcai/internal/text/termsafe"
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
		if secret.GetUnmasked() {
			toward = "stays real: " + secret.GetKept()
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
			"bodies": secret.GetBodies(), "unswappable": secret.GetUnswappable(), "unmasked": secret.GetUnmasked(), "kept": secret.GetKept(),
		}.With("source", secret.GetSource())
	})
	return Object{"masking": response.GetMasking(), "mode": response.GetMode(), "secrets": secrets}
}
