package cli

import (
	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli/render"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (a *app) trustCommand() *cobra.Command {
	var show, revoke bool
	command := a.command("trust [flags]", "Accept the grants in the project's .parcai.json", 0, func(command *cobra.Command, _ []string) error {
		if show && revoke {
			return misuse(command, "--show and --revoke exclude each other")
		}
		r, err := a.remote()
		if err != nil {
			return err
		}
		trust, err := r.api.Trust(a.ctx, &parcaiv1.TrustRequest{Target: r.target, Revoke: revoke})
		switch {
		case err != nil:
			return err
		case revoke:
			return a.summary("the grants in "+render.Name(trust.GetFile())+" are no longer trusted", render.TrustJSON(trust))
		case len(trust.GetGrants()) == 0:
			return a.summary("nothing to trust: the project asks for no grants", render.TrustJSON(trust))
		}
		if !a.json {
			if err := a.result(render.Grants(trust), nil); err != nil {
				return err
			}
		}
		if !show {
			if trust, err = r.api.Trust(a.ctx, &parcaiv1.TrustRequest{Target: r.target, AcceptDigest: trust.GetDigest()}); err != nil {
				return err
			}
		}
		if trust.GetTrusted() {
			return a.summary("these grants are trusted until they change; `parcaictl trust --revoke` takes that back", render.TrustJSON(trust))
		}
		return a.summary("these grants are not trusted; `parcaictl trust` accepts them", render.TrustJSON(trust))
	})
	command.Flags().BoolVar(&show, "show", false, "only show the grants")
	command.Flags().BoolVar(&revoke, "revoke", false, "stop trusting them")
	return command
}
