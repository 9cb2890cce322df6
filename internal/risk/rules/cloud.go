package rules

import (
	"slices"

	"github.com/parcai/parcai/internal/risk/script"
)

const (
	destroys       = "destroys deployed infrastructure"
	applies        = "changes deployed infrastructure, which may destroy some"
	deletesHosted  = "deletes hosted resources"
	deletesObjects = "deletes from remote storage"
	deploys        = "deploys to production"

	dockerValues names = "H c l f p host context config log-level file project-name project-directory profile env-file"
)

var (
	terraform = tool{values: "var var-file target state chdir working-dir terragrunt-working-dir", oneDash: true, actions: []action{
		{path: "destroy|destroy-all", does: destroys},
		{path: "apply", needs: "destroy", does: destroys},
		{path: "apply|apply-all", does: applies},
		{path: "run-all|run destroy", does: destroys},
		{path: "run-all|run apply", does: applies},
		{path: "state rm|push", does: "changes the record of deployed infrastructure"},
		{path: "workspace delete", does: "deletes the record of deployed infrastructure"},
	}}
	pulumi = tool{values: "s C stack cwd", idle: "preview-only", actions: []action{
		{path: "destroy|down|dn", does: destroys},
		{path: "up|update", does: applies},
		{path: "stack|state rm|delete", does: "deletes the record of deployed infrastructure"},
	}}
	stack = tool{values: "a c s app context profile stage region", actions: []action{
		{path: "destroy|remove|delete", does: destroys},
		{path: "deploy", does: applies},
	}}
	vagrant = tool{actions: []action{{path: "destroy", does: "destroys virtual machines"}}}

	docker = tool{values: "H c host context config log-level project-name project-directory profile env-file filter", actions: []action{
		{path: "system prune", needs: "volumes", does: "deletes all unused containers, images and volumes"},
		{path: "system prune", does: "deletes all unused containers and images"},
		{path: "system reset", does: "deletes all containers, images and volumes"},
		{path: "volume prune", does: "deletes all unused volumes"},
		{path: "container|image|network|builder|buildx prune", does: "prunes the container engine's unused data"},
		{path: "volume rm|remove", does: "deletes volumes"},
		{path: "compose down|rm", needs: "v volumes", does: "deletes the services' volumes"},
		{path: "stack|service rm|remove|down", does: "removes deployed services"},
		{path: "push", does: "publishes an image"},
		{path: "image|manifest|compose push", does: "publishes an image"},
		{path: "build|buildx", needs: "push", does: "publishes an image"},
	}}
	compose = tool{values: "p file project-name project-directory profile env-file", actions: []action{
		{path: "down|rm", needs: "v volumes", does: "deletes the services' volumes"},
		{path: "push", does: "publishes an image"},
	}}
	kubectl = tool{values: "n s f l c o k namespace context cluster kubeconfig server user token filename selector container output", actions: []action{
		{path: "delete", does: "deletes from the Kubernetes cluster"},
		{path: "drain", does: "evicts every pod from a node"},
		{path: "apply", needs: "prune", does: "deletes what the manifests lack from the Kubernetes cluster"},
		{path: "replace", needs: "force", does: "deletes and recreates resources in the Kubernetes cluster"},
	}}
	helm = tool{values: "n f e namespace kube-context kubeconfig", actions: []action{
		{path: "uninstall|un|delete|del|destroy", does: "removes a release from the Kubernetes cluster"},
		{path: "push", does: "publishes a chart"},
	}}

	aws = tool{values: "profile region endpoint-url output query", idle: "generate-cli-skeleton", actions: []action{
		{path: "* * help"},
		{path: "s3 rm|rb", does: deletesObjects},
		{path: "s3 sync", needs: "delete", does: "deletes what the source lacks from the destination"},
		{path: "* delete-*|terminate-*|purge-*|deregister-*|batch-delete-*|admin-delete-*|schedule-key-deletion", does: "deletes AWS resources"},
	}}
	bucket = tool{values: "o h u i", idle: "n", actions: []action{
		{path: "rm|rb|remove", does: deletesObjects},
		{path: "rsync|sync", needs: "d delete-destination", does: deletesObjects},
	}}
	s3cmd = tool{values: "c config", idle: "n", actions: []action{
		{path: "rm|rb|del", does: deletesObjects},
		{path: "sync", needs: "delete-removed", does: deletesObjects},
	}}

	heroku = tool{values: "a r c app remote confirm", actions: []action{
		{path: "destroy|*:destroy|addons:remove", does: deletesHosted},
		{path: "pg:reset|pg:backups:restore|pg:copy", does: resets},
	}}
	fly = tool{values: "a c app config", idle: "build-only", actions: []action{
		{path: "destroy", does: deletesHosted},
		{path: "* destroy|delete|remove|rm", does: deletesHosted},
		{path: "deploy", does: deploys},
	}}
	vercel = tool{values: "t S token scope cwd", actions: []action{
		{path: "remove|rm", does: deletesHosted},
		{path: "* remove|rm", does: deletesHosted},
		{path: "build|pull|dev|list|ls|env"},
		{path: "promote|rollback", does: deploys},
		{needs: "prod production", does: deploys},
	}}
	netlify = tool{actions: []action{
		{path: "*:delete", does: deletesHosted},
		{path: "deploy", needs: "p prod prod-if-unlocked", does: deploys},
	}}
	wrangler = tool{values: "c e config env", idle: "local", actions: []action{
		{path: "delete", does: deletesHosted},
		{path: "* delete", does: deletesHosted},
		{path: "* * delete", does: deletesHosted},
		{path: "deploy|publish", does: deploys},
		{path: "pages|versions deploy|publish", does: deploys},
	}}
	firebase = tool{values: "P project token only", actions: []action{
		{path: "*:delete|*:destroy|database:remove|hosting:disable", does: deletesHosted},
		{path: "deploy", does: deploys},
	}}
	supabase = tool{actions: []action{
		{path: "db reset", does: resets},
		{path: "db push", does: "migrates the hosted database"},
		{path: "* delete|rm", does: deletesHosted},
		{path: "functions deploy", does: deploys},
	}}
	railway = tool{actions: []action{
		{path: "delete|down", does: deletesHosted},
		{path: "* delete", does: deletesHosted},
		{path: "up", does: deploys},
	}}
)

