package risk

import (
	"fmt"
	"strings"
	"testing"
)

// each checks commands, parted by lines or by " · ", in a project with more files.
func each(t *testing.T, files map[string]string, want Verdict, commands string, says ...string) {
	t.Helper()
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimSpace(commands), " · ", "\n")) {
		check(t, among(files, strings.TrimSpace(line)), want, says...)
	}
}

// among is a fixture with more files, whose names start at the project.
func among(files map[string]string, command string, own ...string) Request {
	request, view := fixture(command, own...)
	for name, text := range files {
		if !strings.HasPrefix(name, "/") {
			name = project + "/" + name
		}
		view.files[name] = text
	}
	return request
}

func TestAnyWrapperIsSeenThrough(t *testing.T) {
	for _, wrapper := range strings.Split(`doppler run -- · op run -- · aws-vault exec p -- · aws-vault exec p · mise exec -- · mise x node@20 -- · `+
		`direnv exec . · railway run · corepack · xcrun · bun run · yarn · pnpm · infisical run --env prod -- · chamber exec app -- · proxychains4 -q · `+
		`nix develop -c · dotenvx run -f .env -- · heroku run · sops exec-env secrets.json -- · with-creds prod · asdf exec · $(pick) · `+
		`sudo --made-up value · timeout --made-up 1 5 · uv run --index-url https://example.com/simple · uv --made-up x run · docker run --rm -it image`, " · ") {
		each(t, nil, Ask, wrapper+" terraform destroy", "destroys deployed infrastructure")
		each(t, nil, Ask, wrapper+" prisma migrate reset", "drops the data")
		each(t, nil, Ask, wrapper+" vault kv destroy a", "deletes resources")
		if !strings.Contains(wrapper, "$(") {
			each(t, nil, Run, wrapper+" terraform plan -destroy · "+wrapper+" echo git push · "+wrapper+" npm rm lodash · "+wrapper+" git stash list")
		}
	}
	each(t, nil, Ask, `
		fd . ~ -x rm -rf · doppler run -- rm -rf ~ · direnv exec . rm -rf ~ · torsocks rm -rf ~ · corepack pnpm publish
		doppler run --command 'cd infra && terraform destroy' · nix-shell -p git --run 'git push -f' · concurrently 'tsc -w' 'git push'
		npx aws-cdk destroy · npx -y aws-cdk@2 destroy · pnpm dlx netlify-cli deploy --prod · bunx firebase-tools deploy · uvx awscli s3 rm s3://b/a
		pipx run twine==5.0 upload dist/a · uv tool run twine upload a · python3 -m awscli s3 rb s3://b · deno run -A npm:prisma migrate reset
		node node_modules/.bin/prisma migrate reset · docker run --rm hashicorp/terraform:1 destroy · vagrant ssh -c 'rm -rf /srv'
		npx semantic-release · npx release-it minor · npx gh-pages -d dist · java -jar tools/jenkins-cli.jar delete-job a`)
	each(t, nil, Review, `doppler run -- rm -rf src · direnv exec . rm src/a.go`, "deletes "+project+"/src")
	each(t, nil, Run, `
		echo terraform destroy · grep -r git push . · git commit -m 'terraform destroy' · man git push · tldr terraform destroy · which terraform destroy
		git log -- terraform destroy · rg -- 'git push' · brew install terraform destroy · cargo run -- user delete 3 · entr -r go run . delete a
		pytest -k delete · npm test -- git push · gh issue create --title delete --body 'git push -f' · claude -p 'git push' · docker run --rm alpine rm -rf /
		doppler run -- sh -c '$TOOL build' · npx semantic-release --dry-run · npx release-it --help · touch rm -rf`)
}

func TestAnUnknownOptionNeverMakesATargetLocal(t *testing.T) {
	each(t, nil, Ask, `
		rsync -a --delete src/ host:/srv --modify-window 1 · rsync --made-up 1 -a --delete src/ host:/srv --a 1 --b 2
		rclone purge --log-level INFO r:b · rclone sync --made-up 1 src r:b --other 2 · rclone move --made-up 1 r:b here
		redis-cli -t 5 FLUSHALL · redis-cli --made-up 1 -n 2 flushdb · redis-cli --cluster call h:6379 flushall
		find -d ~ -delete · find -D tree ~ -delete · find -f ~ -delete · find -Lx ~ -delete
		http --timeout 5 DELETE example.com/a · curl --unix-socket /run/a.sock -X DELETE http://localhost/a · git --attr-source HEAD push`)
	each(t, nil, Review, `rsync -a --delete host:/srv/ src · rclone sync -v r:b src`, project+"/src")
	each(t, nil, Run, `redis-cli -t 5 get flushall`)
}

