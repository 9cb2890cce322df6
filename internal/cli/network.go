package cli

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli/render"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const defaultLogLimit = 100

func (a *app) secretsCommand() *cobra.Command {
	return a.command("secrets [flags]", "List the secrets that masking hides, and their hosts", 0, func(*cobra.Command, []string) error {
		r, err := a.remote()
		if err != nil {
			return err
		}
		found, err := r.api.Secrets(a.ctx, &parcaiv1.SecretsRequest{Target: r.target, Environ: toBytes(os.Environ())})
		if err != nil {
			return err
		}
		for _, notice := range found.GetNotices() {
			a.notice(notice)
		}
		if a.json {
			return a.result("", render.SecretsJSON(found))
		}
		if !found.GetMasking() {
			a.say("masking is off for this session", `turn it on with --secrets, or with "secrets": true in .parcai.json`)
		}
		if len(found.GetSecrets()) == 0 {
			return a.summary("no secrets were found", nil)
		}
		return a.result(render.Secrets(found.GetSecrets()), nil)
	})
}

func (a *app) logCommand() *cobra.Command {
	var request parcaiv1.LogRequest
	command := a.command("log [flags]", "List the network's decisions, oldest first", 0, func(*cobra.Command, []string) error {
		r, err := a.remote()
		if err != nil {
			return err
		}
		request.Target = r.target
		stream, err := r.api.Log(a.ctx, &request)
		if err != nil {
			return err
		}
		count := 0
		err = receive(stream, func(page *parcaiv1.LogResponse) error {
			var lines strings.Builder
			for _, entry := range page.GetEntries() {
				if a.json {
					lines.WriteString(render.LogEntryJSON(entry).Line())
				} else {
					lines.WriteString(render.LogEntry(entry, request.GetAllProjects()))
				}
				count++
			}
			_, err := os.Stdout.WriteString(lines.String())
			return err
		})
		if err == nil && count == 0 && !a.json {
			a.say("nothing is recorded", "connections are recorded while the network is filtered: by a list, or by --secrets")
		}
		return err
	})
	command.Flags().Uint32VarP(&request.Limit, "limit", "n", defaultLogLimit, "list only the newest `N`; 0 lists all")
	command.Flags().BoolVar(&request.AllProjects, "all", false, "list every project's")
	return command
}
