package cli

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/jsonedit"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/starter"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const trailIsPartial = "on the open network the trail has only the hosts that got a secret or a git login"

func (a *app) initCommand() *cobra.Command {
	var fromTrail bool
	command := a.remoteCommand("init [flags]", "Write a .parcai.json at the project's root", 0, func(r remote, _ []string) error {
		path, err := r.configFile()
		if err != nil {
			return err
		}
		schema, err := writeSchema()
		if err != nil {
			return err
		}
		var allowlist []string
		if fromTrail {
			if allowlist, err = r.allowlistFromTrail(); err != nil {
				return err
			}
		}
		if err := writeNew(path, starter.Template((&url.URL{Scheme: "file", Path: schema}).String(), allowlist)); err != nil {
			return err
		}
		object := render.Object{"allowlist": append([]string{}, allowlist...)}.With("file", []byte(path)).With("schema", []byte(schema))
		if !fromTrail {
			return a.summary("wrote "+termsafe.Name(path), object)
		}
		err = a.summary("wrote "+termsafe.Name(path)+", which allows "+render.Count(len(allowlist), "host")+" and asks about any other", object)
		a.say(trailIsPartial+", so the list may lack some", "read it before you rely on it: commands chose those hosts")
		return err
	})
	command.Flags().BoolVar(&fromTrail, "allowlist", false, "allow the hosts that this project's commands have reached, and ask about others")
	return command
}

// configFile returns the path of .parcai.json, which lies at the project's root.
func (r remote) configFile() (string, error) {
	trust, err := r.api.Trust(r.ctx, &parcaiv1.TrustRequest{Target: r.target})
	return string(trust.GetFile()), err
}

// writeSchema puts this version's schema beside the user's file, where an editor needs no network for it.
func writeSchema() (path string, err error) {
	state, err := statedir.FromEnv()
	if err != nil {
		return "", err
	}
	path = state.Join(starter.SchemaFile)
	if err := jsonedit.Write(path, []byte(starter.Schema)); err != nil {
		return "", problem.New("cannot write the schema: %w", err).Hint("make %s writable, or free some disk space", termsafe.Name(string(state)))
	}
	return path, nil
}

func (r remote) allowlistFromTrail() ([]string, error) {
	stream, err := r.api.Log(r.ctx, &parcaiv1.LogRequest{Target: r.target, Session: r.session, Kinds: []string{"network"}})
	if err != nil {
		return nil, err
	}
	var reached []hostrule.Rule
	err = rpc.Receive(stream, func(page *parcaiv1.LogResponse) error {
		for _, entry := range page.GetEntries() {
			if decision := entry.GetNetwork(); decision.GetAllowed() && decision.GetPort() != 0 {
				reached = append(reached, hostrule.Rule{Host: decision.GetHost(), Port: uint16(decision.GetPort())})
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	entries, leftOut := starter.AllowlistFor(reached)
	if len(leftOut) > 0 {
		r.say("left out, as local or without a domain: "+termsafe.Line(strings.Join(leftOut, " ")), "add those that you need to the allowlist yourself")
	}
	if len(entries) == 0 {
		return nil, problem.New("the trail has no host to allow, so nothing was written: %s", trailIsPartial).
			Hint(`to record every host, work for a while with "network": {"ask": true} in your own config.json`)
	}
	return entries, nil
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
