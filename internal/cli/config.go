package cli

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const starterConfig = `// parcai's settings for this project. Paths may be relative to this file, or start with ~.
// "allow", "rw" and "env" take effect after "parcaictl trust".
{
  // Paths outside the project that commands may read.
  "allow": [],
  // Paths whose real files commands may change.
  "rw": [],
  // Paths to hide, such as "private/".
  "deny": [],
  // Variables to pass ("NAME") or set ("NAME=VALUE").
  "env": []
}
`

func (a *app) initCommand() *cobra.Command {
	return a.remoteCommand("init [flags]", "Write a .parcai.json at the project's root", 0, func(r remote, _ []string) error {
		path, err := r.configFile()
		if err != nil {
			return err
		}
		if err := writeNew(path, starterConfig); err != nil {
			return err
		}
		return a.summary("wrote "+termsafe.Name(path), render.Object{}.With("file", []byte(path)))
	})
}

// configFile returns the path of .parcai.json, which lies at the project's root.
func (r remote) configFile() (string, error) {
	trust, err := r.api.Trust(r.ctx, &parcaiv1.TrustRequest{Target: r.target})
	return string(trust.GetFile()), err
}

func writeNew(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return problem.New("%s already exists", termsafe.Name(path)).Hint("edit it, or move it away and run `parcaictl init` again")
	}
	if err == nil {
		_, err = file.WriteString(content)
		if err = errors.Join(err, file.Close()); err == nil {
			return nil
		}
		// Half a file would stop every command in the project.
		os.Remove(path)
	}
	return problem.New("cannot write the project's settings: %w", err).Hint("make the project's folder writable, or free some disk space")
}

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
