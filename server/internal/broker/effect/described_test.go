package effect

import (
	"strings"
	"testing"
)

func TestAYesCoversWhatItsCommandDescribes(t *testing.T) {
	object := func(key string) string { return "DELETE " + s3 + key + "\nSigned: s3" }
	const unlist, lambda = "PUT npm.test/a/-rev/1" + asJSON + `{"versions":{}}`, "\nSigned: lambda"
	read := func(name string) []byte {
		return []byte(map[string]string{"package.json": `{"name":"a"}`, "../.git/config": "[remote \"origin\"]\n\turl = git@github.com:o/r.git\n"}[name])
	}
	// Each command makes its requests in order. Those after a "!" need a question of their own.
	for command, requests := range map[string][]string{
		"npm publish": {"!" + npmPut("b", "1", ""), npmPut("a", "1", ""), npmPut("a", "1", ""), "!" + npmPut("a", "2", ""), "!DELETE npm.test/a/-rev/1"},
		"npm publish --registry https://other.test": {"!" + npmPut("a", "1", "")},
		"npm publish --dry-run":                     {"!" + npmPut("a", "1", "")},
		"pnpm -r publish":                           {npmPut("a", "1", ""), npmPut("b", "1", ""), "!" + wheel("a", "1")},
		"npm unpublish a@1.0.0":                     {"!DELETE npm.test/a/-rev/1", unlist, "DELETE npm.test/a/-/a-1.0.0.tgz/-rev/2", "!DELETE npm.test/b/-rev/1"},
		"npm unpublish @acme/b -f":                  {"!DELETE npm.test/a/-rev/1", "DELETE npm.test/@acme%2fb/-rev/1"},
		"twine upload dist/my_a-1.whl dist/b-1.whl": {"!" + wheel("c", "1"), wheel("My.A", "1"), wheel("My.A", "1"), wheel("b", "1")},
		"twine upload dist/*":                       {wheel("a", "1"), wheel("a", "1"), "!" + wheel("b", "1")},
		"cargo publish -p a":                        {"!" + crate(`{"name":"b","vers":"1"}`), crate(`{"name":"a","vers":"1"}`), "!DELETE crates.io/api/v1/crates/a/1/yank"},
		"npm publish .":                             {"!" + npmPut("a", `1":{},"2`, "")},
		"twine upload -r testpypi a-1.whl":          {"!" + wheel("a", "1"), strings.Replace(wheel("a", "1"), "upload.", "test.", 1)},
		"poetry publish -r corp":                    {"!" + wheel("a", "1")},
		"poetry publish -r pypi":                    {wheel("a", "1")},
		"cargo publish --registry corp":             {"!" + crate(`{"name":"a","vers":"1"}`)},
		"cargo publish --index https://c.test":      {"!" + crate(`{"name":"a","vers":"1"}`)},
		"cargo yank --version 1 a":                  {"!DELETE crates.io/api/v1/crates/a/2/yank", "DELETE crates.io/api/v1/crates/a/1/yank", "!DELETE crates.io/api/v1/crates/a"},

		"curl -sXDELETE https://a.test/x/1?y=2":        {"DELETE a.test/x/1?y=2", "!DELETE a.test/x/1", "!DELETE a.test/x", "!DELETE b.test/x/1?y=2"},
		"curl -X DELETE https://a.test/x/$id":          {"DELETE a.test/x/1", "DELETE a.test/x/2", "!DELETE a.test/x/..", "!DELETE a.test/x/1/y", "!DELETE a.test/y/1"},
		"curl -X DELETE https://$host/x $url":          {"!DELETE a.test/x"},
		"curl -X DELETE -e https://a.test/x https://b": {"!DELETE a.test/x"},
		"curl https://a.test/x":                        {"!DELETE a.test/x"},
		"gh api -X DELETE repos/o/r/git/refs/heads/x":  {github + "/git/refs/heads/x", "!" + github + "/git/refs/heads/y", "!" + github, "!DELETE a.test/repos/o/r/git/refs/heads/x"},
		"gh api -X DELETE repos/{owner}/{repo}/keys/1": {"!DELETE api.github.com/repos/o/other/keys/1", github + "/keys/1"},
		"gh api graphql -f query=mutation{deleteA}":    {graph("mutation{deleteA}"), "!" + graph("mutation{deleteA deleteB}"), "!" + graph("mutation{")},
		"gh repo delete o/r --yes":                     {"!DELETE api.github.com/repos/o/other", github},
		"gh repo delete corp.test/o/r":                 {"!" + github, "DELETE corp.test/api/v3/repos/o/r"},
		"gh pr merge 1 -d":                             {"!" + github, "!" + github + "2/git/refs/heads/x", github + "/git/refs/heads/x", "!" + github + "/git/refs/heads/main"},
		"gh pr merge x -d":                             {"!" + github + "/git/refs/heads/main", github + "/git/refs/heads/x"},
		"vercel env rm FOO":                            {"!DELETE api.vercel.com/v9/projects/app"},
		"heroku addons:destroy db -a app":              {"!DELETE api.heroku.com/apps/app", "DELETE api.heroku.com/apps/app/addons/db"},
		"gh issue delete 1":                            {"!" + graph("mutation{deleteRef}"), graph("mutation{deleteIssue(id:1)}"), "!" + graph("mutation{deleteIssue(id:2)}")},

		"aws s3 rm s3://b/k": {object("k"), "!" + object("k2"), "!" + object("k?versionId=1"), "!" + object("")},
		"aws s3 rm --recursive s3://b/logs": {
			object("logs/1"), object("logs/a/2"), deleteObjects("logs/3", "logs/4"), "!" + deleteObjects("logs/3", "x"), "!" + object("logs2/1"), "!" + object(""),
		},
		"aws s3 rb s3://b --force":                        {object("a"), object(""), "!DELETE store.test/b2\nSigned: s3"},
		"aws s3 sync . s3://b":                            {"!" + object("a")},
		"aws s3api delete-object --bucket b --key k":      {"!" + object("other"), "!" + object(""), object("k")},
		"aws ec2 terminate-instances --instance-ids 1 2":  {"!" + ec2 + "Action=TerminateInstances&InstanceId.1=3", "!" + ec2 + "Action=DeleteVpc&VpcId=1", ec2 + "Action=TerminateInstances&InstanceId.1=1&InstanceId.2=2"},
		"aws --region us-east-1 ec2 delete-vpc --id 1":    {"!" + ec2 + "Action=DeleteVpc&VpcId=1"},
		"aws ecs delete-cluster --cluster c":              {"!" + target("dax", "DeleteCluster", `{"cluster":"c"}`), target("ecs", "DeleteCluster", `{"cluster":"c"}`)},
		"aws lambda delete-alias --function f1 --name a1": {"!DELETE aws.test/functions/f1" + lambda, "DELETE aws.test/functions/f1/aliases/a1" + lambda},
		"terraform destroy":                               {ec2 + "Action=DeleteVpc", object(""), "!" + github},
		"terraform destroy -target=a.b":                   {"!" + object("")},
		"terraform state rm a":                            {"!" + object("")},
	} {
		argv := strings.Fields(command)
		consents := Described(Command{Program: argv[0], Args: argv[1:], Unsure: strings.Count(command, "$"), Read: read})
		for _, text := range requests {
			text, asks := strings.CutPrefix(text, "!")
			effects, covered := Read(request(text)), false
			for i := 0; i < len(consents) && !covered; i++ {
				var left Consent
				left, covered = consents[i].Cover(effects)
				if covered {
					consents[i] = left
				}
			}
			if len(effects) == 0 || covered == asks {
				t.Errorf("%s: %.120q has %d effects, and covered is %t", command, text, len(effects), covered)
			}
		}
	}
}
