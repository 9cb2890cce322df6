//go:build linux

package registry

import (
	"net/http"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

const nobody = ", and nobody could be asked"

func TestNpmPublishes(t *testing.T) {
	c := newCompany(t, "npm")
	sent := c.takes("/", `{"name": "left-pad", "_rev": "1", "dist-tags": {"latest": "1.1.0"},
		"versions": {"1.0.0": {"dist": {"tarball": "https://@HOST@/left-pad/-/left-pad-1.0.0.tgz"}}, "1.1.0": {}}}`)
	c.save("~/.npmrc", "cafile=@CA@\nupdate-notifier=false\nregistry=https://@HOST@/\n//@HOST@/:_authToken=@SECRET@\n")
	c.save("package.json", `{"name": "left-pad", "version": "1.2.0"}`)
	const publishes = "a command publishes left-pad 1.2.0 to @HOST@"

	c.prints(false, []string{"exec", "--yes", "-c", c.unseen("npm publish")}, "left-pad - parcai: refused: "+publishes+nobody)
	c.gained(sent)

	asked, _ := c.watch("approve")
	c.runs(true, "npm publish")
	c.gained(asked, "command: ")
	c.gained(sent, "PUT /left-pad")

	c.runs(true, c.unseen("npm unpublish left-pad@1.0.0"))
	c.gained(asked, "delete: a command unpublishes a version of left-pad from @HOST@, and keeps only 1.1.0")
	c.gained(sent, "PUT /left-pad/-rev/1", "DELETE /left-pad/-/left-pad-1.0.0.tgz/-rev/1")

	c.prints(true, []string{"report"}, "0 pushed, 1 published, 2 deleted, 1 not sent",
		"publish  (sent, approved by watcher with its command)  publishes left-pad 1.2.0 to @HOST@\n    | npm publish", "publish  (not sent, answered by nobody)")
	c.prints(true, []string{"report", "--json"}, `"published":1`, `"by":"watcher"`, `"with_command":true`)
}

func TestCargoPublishes(t *testing.T) {
	c := newCargo(t)
	sent := c.takes("/api/", `{"ok": true}`)
	c.save("Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'")
	c.save("src/lib.rs", "")
	c.runs(false, c.unseen("cargo publish --registry corp --no-verify --allow-dirty"), "403 Forbidden): parcai: refused: a command publishes a 0.1.0 to @HOST@"+nobody)
	c.gained(sent)

	// After a publication, a newer cargo would wait a minute for the index to have it.
	asked, _ := c.watch("approve")
	c.runs(true, "cargo yank --registry corp --version 0.0.9 a")
	c.gained(asked, "command: ")
	c.gained(sent, "DELETE /api/v1/crates/a/0.0.9/yank")
}

func TestTheFilesOfAReleaseAreOneQuestion(t *testing.T) {
	c := newCompany(t, "curl")
	sent := c.takes("/", "OK")
	c.export("SSL_CERT_FILE=@CA@", "TOKEN=@SECRET@")
	c.save("~/.npmrc", "//@HOST@/:_authToken=${TOKEN}\nregistry=https://@HOST@")
	asked, _ := c.watch("approve")
	c.runs(true, `for file in a-1.whl a-1.tar.gz; do head -c 5000000 /dev/zero >/tmp/$file
		curl -sSf --http1.1 -u "__token__:$TOKEN" -F name=a -F version=1 -F :action=file_upload -F content=@/tmp/$file https://@HOST@/me/dev/; done`, "OKOK")
	c.gained(asked, "publish: a command publishes a 1 to @HOST@")
	c.gained(sent, "POST /me/dev/", "POST /me/dev/")
	for _, upload := range c.Take() {
		if strings.Count(upload.Body, "\x00") != 5000000 {
			t.Errorf("an upload arrived with %d bytes", len(upload.Body))
		}
	}
}

func TestGhDeletes(t *testing.T) {
	c := newGh(t)
	sent := c.takes("/api/", "{}")
	c.runs(false, c.unseen(`gh api graphql -f 'query=mutation { keep: deleteRef(input: {refId: "R1"}) { clientMutationId } }'`),
		"gh: parcai: refused: a command deletes R1 at @HOST@ with the GraphQL mutation deleteRef"+nobody)
	c.runs(true, `gh api graphql -f 'query={ viewer { login } }' && `+c.unseen("gh api -X DELETE repos/o/r/issues/1/labels/bug"))
	c.gained(sent, "POST /api/graphql", "DELETE /api/v3/repos/o/r/issues/1/labels/bug")

	// --yes answers the gate's prompt, and so covers what that describes.
	c.prints(false, []string{"exec", "--yes", "-c", "gh api -X DELETE repos/o/r/git/refs/heads/x && " + c.unseen("gh api -X DELETE repos/o/r")},
		"gh: parcai: refused: a command deletes the repository o/r at @HOST@"+nobody)
	c.gained(sent, "DELETE /api/v3/repos/o/r/git/refs/heads/x")

	asked, _ := c.watch("approve", "--remember")
	c.runs(true, c.unseen("for path in r/git/refs/heads/a r/git/refs/heads/b r/git/refs/tags/v1; do gh api -X DELETE repos/o/$path; done"))
	c.gained(asked, "deletes the branch a of o/r at @HOST@; always: deleting any branch of o/r", "deletes the tag v1 of o/r")
	c.gained(sent, "heads/a", "heads/b", "tags/v1")
	c.prints(true, []string{"log", "--kind", "effect"}, "(sent, approved by --yes with its command)  deletes the branch x", "(sent, approved by earlier answer)  deletes the branch b")
}

func newAPI(t *testing.T) (*company, *list) {
	c := newCompany(t, "curl")
	c.moveAway()
	c.export("SSL_CERT_FILE=@CA@", "NPM_TOKEN=@SECRET@")
	c.save(".npmrc", "//@HOST@/:_authToken=${NPM_TOKEN}\nregistry=https://@HOST@")
	c.HandleFunc("/public/", func(http.ResponseWriter, *http.Request) {})
	return c, c.takes("/", "{}")
}

const curlDelete = `curl -sS --fail-with-body -X DELETE -H "Authorization: Bearer $NPM_TOKEN" `

func TestCurlDeletes(t *testing.T) {
	c, sent := newAPI(t)
	c.runs(true, c.unseen("curl -sSf -X DELETE https://@HOST@/public/1"))
	c.Take()
	c.runs(false, c.unseen(curlDelete+"https://@HOST@/items/1 >/dev/null 2>&1"), "parcaictl: refused: a command sends DELETE to @HOST@/items/1"+nobody, "hint: run `parcaictl watch`")

	asked, leave := c.watch("deny")
	const hostile = "https://@HOST@/%3Cscript%3E%1B%5B2J%0Aforged"
	c.runs(false, c.unseen(curlDelete+hostile+" || "+curlDelete+hostile), "and the answer was no")
	c.gained(asked, "delete: a command sends DELETE to @HOST@/<script>")
	if reached := c.Take(); len(reached) > 0 {
		t.Errorf("the server got %+v", reached)
	}
	for _, args := range [][]string{{"log"}, {"report"}, {"report", "--html"}} {
		out := c.prints(true, args, "forged")
		if strings.Contains(out, "\x1b") || strings.Contains(out, "\nforged") || len(args) > 1 && strings.Contains(out, "<script>") {
			t.Errorf("%s lets a request's text out:\n%s", args, out)
		}
	}
	leave()

	asked, _ = c.watch("approve")
	c.runs(true, curlDelete+"https://@HOST@/items/1 && "+c.unseen(curlDelete+"https://@HOST@/items"))
	c.gained(asked, "command: ", "delete: a command sends DELETE to @HOST@/items;")
	c.gained(sent, "DELETE /items/1", "DELETE /items")
}

func TestAYesToARecipeCoversItsRequests(t *testing.T) {
	c := newGh(t)
	rig.Need(t, "make")
	sent := c.takes("/api/", "{}")
	c.save("Makefile", "tidy:\n\tgh repo delete o/r --yes\n\tgh api graphql -f 'query=mutation { deleteIssue(input: {issueId: 1}) { clientMutationId } }'\n")
	asked, _ := c.watch("approve")
	c.runs(true, "make tidy")
	c.gained(asked, "command: ")
	c.gained(sent, "DELETE /api/v3/repos/o/r", "POST /api/graphql")
}

func TestAnAllowRuleCoversItsCommand(t *testing.T) {
	c := newGh(t)
	sent := c.takes("/api/", "{}")
	c.Write(c.State+"/config.json", `{"commands": [{"match": "gh api", "action": "allow"}]}`)
	c.runs(true, "gh api -X DELETE repos/o/r/releases/1")
	c.gained(sent, "DELETE /api/v3/repos/o/r/releases/1")
	c.prints(true, []string{"log", "--kind", "effect"}, "(sent, approved by rule)")
}

func TestAClientThatGivesUpEndsThePrompt(t *testing.T) {
	c, _ := newAPI(t)
	asked, _ := c.watch()
	next := func(want string) {
		t.Helper()
		rig.Eventually(t, want, func() bool { return strings.Contains(strings.Join(asked.take(), " "), want) })
	}
	// The command goes on, and only its client leaves.
	command := c.Ctl("exec", "-c", c.unseen(curlDelete+"https://@HOST@/items/1 & read line; kill $!; read line; true"))
	lines, err := command.StdinPipe()
	rig.Check(t, err)
	rig.Check(t, command.Start())
	next("sends DELETE")
	_, err = lines.Write([]byte("\n"))
	rig.Check(t, err)
	next("closed")
	rig.Eventually(t, "its entry", func() bool {
		return strings.Contains(c.Run("log", "--kind", "effect"), "not sent, answered by disconnection")
	})
	lines.Close()
	rig.Check(t, command.Wait())
	if reached := c.Take(); len(reached) > 0 {
		t.Errorf("the server got %+v", reached)
	}
}

func TestBoto3Deletes(t *testing.T) {
	c := newBoto3(t)
	c.save("deletes.py", c.Read(rig.Testdata("deletes.py")))
	const refused = " says parcai: refused: a command "
	c.runs(true, "python3 deletes.py", "abort_multipart_upload is done",
		"delete_objects"+refused+"deletes s3://user/a, s3://user/b"+nobody,
		"terminate_instances"+refused+"terminates the EC2 instance i-1 (ec2 TerminateInstances in eu-west-1)",
		"delete_user"+refused+"deletes the user u",
		"delete_table"+refused+"deletes the DynamoDB table table",
		"delete_function"+refused+"sends DELETE to @HOST@/2015-03-31/functions/f")
	if reached := c.Take(); len(reached) != 1 {
		t.Errorf("want only the abort to arrive, got %+v", reached)
	}
	// Nothing was tried again.
	c.prints(true, []string{"report"}, "0 deleted, 5 not sent")

	// The server checks each signature, and so each body.
	asked, _ := c.watch("approve")
	c.runs(true, "python3 deletes.py | grep -c says || true", "0")
	if prompts, reached := asked.take(), c.Take(); len(prompts) != 5 || len(reached) != 6 {
		t.Errorf("%d requests arrived after the prompts %q", len(reached), prompts)
	}
}

func TestTheTerminalIsAsked(t *testing.T) {
	c := newGh(t)
	sent := c.takes("/api/", "{}")
	terminal := c.Terminal(c.Ctl("exec", "-c", c.unseen("for name in old older; do gh api --silent -X DELETE repos/acme/app/git/refs/heads/$name; done")))
	terminal.Expect(`(?s)deletes the branch old of acme/app.*a: deleting any branch of acme/app.*\[y/a/N\]`)
	c.gained(sent)
	terminal.Type("a\n")
	terminal.Ends(0)
	c.gained(sent, "heads/old", "heads/older")
	c.prints(true, []string{"report", "--html"}, "Approved by caller, process ", "Approved by earlier answer")
}
