package rules

import (
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

const (
	publishes = "publishes a package to its registry"
	withdraws = "withdraws a package from its registry"
)

var (
	npm = tool{values: "C F prefix dir cwd filter workspace registry tag access otp", actions: []action{
		{path: "publish", does: publishes},
		{path: "npm publish", does: publishes},
		{path: "workspace * publish", does: publishes},
		{path: "unpublish|deprecate", does: withdraws},
		{path: "dist-tag|owner add|rm|remove", does: "changes a package in its registry"},
	}}
	publisher = tool{values: "C r u p t directory project repository username password token pat", actions: []action{
		{path: "publish|upload", does: publishes},
		{path: "unpublish", does: withdraws},
	}}
	// releaser is a program that publishes unless it is told not to.
	releaser = tool{idle: "V v preview no-publish no-push release-version changelog", actions: []action{
		{path: "print-version|changelog|generate-config"},
		{does: "publishes a release"},
	}}
	cargo = tool{values: "p C Z package token registry manifest-path", idle: "n", actions: []action{
		{path: "publish", does: publishes},
		{path: "+* publish", does: publishes},
		{path: "release", needs: "x execute", does: publishes},
		{path: "yank", unless: "undo", does: withdraws},
		{path: "sqlx database drop|reset", does: resets},
	}}
	gem = tool{oneDash: true, actions: []action{{path: "push", does: publishes}, {path: "yank|delete", does: withdraws}}}
	pod = tool{actions: []action{{path: "trunk|repo push", does: publishes}, {path: "trunk delete", does: withdraws}}}
	pub = tool{idle: "n", actions: []action{{path: "pub publish", does: publishes}}}

	dotnet = tool{values: "k s api-key source", actions: []action{
		{path: "nuget push", does: publishes},
		{path: "nuget delete", does: withdraws},
		{path: "ef database drop", does: resets},
		{path: "ef database update 0", does: resets},
	}}
	maven = tool{values: "f s P D pl rf file settings projects", oneDash: true, tasks: true, actions: []action{
		{path: "deploy|deploy:*|*:deploy|release:perform|jib:build", does: publishes},
		{path: "flyway:clean|liquibase:dropAll", does: resets},
	}}
	gradle = tool{values: "x p P D exclude-task project-dir task tests", idle: "m", tasks: true, actions: []action{
		{path: "publish|*:publish|publishPlugins|publishToSonatype|*ToMavenCentral|*Repository|uploadArchives|jib", does: publishes},
		{path: "flywayClean|*:flywayClean", does: resets},
	}}
	vcs        = tool{values: "R m repository message", actions: []action{{path: "push", does: "pushes commits"}, {path: "git push", does: "pushes commits"}}}
	subversion = tool{values: "m F message file", actions: []action{
		{path: "commit|ci|import", does: "commits to a hosted repository"},
		{path: "delete|del|remove|rm", needs: "m F message file", does: "deletes from a hosted repository"},
	}}
	forge = tool{values: "R repo t n b title notes body", general: true, actions: []action{
		{path: "release create|upload", does: "publishes a release"},
		{path: "release delete|delete-asset", does: "deletes from a release"},
		{path: "repo delete", does: "deletes a hosted repository"},
		{path: "repo archive|rename|transfer", does: "archives or moves a hosted repository"},
		{path: "repo edit", needs: "visibility", does: "changes who can see a hosted repository"},
		{path: "repo sync", needs: "force", does: "replaces a branch of a hosted repository"},
		{path: "repo create", needs: "push", does: "pushes to a new hosted repository"},
		{path: "pr|mr merge", needs: "d delete-branch remove-source-branch", unless: "disable-auto", does: "merges a pull request and deletes its branch"},
		{path: "pr|mr merge", unless: "disable-auto", does: "merges a pull request"},
		{path: "pr|mr close", needs: "d delete-branch", does: "closes a pull request and deletes its branch"},
		{path: "search|browse|copilot"},
	}}
)

func gh(call script.Call) []script.Effect {
	args := syntax{values: "X H f F q method header field raw-field jq input hostname"}.read(call.Argv[1:])
	if rest, ok := args.command("api"); ok {
		r := request{method: args.text("X method"), headers: args.values("H header"), body: bodyOf(call, args.values("f F field raw-field"), args.values("input"))}
		if does := r.removal(join(rest, " ").Text); does != "" && !args.idle() {
			return remote(naming(does+" the server's API", subjects(args, rest)))
		}
		return nil
	}
	return forge.effects(call)
}

func goreleaser(call script.Call) []script.Effect {
	args := syntax{values: "f p config skip parallelism timeout release-notes"}.read(call.Argv[1:])
	skips := strings.Contains(join(args.values("skip"), ",").Text, "publish")
	if args.idle() || skips || args.has("h v snapshot skip-publish") || !oneOf(args.operand(0), "|release|publish") {
		return nil
	}
	return remote("publishes a release")
}
