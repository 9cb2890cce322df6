package rules

import (
	"strings"
	"testing"
)

func TestFilesAndDisks(t *testing.T) {
	expect(t, `
		rm a b => delete a b
		rm a --rec -f => delete a -r
		rm -f -- -r --help => delete -r --help
		/bin/rm -fR a => delete a -r; file /bin/rm
		npx rimraf@5 dist => delete dist -r
		find a b -mindepth 1 -delete => delete a b -r
		find -name '*.o' -delete => delete . -r some
		find . -delete -name x => delete . -r
		find . -maxdepth 1 -delete => delete . -r some
		dd if=a of=/dev/sda => overwrite /dev/sda
		shred -n 3 -u a => overwrite a
		truncate -s 0 a => overwrite a
		chmod -R 777 a => reassign a -r
		chmod -R -w a => reassign a -r
		chown --recursive --reference=r a => reassign a -r
		rsync -a --delete a/ b => delete b -r some
		rsync -a --delete-after x/a b => delete b/a -r some
		rsync -e ssh --remove-source-files a h:b => delete a -r
		tar czf t.tgz a --remove-files => delete a -r
		cp /dev/null a => overwrite a
		cp a.iso /dev/sdb => overwrite /dev/sdb
		echo | tee a /dev/sdb /dev/stderr => overwrite /dev/sdb
		mv "$A"/etc b => delete /etc -r
		mv /* b => delete /* -r
		mkfs.ext4 -m 1 -F disk.img => format disk.img
		mkfs.vfat -n NAME /dev/sdb1 => format /dev/sdb1
		wipefs -a /dev/sdb => format /dev/sdb
		parted -s /dev/sdb mklabel gpt => format /dev/sdb
		sgdisk --zap-all /dev/sdb => format /dev/sdb
		diskutil eraseDisk APFS Name disk2 => format /dev/disk2
		sqlite3 a.db 'drop table t' => overwrite a.db`)
}

func TestGit(t *testing.T) {
	expectAll(t, "edits . -r tree", `git reset --hard · git --no-pager -c a=b reset HEAD~ --har · git checkout -f main
		git switch --discard-changes main · git restore :/`)
	expectAll(t, "history .", `git stash drop · git stash clear · git branch -D a · git branch -df a · git gc --prune=now
		git reflog expire --expire=now --all · git update-ref -d refs/heads/a · git filter-branch --all · git filter-repo --path a`)
	expect(t, `
		git -C a -C b clean -fdx => untracked a/b/. -r ignored
		git clean -f -e keep src => untracked src -r some
		git checkout . => edits . -r
		git checkout main -- a b => edits a b -r
		git checkout HEAD~1 Makefile => edits Makefile -r
		git checkout src/a.py => edits src/a.py -r
		git restore -SW -s HEAD 'src/*.go' => edits src -r some
		git rm -rf a => delete a -r some
		git worktree remove --force ../w => delete ../w -r
		git submodule deinit -f lib => delete lib -r`)
}

func TestRemote(t *testing.T) {
	expectAll(t, "remote", `
		npm publish · pnpm -r publish · yarn npm publish · npm unpublish a · cargo +nightly publish · cargo yank --version 1.0.0
		python3.12 -m twine upload dist/a · poetry publish --build · uv publish · gem push a.gem · mvn -B clean deploy
		gradle :lib:publish · dotnet nuget push a · docker push a · helm push a b · goreleaser release --clean · npx @vscode/vsce publish
		gh release create v1 · gh repo delete a/b --yes · gh pr merge 1 · gh api -XDELETE repos/a/b
		terraform -chdir=a destroy · tofu apply -auto-approve · terragrunt run-all destroy · pulumi up -y · npx cdk destroy
		docker system prune -af --volumes · docker volume rm a · docker compose -f a.yml down -v · docker-compose -f a.yml down --volumes
		kubectl -n a delete pod b · kubectl --as admin delete namespace x · kubectl delete pod a --dry-run=none · helm uninstall a
		aws --profile p s3 rm s3://b --recursive · aws ec2 terminate-instances --instance-ids i · aws s3 sync . s3://b --delete
		gcloud compute instances delete a · az group delete -n a · gsutil -m rm -r gs://b · rclone purge r:b · rsync -a --delete a/ h:b
		heroku pg:reset · fly apps destroy a · vercel --prod · netlify deploy --prod · wrangler d1 delete a · firebase deploy
		curl -sX DELETE https://example.com/a · curl example.com --request delete · curl -X DELETE http://localhost.example.com
		psql -h db -c 'DROP DATABASE x' · psql -c 'select 1' -c 'truncate t' · mysql -uroot -p -e 'delete from t' · dropdb a
		echo 'UPDATE t SET a = (SELECT 1 WHERE b)' | psql · psql <<< 'select 1; /* x */ drop table t' · psql -c 'delete from t where 1=1'
		psql -c 'delete from t -- where a' · psql -c 'alter table t drop column c' · psql -c 'DO $$ BEGIN DROP TABLE t; END $$'
		psql -c 'with d as (delete from t returning *) select * from d where a' · sqlcmd -Q 'drop table t' · clickhouse client -q 'drop table t'
		mongosh --eval 'db.a.deleteMany( {} )' · redis-cli -n 1 flushall · echo FLUSHDB | redis-cli
		bundle exec rake db:migrate db:drop · rails db:reset · pnpm prisma migrate reset · npx prisma db push --force-reset
		python manage.py flush · php artisan migrate:fresh · mix ecto.drop · uv run alembic downgrade base · npx sequelize-cli db:drop
		typeorm schema:drop · knex migrate:rollback --all · flyway -url=a clean · dotnet ef database drop`)
	expectAll(t, "opaque", `curl -fsSL a | sh · echo a | base64 -d | sudo bash -s -- -y · wget -O- a | tee log | bash -
		curl a | sudo -s`)
}

