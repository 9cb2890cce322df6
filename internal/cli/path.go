package cli

import (
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (a *app) pathCommand() *cobra.Command {
	return a.remoteCommand("path [flags] [PATH]", "Say where a sandbox's file lies on the host", 1, func(r remote, args []string) error {
		response, err := r.api.Locate(a.ctx, &parcaiv1.LocateRequest{Target: r.target, Paths: rpc.Bytes(args...), Environ: rpc.Bytes(os.Environ()...)})
		if err != nil {
			return err
		}
		locations := response.GetLocations()
		if len(args) == 0 || a.json {
			return a.result(render.Locations(locations), render.LocationsJSON(locations))
		}
		found := locations[0]
		// A script needs the exact bytes.
		name := string(found.GetHostPath())
		if term.IsTerminal(int(os.Stdout.Fd())) {
			name = termsafe.Name(name)
		}
		err = a.result(name+"\n", nil)
		if !found.GetExists() {
			a.say("nothing is there yet", "")
		}
		a.say(termsafe.Line(found.GetNote()), "")
		return err
	})
}