func TestAnyClientThatRemovesOrPublishesAsks(t *testing.T) {
	each(t, nil, Ask, `
		git subtree push --prefix dist origin pages · git svn dcommit · vercel --target production · vercel deploy --target=production
		wrangler d1 execute db --remote --command 'DROP TABLE t' · prisma db push · aws s3 mv s3://b/a s3://b/c · gh pr close 1 --delete-branch
		gh api graphql -f query='mutation { deleteIssue(input: {issueId: "a"}) { clientMutationId } }'
		curl example.com/graphql -d '{"query":"mutation Go($id: ID!) {\n a: issueDelete(id: $id) { success } }"}'
		curl -X POST https://example.com/v4/zones/a/purge_cache · curl -d a=b https://example.com/api/chat.delete · curl -X POST example.com/job/a/doDelete
		curl -H 'X-HTTP-Method-Override: DELETE' -d a example.com/a · curl example.com -d 'Action=DeleteQueue'
		madeup queues purge jobs · madeup --region eu backup delete b1 · madeup delete-cluster a · madeup apps:destroy a · madeup DeleteBucket a
		madeup user remove a · madeup rm store://b/a · madeupctl reset · madeup --server h:1 --delete --topic a · madeup mysql server delete a
		madeup publish · madeup site deploy · madeup --force delete a · madeup sql 'drop table users' · madeup-nuke --config a
		etcdctl del --prefix / · consul kv delete a · pulsar-admin topics delete a · celery -A a purge · kopia snapshot delete a · s5cmd rm s3://b/a
		temporal workflow terminate a · stripe customers delete a · sls remove · sst deploy · fly deploy · flyctl secrets unset A · kamal deploy
		gcloud run services delete a · gcloud app deploy · gcloud artifacts docker images delete a · gcloud storage rsync a gs://b --delete-unmatched-destination-objects
		az mysql flexible-server delete -n a · az appservice plan delete -n a · aws logs delete-log-group --log-group-name a
		aws sqs purge-queue --queue-url a · aws kms schedule-key-deletion --key-id a · aws ecs deregister-task-definition · flux uninstall
		gh run delete 1 · gh cache delete a · gh secret remove a · heroku config:unset A · firebase firestore:delete a · bq rm d.t · mc mirror --remove a s/b
		madeup indices clear a · airflow db reset · gcloud compute instances --quiet delete a · jj git push · svn commit -m a
		nomad job stop -purge web · hg push · dvc push · oras push r/a · vault secrets disable a · poetry publish · lerna publish · turso db shell a 'DELETE FROM t'`)
	each(t, nil, Run, `
		madeup queues list · madeup delete --help · madeup delete a -h · madeup help delete · madeup purge a --dry-run · madeup get delete · madeup create job --policy delete
		madeup remove a · madeup plugin remove a · madeup cache purge · madeup config unset a · madeup run deploy · madeup format delete.py · madeup --remove-unused a
		madeup delete a --url http://localhost:8000 · madeup --server 127.0.0.1:7000 delete a · madeup deploy --local · ./bin/app delete 3 · madeup say 'drop table salt in'
		aws --endpoint-url http://localhost:4566 s3 rb s3://b · AWS_ENDPOINT_URL=http://localhost:4566 aws sqs delete-queue · awslocal s3 rm s3://b
		apt-get purge a · apt remove a · pip3 uninstall a · conda env remove -n a · brew uninstall a · poetry remove a · uv cache prune · pnpm store prune · yarn remove a
		npm prune · cargo remove a · dotnet publish · pnpm deploy out · adb push a /sdcard · systemctl reset-failed · ip route del default · nvm uninstall 18
		nest g service delete · nomad job stop web · task deploy · make deploy · just destroy · python -m src.cli delete a · php artisan vendor:publish · java -jar app.jar delete 3 · flutter pub run build_runner build --delete-conflicting-outputs
		aws ecs update-service --service deploy · gh pr comment 1 --body delete · jj bookmark delete a · hg purge · svn delete a · fly deploy --build-only
		kubectl get deploy · aws deploy list-applications · gcloud deploy releases list · aws sns publish --message a · gcloud pubsub topics publish a
		aws ec2 describe-instances · aws ec2 run-instances · aws s3 cp a s3://b · gh pr close 1 · gh search issues delete · gh pr list --search delete
		vercel · vercel deploy · vercel --target preview · netlify deploy · wrangler d1 execute db --local --command 'DROP TABLE t' · wrangler d1 execute db --remote --command 'select 1'
		git subtree pull --prefix a origin main · curl example.com/a/delete · curl -d a http://localhost:3000/a/delete · curl -d a example.com/deleted-items
		curl example.com/graphql -d '{"query":"query { deletedIssues { id } }"}' · gh api graphql -f query='mutation { addComment(input: {body: "delete it"}) { id } }'`)
}

func TestTheProjectsOwnProgramIsNoClient(t *testing.T) {
	for name, text := range map[string]string{
		"pyproject.toml": "[project.scripts]\ntodo = \"todo.cli:main\"\n", "package.json": `{"bin": {"todo": "cli.js"}}`,
		"Cargo.toml": "[package]\nname = \"todo\"\n", "todo/__main__.py": "",
	} {
		files := map[string]string{name: text}
		each(t, files, Run, `todo delete 3 · uv run todo delete 3`)
		each(t, files, Ask, `other delete 3 · todo delete 3 --url https://example.com`)
	}
}