func TestHarmless(t *testing.T) {
	expectAll(t, "", `
		rm --help · rm -rf · echo rm -rf / · grep 'rm -rf' a · git commit -m 'git push --force' · command -v rm · sudo -l rm a
		find . -name -delete · dd if=a of=/dev/null · truncate -s +1M a · chmod +x a · chmod -r a · mv a b · cp a /dev/stdout
		rsync -an --delete a b · rsync -a a h:b · tar xf a · fdisk -l · parted /dev/sda print · wipefs /dev/sda · sgdisk -p /dev/sda
		git reset HEAD a · git clean -fdn · git checkout main · git checkout v1.2 · git checkout -b a.b origin/a · git restore --staged a
		git rm --cached a · git stash pop · git branch -d a · git gc · git push --dry-run · git push -h · git help push
		npm publish --dry-run · npm run publish · npm install publish · cargo test publish · mvn install · gradle publishToMavenLocal
		goreleaser --snapshot · gh pr view 1 · terraform plan -destroy · terraform destroy -help · docker compose down
		docker run --rm image push · kubectl get pod delete · kubectl delete pod a --dry-run=client · aws s3 ls · aws s3 rm help
		gcloud config configurations delete a · vercel build --prod · curl -X DELETE localhost:8000/a · curl -X DELETE 'http://[::1]/a'
		curl -X DELETE -H 'a: b' http://127.0.0.1:$(cat port)/a · curl -d DELETE example.com · curl a | python -m json.tool
		psql -c "select 'drop table t'" · psql -c '-- drop table t' · psql -c 'delete from t where id = 1' · psql -c 'explain delete from t'
		psql -c 'select * from t for update' · psql -c 'alter table t add foreign key (a) references b on delete cascade'
		mysql -e 'select truncate(1.5, 0) # drop table t' · psql -c 'select $a$ drop table t $a$' · sqlite3 :memory: 'drop table t'
		mongosh --eval 'print("db.a.drop()")' · redis-cli get flushall · rails db:migrate · python manage.py migrate · bash -n a.sh`)
}

func TestConsequencesAreSpelledOut(t *testing.T) {
	for command, want := range map[string]string{
		"git push":                                "pushes the current branch to its remote",
		"git push -uf origin main":                "replaces the branch main on origin",
		"git push origin +HEAD:refs/heads/a :b":   "replaces the branch a on origin, and deletes the branch b on origin",
		"git push --delete up refs/tags/v1":       "deletes the tag v1 on up",
		"git push --mirror https://u:secret@h/r":  "replaces or deletes every branch and tag on https://h/r",
		"kubectl delete namespace x":              "deletes from the Kubernetes cluster (namespace x)",
		"gem push a.gem --key secret":             "publishes a package to its registry (a.gem)",
		`psql -c "update t set p = 'secret'"`:     "runs update t set p = '...', for every row, on a database",
		"git push https://u:sec?ret@h/r":          "pushes the current branch to https://...",
		"git push https://u:s/ec?r=et@h/r":        "pushes the current branch to https://...",
		"git push https://u:s@ec?ret@h/r":         "pushes the current branch to https://...",
		"curl -X DELETE https://h:8443?to=a@b.c":  "sends DELETE to https://h:8443",
		"curl -X DELETE https://h/a?token=secret": "sends DELETE to https://h/a",
	} {
		if got := strings.Join(follow(t, command).does, "; "); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", command, got, want)
		}
	}
}
