package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/agent/hook"
	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (a *app) hookGrantCommand() *cobra.Command {
	var asked parcaiv1.Flags
	var revoke bool
	command := a.command("grant [flags]", "Give hooked commands a real file of the project, a socket or a device", 0, func(command *cobra.Command, _ []string) error {
		granting := len(asked.GetRw())+len(asked.GetSockets())+len(asked.GetDevices()) > 0
		if revoke && granting {
			return misuse(command, "--revoke takes all grants back, and excludes --rw, --socket and --device")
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
		case granting:
			err = r.grant(grants, &asked)
		}
		if err != nil {
			return err
		}
		return a.reportGrants(grants)
	})
	command.Flags().Var(&listFlag{&asked.Rw, "PATH"}, "rw", "write this path directly from the next command on (repeats)")
	command.Flags().Var(&listFlag{&asked.Sockets, "PATH"}, "socket", "connect to this unix socket of the host's (repeats)")
	command.Flags().Var(&listFlag{&asked.Devices, "PATH"}, "device", "use this device (repeats)")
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

func (r remote) grant(grants hook.Grants, asked *parcaiv1.Flags) (err error) {
	rw, sockets, devices := r.absolute(asked.GetRw()), r.absolute(asked.GetSockets()), r.absolute(asked.GetDevices())
	for i := range rw {
		if rw[i], err = grants.Resolve(rw[i]); err != nil {
			return err
		}
	}
	if len(sockets)+len(devices) > 0 {
		// What the daemon refuses would stop every hooked command.
		checked, err := r.api.Check(r.ctx, &parcaiv1.CheckRequest{Start: &parcaiv1.ExecStart{
			Target: r.target, Script: []byte{}, Environ: rpc.Bytes(os.Environ()...),
			Flags: &parcaiv1.Flags{Sockets: rpc.Bytes(sockets...), Devices: rpc.Bytes(devices...)},
		}})
		if err != nil {
			return err
		}
		r.notices(checked.GetNotices())
	}
	return errors.Join(grants.Add(hook.RW, rw), grants.Add(hook.Sockets, sockets), grants.Add(hook.Devices, devices))
}

func (r remote) absolute(names [][]byte) (paths []string) {
	for _, name := range names {
		path := strings.TrimPrefix(string(name), "unix://")
		if !filepath.IsAbs(path) {
			// Join would cancel ".." against a link, which the kernel does not.
			path = string(r.target.GetCwd()) + string(filepath.Separator) + path
		}
		paths = append(paths, path)
	}
	return paths
}

func (a *app) reportGrants(grants hook.Grants) error {
	var clauses []string
	object := render.Object{}
	for _, each := range []struct {
		kind      hook.GrantKind
		key, verb string
	}{{hook.RW, "rw", "write directly to "}, {hook.Sockets, "sockets", "connect to "}, {hook.Devices, "devices", "use "}} {
		names, objects := []string{}, []render.Object{}
		for _, path := range grants.All(each.kind) {
			names, objects = append(names, termsafe.Name(path)), append(objects, render.Object{}.With("path", []byte(path)))
		}
		object[each.key] = objects
		if len(names) > 0 {
			clauses = append(clauses, each.verb+strings.Join(names, ", "))
		}
	}
	text := "hooked commands have no grants in this project"
	if len(clauses) > 0 {
		text = "hooked commands " + strings.Join(clauses, ", and ") + "; `parcaictl hook grant --revoke` takes that back"
	}
	return a.summary(text, object)
}