// cloud is for the many programs whose verb follows any number of nouns.
func cloud(call script.Call) []script.Effect {
	args := syntax{values: "n g name project query filter format"}.read(call.Argv[1:])
	if args.idle() || args.has("h") {
		return nil
	}
	verb := slices.IndexFunc(args.operands, func(word script.Word) bool {
		return oneOf(word.Text, "delete|delete-*|*-delete|destroy|purge|terminate|uninstall|rm")
	})
	switch {
	case verb >= 0 && !mentions(args.operands[:verb], "help|config|list|describe|show|create|ssh|extension|components"):
		return remote(naming("deletes resources through "+call.Program(), subjects(args, args.operands)))
	case args.has("delete-unmatched-destination-objects"):
		return remote(deletesObjects)
	case call.Program() == "gcloud" && mentions(args.operands[:min(3, len(args.operands))], "deploy") && args.operand(0) != "deploy":
		return remote(deploys)
	}
	return nil
}

func bq(call script.Call) []script.Effect {
	args := syntax{}.read(call.Argv[1:])
	if rest, ok := args.command("query"); ok && !args.idle() && !args.has("dry_run") {
		return onDatabase(destructiveSQL(join(rest, " ").Text, true))
	}
	return cloud(call)
}

func rclone(call script.Call) []script.Effect {
	args := syntax{values: "config include exclude filter min-age max-age transfers checkers log-file bwlimit"}.read(call.Argv[1:])
	if args.idle() || args.has("n h") {
		return nil
	}
	filtered := args.has("include exclude filter min-age max-age")
	if rest, ok := args.command("delete|deletefile|purge|cleanup"); ok {
		return deleteAnywhere(rest[:min(1, len(rest))], "deletes", filtered)
	}
	if rest, ok := args.command("sync"); ok && len(rest) > 1 {
		return deleteAnywhere(rest[1:2], "deletes what the source lacks from", true)
	}
	if rest, ok := args.command("move|moveto"); ok && len(rest) > 1 {
		return deleteAnywhere(rest[:1], "moves away", filtered)
	}
	return nil
}
