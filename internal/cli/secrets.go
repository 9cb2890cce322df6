package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (r remote) secrets() (*parcaiv1.SecretsResponse, error) {
	return r.api.Secrets(r.ctx, &parcaiv1.SecretsRequest{Target: r.target, Environ: rpc.Bytes(os.Environ()...)})
}

func (a *app) secretsCommand() *cobra.Command {
	command := a.remoteCommand("secrets [flags]", "List the secrets that masking hides, and their hosts", 0, func(r remote, _ []string) error {
		found, err := r.secrets()
		if err != nil {
			return err
		}
		a.notices(found.GetNotices())
		if a.json {
			return a.result("", render.SecretsJSON(found))
		}
		if !found.GetMasking() {
			a.say("masking is off for this session", `remove "secrets": false from your configuration, or pass --secrets`)
		}
		if len(found.GetSecrets()) == 0 {
			return a.summary("no secrets were found", nil)
		}
		return a.result(render.Secrets(found.GetSecrets()), nil)
	})
	command.AddCommand(a.secretsEditCommands()...)
	return command
}
