package cli

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tailscale/hujson"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/jsonedit"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/shellword"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// secretChange is an edit of the user's own file on behalf of one secret.
type secretChange struct {
	edit func(file *jsonedit.Document, project string) ([]byte, error)
	// holds tells from the daemon's list whether the edit is in force, and otherwise says why not.
	holds     func(*parcaiv1.Secret) bool
	otherwise string
	done      string
	// refuse, if set, judges the secrets of that name before anything is edited.
	refuse func([]*parcaiv1.Secret) error
}

func (a *app) secretsEditCommands() []*cobra.Command {
	command := func(use, short string, count int, change func(name string, rest []string) (secretChange, error)) *cobra.Command {
		return a.command(use, short, count, func(command *cobra.Command, args []string) error {
			if len(args) < count {
				return misuse(command, "an argument is missing")
			}
			c, err := change(args[0], args[1:])
			if err != nil {
				return usageError{err}
			}
			r, err := a.remote()
			if err != nil {
				return err
			}
			return r.changeSecret(args[0], c)
		})
	}
	return []*cobra.Command{
		command("unmask [flags] NAME", "Give this project's commands one secret's real value", 1, unmaskChange),
		command("mask [flags] NAME", "Take an unmask back", 1, maskChange),
		command("bind [flags] NAME HOST", "Swap one secret's fake toward another host, in all projects", 2, bindChange),
	}
}

// unmaskEntry is an entry of "unmask" that holds in one project.
type unmaskEntry struct {
	Name    string `json:"name"`
	Project string `json:"project"`
}

func unmaskChange(name string, _ []string) (secretChange, error) {
	return secretChange{
		edit: func(file *jsonedit.Document, project string) ([]byte, error) {
			return file.Append([]string{file.Spelled("unmask")}, unmaskEntry{name, project})
		},
		holds: (*parcaiv1.Secret).GetUnmasked, otherwise: "the administrator's file sets \"secrets\"",
		done: "this project's commands now get the real " + termsafe.Line(name),
	}, nil
}

func maskChange(name string, _ []string) (secretChange, error) {
	return secretChange{
		edit: func(file *jsonedit.Document, project string) ([]byte, error) {
			chain, err := file.Descend(file.Spelled("unmask"))
			for _, item := range jsonedit.ItemsOf(chain[len(chain)-1]) {
				if fields := jsonedit.ItemsOf(item.Value); len(chain) > 1 && hasField(fields, "name", name) && hasField(fields, "project", project) {
					return file.Prune(append(chain, item.Value)), nil
				}
			}
			return file.Text, err
		},
		holds:     func(secret *parcaiv1.Secret) bool { return !secret.GetUnmasked() },
		otherwise: "`parcaictl secrets` says why it stays real",
		done:      "this project's commands now get a fake for " + termsafe.Line(name),
	}, nil
}

func hasField(fields []jsonedit.Item, name, text string) bool {
	return slices.ContainsFunc(fields, func(field jsonedit.Item) bool { return field.Name == name && jsonedit.TextOf(field.Value) == text })
}

func bindChange(name string, rest []string) (secretChange, error) {
	host, err := hostrule.Parse(rest[0])
	return secretChange{
		edit: func(file *jsonedit.Document, _ string) ([]byte, error) {
			keys := []string{file.Spelled("secret_hosts"), name}
			if chain, _ := file.Descend(keys...); len(chain) > len(keys) {
				if _, long := chain[len(keys)].Value.(*hujson.Object); long {
					keys = append(keys, "hosts")
				}
			}
			return file.Append(keys, host.String())
		},
		holds:     func(secret *parcaiv1.Secret) bool { return slices.Contains(secret.GetHosts(), host.String()) },
		otherwise: "the administrator's file binds it",
		done:      termsafe.Line(name) + " is now swapped toward " + host.String() + " in all your projects",
		refuse:    func(named []*parcaiv1.Secret) error { return refuseToBind(name, named) },
	}, err
}

func refuseToBind(name string, named []*parcaiv1.Secret) error {
	if slices.ContainsFunc(named, (*parcaiv1.Secret).GetBindable) {
		return nil
	}
	return problem.New("%s cannot be swapped toward any host: %s", termsafe.Line(name), termsafe.Line(named[0].GetUnswappable())).
		Hint("`parcaictl secrets unmask %s` gives this project's commands the real value", termsafe.Line(shellword.QuoteIfNeeded(name)))
}

// changeSecret leaves the file as it was unless the daemon then reads it as was meant.
func (r remote) changeSecret(name string, c secretChange) error {
	named, err := r.secretsNamed(name)
	if err == nil && c.refuse != nil {
		err = c.refuse(named)
	}
	if err != nil {
		return err
	}
	if c.holdsFor(named) {
		return r.summary("nothing had to change", render.Object{"changed": false})
	}
	trust, err := r.api.Trust(r.ctx, &parcaiv1.TrustRequest{Target: r.target})
	state, errState := statedir.FromEnv()
	if err = cmp.Or(err, errState); err != nil {
		return err
	}
	path := hostpath.Real(state.Config())
	before, err := jsonedit.Read(path)
	var file *jsonedit.Document
	var after []byte
	if err == nil {
		file, err = jsonedit.Parse(before)
	}
	if err == nil {
		after, err = c.edit(file, filepath.Dir(string(trust.GetFile())))
	}
	if err == nil {
		err = jsonedit.Write(path, after)
	}
	if err != nil {
		return problem.New("cannot change %s: %w", termsafe.Name(path), err).Hint("edit that file yourself")
	}
	named, err = r.secretsNamed(name)
	if err == nil && c.holdsFor(named) {
		return r.summary(c.done+", as "+termsafe.Name(path)+" says", render.Object{"changed": true})
	}
	err = cmp.Or(err, problem.New("that has no effect on %s, so nothing was changed", termsafe.Line(name)).Hint("%s", c.otherwise))
	if before == nil {
		return errors.Join(err, os.Remove(path))
	}
	return errors.Join(err, jsonedit.Write(path, before))
}

func (c secretChange) holdsFor(named []*parcaiv1.Secret) bool {
	return !slices.ContainsFunc(named, func(secret *parcaiv1.Secret) bool { return !c.holds(secret) })
}

// secretsNamed fails if there are none.
func (r remote) secretsNamed(name string) ([]*parcaiv1.Secret, error) {
	found, err := r.secrets()
	if err != nil {
		return nil, err
	}
	named := slices.DeleteFunc(found.GetSecrets(), func(secret *parcaiv1.Secret) bool {
		return secret.GetName() != name && !strings.HasSuffix(secret.GetName(), "."+name) && !strings.HasSuffix(secret.GetName(), ":"+name)
	})
	if len(named) == 0 {
		return nil, problem.New("no secret here is named %s", termsafe.Line(name)).Hint("`parcaictl secrets` lists the names; a variable must be set in this shell")
	}
	return named, nil
}
