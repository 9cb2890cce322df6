package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/agent/hook"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
)

func (a *app) hookGrantCommand() *cobra.Command {
	var paths [][]byte
	var revoke bool
	command := a.command("grant [flags]", "Let hooked commands write a real file of the project, such as a live database", 0, func(command *cobra.Command, _ []string) error {
		if revoke && len(paths) > 0 {
			return misuse(command, "--rw and --revoke exclude each other")
		}
		if a.session != "" {
			return misuse(command, "hooked commands run in the default session, so this takes no --session")
		}
		r, err := a.remote()
		if err != nil {
			return err
		}
		grants, err := r.hookGrants()
		switch {
		case err != nil:
		case revoke:
			err = grants.Revoke()
		case len(paths) > 0:
			err = r.grant(grants, paths)
		}
		if err != nil {
			return err
		}
		return a.reportGrants(grants.All())
	})
	command.Flags().Var(&listFlag{&paths, "PATH"}, "rw", "write this path directly from the next command on (repeats)")
	command.Flags().BoolVar(&revoke, "revoke", false, "take back all of the project's grants")
	return command
}

func (r remote) hookGrants() (hook.Grants, error) {
	state, err := statedir.FromEnv()
	if err != nil {
		return hook.Grants{}, err
	}
	file, err := r.configFile()
	return hook.Grants{State: state, Project: filepath.Dir(file)}, err
}

func (r remote) grant(grants hook.Grants, names [][]byte) error {
	var paths []string
	for _, name := range names {
		path := string(name)
		if !filepath.IsAbs(path) {
			// Join would cancel ".." against a link, which the kernel does not.
			path = string(r.target.GetCwd()) + string(filepath.Separator) + path
		}
		path, err := grants.Resolve(path)
		if err != nil {
			return err
		}
		paths = append(paths, path)
	}
	return grants.Add(paths)
}

func (a *app) reportGrants(paths []string) error {
	names, objects := []string{}, []render.Object{}
	for _, path := range paths {
		names, objects = append(names, termsafe.Name(path)), append(objects, render.Object{}.With("path", []byte(path)))
	}
	text := "hooked commands have no grants in this project"
	if len(paths) > 0 {
		text = "hooked commands write directly to " + strings.Join(names, ", ") + "; `parcaictl hook grant --revoke` takes that back"
	}
	return a.summary(text, render.Object{"rw": objects})
}
