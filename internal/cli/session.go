package cli

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/parcai/parcai/internal/cli/render"
	"github.com/parcai/parcai/internal/text/termsafe"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (a *app) sessionCommand() *cobra.Command {
	list := a.command("list [flags]", "List the sessions of every project", 0, a.listSessions)
	list.Aliases = []string{"ls"}
	stop := a.commandOnSession("stop", "End a session's processes and keep its files", "stopped",
		func(r remote, name string) (*parcaiv1.Session, error) {
			response, err := r.api.StopSession(a.ctx, &parcaiv1.StopSessionRequest{Target: r.target, Session: name})
			return response.GetSession(), err
		})
	var force bool
	remove := a.commandOnSession("rm", "Delete a session: its clone, private home and timeline", "removed",
		func(r remote, name string) (*parcaiv1.Session, error) {
			response, err := r.api.RemoveSession(a.ctx, &parcaiv1.RemoveSessionRequest{Target: r.target, Session: name, Force: force})
			return response.GetSession(), err
		})
	remove.Flags().BoolVar(&force, "force", false, "go ahead although changes are staged or commands run")
	return a.group("session", "List, stop or delete sessions", list, stop, remove, a.pruneCommand())
}

func (a *app) pruneCommand() *cobra.Command {
	var request parcaiv1.PruneSessionsRequest
	command := a.command("prune [flags]", "Delete the sessions of every project that hold no work", 0, func(command *cobra.Command, _ []string) error {
		if a.project != "" || a.session != "" {
			return misuse(command, "this covers every project, so it takes neither --project nor --session")
		}
		api, err := a.connect()
		if err != nil {
			return err
		}
		response, err := api.PruneSessions(a.ctx, &request)
		if err != nil {
			return err
		}
		return a.result(render.Pruned(response.GetSessions(), request.DryRun), render.PrunedJSON(response.GetSessions(), request.DryRun))
	})
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would go; delete nothing")
	command.Flags().BoolVar(&request.History, "history", false, "also those with steps of the last 14 days, which can then not be undone")
	command.Flags().BoolVar(&request.Conversations, "conversations", false, "also those with an agent's conversations")
	return command
}

func (a *app) listSessions(*cobra.Command, []string) error {
	api, err := a.connect()
	if err != nil {
		return err
	}
	response, err := api.ListSessions(a.ctx, &parcaiv1.ListSessionsRequest{Usage: true})
	if err != nil {
		return err
	}
	sessions := response.GetSessions()
	if len(sessions) == 0 {
		return a.summary("no sessions", render.SessionsJSON(sessions))
	}
	err = a.result(render.Sessions(sessions), render.SessionsJSON(sessions))
	if !a.json && slices.ContainsFunc(sessions, (*parcaiv1.Session).GetProjectGone) {
		a.say("a session whose project was moved or deleted keeps its staged changes",
			"move the project back, or make an empty folder there, to reach them; `parcaictl session rm --force ID` deletes them")
	}
	return err
}

func (a *app) commandOnSession(verb, short, done string, call func(r remote, name string) (*parcaiv1.Session, error)) *cobra.Command {
	command := a.command(verb+" [flags] [ID|NAME]", short, 1, func(command *cobra.Command, args []string) error {
		name := strings.Join(args, "")
		if !utf8.ValidString(name) {
			return misuse(command, "the session's name %q is not UTF-8", name)
		}
		if name != "" && a.session != "" && name != a.session {
			return misuse(command, "%q and --session %q name two sessions", name, a.session)
		}
		r, err := a.remote()
		if err != nil {
			return err
		}
		session, err := call(r, name)
		if err != nil {
			return err
		}
		return a.summary(done+" session "+termsafe.Name(session.GetName())+" of "+render.Name(session.GetProject()), render.SessionJSON(session))
	})
	command.ValidArgsFunction = cobra.NoFileCompletions
	return command
}
