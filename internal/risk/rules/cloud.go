package rules

import (
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/internal/risk/script"
)

const (
	destroys       = "destroys deployed infrastructure"
	applies        = "changes deployed infrastructure, which may destroy some"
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

	// The rest have rows only for what the general rule would miss or get wrong.
	amazon = tool{values: "profile region endpoint-url output query", idle: "generate-cli-skeleton", general: true, actions: []action{
		{path: "s3 rm|rb|mv", does: deletesObjects},
		{path: "s3 sync", needs: "delete", does: "deletes what the source lacks from the destination"},
		{path: "* schedule-key-deletion|release-address|close-account", does: removes + " through aws"},
	}}
	gsutil = tool{values: "o h u i", idle: "n", general: true, actions: []action{{path: "rsync", needs: "d", does: deletesObjects}}}
	vault  = tool{oneDash: true, idle: "output-curl-string", general: true, actions: []action{
		{path: "auth|secrets|audit disable", does: "deletes a backend of the secret store, with all that it holds"},
	}}
	heroku = tool{values: "a r c app remote confirm", general: true, actions: []action{{path: "pg:reset|pg:backups:restore|pg:copy", does: resets}}}
	vercel = tool{values: "t S token scope cwd target", general: true, actions: []action{
		{path: "build|pull|dev|list|ls"},
		{path: "promote|rollback", does: deploys},
		{path: "env add|ls|pull"},
		{needs: "prod production", does: deploys},
		{needs: "target", value: "production", does: deploys},
		{path: "deploy"}, // A preview replaces nothing.
	}}
	netlify = tool{general: true, actions: []action{
		{path: "deploy", needs: "p prod prod-if-unlocked", does: deploys},
		{path: "deploy"},
	}}
	firebase = tool{values: "P project token only", general: true, actions: []action{
		{path: "hosting:disable", does: "takes a site offline"},
		{path: "hosting:channel:deploy"},
	}}
	supabase = tool{general: true, actions: []action{{path: "db reset", does: resets}, {path: "db push", does: "migrates the hosted database"}}}
	railway  = tool{general: true, actions: []action{{path: "down", does: "removes the latest deployment"}, {path: "up", does: deploys}}}
)

// deletingChange is an entry of a batch, such as Route 53's, that deletes.
var deletingChange = lazy.Regexp(`"Action"\s*:\s*"DELETE"|\bAction=DELETE\b|"DeleteRequest"`)

func aws(call script.Call) []script.Effect {
	if call.Argv[len(call.Argv)-1].Text == "help" {
		return nil
	}
	args := syntax{values: "change-batch request-items"}.read(call.Argv[1:])
	batch := args.text("change-batch request-items")
	if name, inFile := strings.CutPrefix(batch, "file://"); inFile {
		content, _ := call.Read(script.Literal(name))
		batch = content.Text
	}
	if batch != "" && deletingChange().MatchString(batch) && !aimsAtOwnServer(call) {
		return remote("deletes records through aws")
	}
	return amazon.effects(call)
}

func bq(call script.Call) []script.Effect {
	args := syntax{}.read(call.Argv[1:])
	if rest, ok := args.command("query"); ok && !args.idle() && !args.has("dry_run") {
		return scanSQL(call, []script.Word{join(rest, " ")}, nil, true).effects(onDatabase)
	}
	return service(call)
}

func wrangler(call script.Call) []script.Effect {
	args := syntax{values: "c e config env command file"}.read(call.Argv[1:])
	if _, ok := args.command("d1 execute"); !ok {
		return service(call)
	}
	if !args.has("remote") || args.idle() {
		return nil
	}
	return scanSQL(call, args.values("command"), args.values("file"), false).effects(onDatabase)
}

var deletingUpdate = lazy.Regexp(`(?m)^\s*(update\s+)?del(ete)?\s`)

func nsupdate(call script.Call) []script.Effect {
	var orders string
	if text, _ := input(call); text != nil {
		orders = text.Text
	}
	for _, name := range append(inputFiles(call), join(syntax{values: "k y p t u r"}.read(call.Argv[1:]).operands, " ").Text) {
		content, _ := call.Read(script.Literal(name))
		orders += "\n" + content.Text
	}
	if !deletingUpdate().MatchString(orders) {
		return nil
	}
	return remote("deletes DNS records")
}

func rclone(call script.Call) []script.Effect {
	args := syntax{values: "config include exclude filter min-age max-age transfers checkers log-file bwlimit"}.read(call.Argv[1:])
	if args.idle() || args.has("n h") {
		return nil
	}
	filtered := args.has("include exclude filter min-age max-age")
	if rest, ok := args.command("delete|deletefile|purge|cleanup|rmdir|rmdirs"); ok {
		return deleteAnywhere(farthest(rest), "deletes", filtered)
	}
	if rest, ok := args.command("sync"); ok && len(rest) > 1 {
		return deleteAnywhere(farthest(args.lastOperands(len(args.operands)-len(rest)+1)), "deletes what the source lacks from", true)
	}
	if rest, ok := args.command("move|moveto"); ok && len(rest) > 1 {
		return deleteAnywhere(farthest(rest[:len(rest)-1]), "moves away", filtered)
	}
	return nil
}