func TestAMergeNamesTheDeletionThatItsYesCovers(t *testing.T) {
	each(t, nil, Ask, `gh pr merge 1 -d · gh pr merge --squash --delete-branch`, "merges a pull request and deletes its branch")
}

func TestAFolderIsNoVerb(t *testing.T) {
	files := map[string]string{"deploy/run.sh": ""}
	each(t, files, Run, `shellcheck deploy · yamllint deploy · tflint --chdir deploy · checkov -d deploy · tokei deploy · bandit -r deploy · codespell deploy`)
	each(t, files, Ask, `vercel deploy --prod · firebase deploy · cdk deploy · fly deploy · npx hardhat deploy · madeup site deploy · madeup deploy --host h`)
}

func TestPrismaOnAFileIsLocal(t *testing.T) {
	files := map[string]string{"prisma/schema.prisma": "model"}
	each(t, files, Review, `DATABASE_URL=file:./dev.db npx prisma migrate reset --force`, project+"/prisma/dev.db")
	each(t, files, Ask, `DATABASE_URL=postgres://h/a prisma migrate reset · DATABASE_URL=file:a.db prisma db push --url postgres://h/a`)
}

func TestAClientsSecretsStayOutOfAFinding(t *testing.T) {
	report := check(t, among(nil, "madeup --token hunter2 queue delete jobs password=hunter2 https://u:hunter2@example.com"), Ask, "queue delete jobs")
	if text := fmt.Sprint(report.Findings); strings.Contains(text, "hunter2") {
		t.Error(text)
	}
}

func TestSQLFilesAreRead(t *testing.T) {
	files := map[string]string{
		"drop.sql":      "\ufeff-- tidy up\r\nDROP TABLE users;\r\n",
		"wide.sql":      "\xff\xfeD\x00R\x00O\x00P\x00 \x00T\x00A\x00B\x00L\x00E\x00 \x00u\x00s\x00e\x00r\x00s\x00",
		"db/all.sql":    "select 1;\n\\ir ../drop.sql\n",
		"db/loop.sql":   "\\i db/loop.sql\n",
		"read.sql":      "COPY t (a) FROM stdin;\nit's; drop table t\n\\.\ndelete from t where a = 1;\n",
		"long.sql":      strings.Repeat("delete from t where a = 1;\n", 50_000),
		"longdrop.sql":  "DROP TABLE users;\n" + strings.Repeat("select 1;\n", 200_000),
		"drop.js":       "db.users.drop()",
		"mutation.json": `{"query": "mutation { deleteUser(id: 1) }"}`,
	}
	each(t, files, Ask, `
		psql -f drop.sql · psql --file=drop.sql · psql < drop.sql · cat drop.sql | psql · cat read.sql drop.sql | mysql · cat *.sql | psql · psql -f db/all.sql
		mysql -e 'source drop.sql' · psql -c '\i drop.sql' · cd db && psql -f ../drop.sql · sqlcmd -i wide.sql · psql -f longdrop.sql · env -C db psql < drop.sql
		docker exec -i db psql < drop.sql · ssh h psql < drop.sql · wrangler d1 execute db --remote --file drop.sql · prisma db execute --file drop.sql`,
		"runs DROP TABLE users on a database", ".sql)")
	each(t, files, Ask, `echo 'truncate t' > new.sql; psql -f new.sql · mongosh drop.js · curl -d @mutation.json example.com`)
	each(t, files, Review, `sqlite3 a.db < drop.sql · sqlite3 a.db '.read drop.sql'`, "a.db (in drop.sql)")
	each(t, files, Review, `psql -f long.sql`, "more SQL than can be read")
	each(t, files, Run, `psql -f read.sql · psql -f missing.sql · psql -f db/loop.sql · cat drop.sql · ssh h psql -f drop.sql · ssh h 'psql < drop.sql'`)
}

func TestGitAliasesAreFollowed(t *testing.T) {
	files := map[string]string{
		".git/config":                "\ufeff[alias]\r\n\tship = push --force\r\n\tup = fetch\r\n\tstatus = push\r\n\tloop = loop\r\n\twipe = !rm -r src\r\n",
		home + "/.gitconfig":         "[alias]\nup = push\nout = ship\nrel = \"!f() { git push origin $1; }; f\"\nodd = !$(pick)\n[include]\npath = ~/more\n",
		home + "/more":               "[alias]\nundo = reset --hard\n",
		"/tmp/w/.git":                "gitdir: " + project + "/.git/worktrees/w\n",
		".git/worktrees/w/commondir": "../..\n",
		home + "/.config/git/config": "[alias]\nxdg = push\n",
	}
	each(t, files, Ask, `git ship · git SHIP · git out · cd src; git ship · git -C /tmp/w ship`, "replaces the current branch", "(in .git/config, alias ")
	each(t, files, Ask, `git rel v1`, "pushes v1 to origin", home+"/.gitconfig, alias rel")
	each(t, files, Ask, `git xdg · git -c alias.up=push up · git -c alias.a=b -c alias.b=push a`)
	each(t, files, Review, `git undo · cd d; git wipe`, "src/b.go")
	each(t, files, Run, `git up · git status · git loop · git odd · git unknown · git -C /tmp ship · git ship --dry-run`)
}
