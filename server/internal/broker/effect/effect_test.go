package effect

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// request reads "METHOD HOST/PATH", then a line for each header, an empty line and the body.
// The header Signed has the service of an AWS signature.
func request(text string) *Request {
	top, body, _ := strings.Cut(text, "\n\n")
	lines := strings.Split(top, "\n")
	method, address, _ := strings.Cut(lines[0], " ")
	parsed, err := url.Parse("https://" + address)
	if err != nil {
		parsed = &url.URL{}
	}
	r := &Request{Method: method, Host: parsed.Host, Port: 443, URL: parsed, Header: http.Header{}, Length: int64(len(body))}
	for _, line := range lines[1:] {
		name, value, _ := strings.Cut(line, ": ")
		r.Header.Add(name, value)
	}
	r.AWSService, r.AWSRegion = r.Header.Get("Signed"), "eu-west-1"
	r.Head = func() io.Reader { return Bounded(strings.NewReader(body)) }
	return r
}

const (
	asJSON = "\nContent-Type: application/json\n\n"
	asForm = "\nContent-Type: application/x-www-form-urlencoded; charset=utf-8\n\n"
	github = "DELETE api.github.com/repos/o/r"
	s3     = "b.s3.eu-west-1.amazonaws.com/"
	ec2    = "POST ec2.eu-west-1.amazonaws.com/\nSigned: ec2" + asForm
)

var long = strings.Repeat("x", MaxHead)

func npmPut(name, version, data string) string {
	return "PUT npm.test/" + url.PathEscape(name) + asJSON + `{"_id":"` + name + `","versions":{"` + version + `":{"name":"other"}},"_attachments":{"a.tgz":{"data":"` + data + `"}}}`
}

func crate(metadata string) string {
	return "PUT crates.io/api/v1/crates/new\n\n" + string(binary.LittleEndian.AppendUint32(nil, uint32(len(metadata)))) + metadata + long
}

func upload(address, file string, pairs ...string) string {
	text := "POST " + address + "\nContent-Type: multipart/form-data; boundary=B\n\n"
	for i := 0; i < len(pairs); i += 2 {
		text += "--B\r\nContent-Disposition: form-data; name=\"" + pairs[i] + "\"\r\n\r\n" + pairs[i+1] + "\r\n"
	}
	return text + "--B\r\nContent-Disposition: form-data; name=\"content\"; filename=\"" + file + "\"\r\n\r\n" + long + "\r\n--B--\r\n"
}

func wheel(name, version string) string {
	return upload("upload.pypi.org/legacy/", name+".whl", "name", name, "version", version, ":action", "file_upload")
}

func graph(query string, more ...string) string {
	quoted, _ := json.Marshal(query)
	return "POST api.github.com/graphql" + asJSON + `{"query":` + string(quoted) + strings.Join(more, "") + "}"
}

func target(service, name, body string) string {
	return "POST aws.test/\nSigned: " + service + "\nX-Amz-Target: Service_2012." + name + "\nContent-Type: application/x-amz-json-1.0\n\n" + body
}

func deleteObjects(keys ...string) string {
	return "POST " + s3 + "?delete\nSigned: s3\n\n<Delete><Object><Key>" + strings.Join(keys, "</Key></Object><Object><Key>") + "</Key></Object></Delete>"
}

func gzipped(text string) string {
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	_, _ = io.WriteString(packer, text)
	packer.Close()
	return "\nContent-Encoding: gzip" + asForm + out.String()
}

const unreadableGraph = "delete: sends api.github.com a GraphQL request that cannot be read, and may delete something"

func mutation(target, name string) string {
	return "delete: deletes " + target + " at api.github.com with the GraphQL mutation " + name
}

var consequences = [][2]string{
	{npmPut("left-pad", "1.2.0", "AA"), "publish: publishes left-pad 1.2.0 to npm.test"},
	{npmPut("@acme/a", "1.0.0", long), "publish: publishes @acme/a 1.0.0 to npm.test"},
	{"PUT corp.test/repository/npm/a" + asJSON + `{"_attachments":{"a-1.tgz":{"data":"` + long, "publish: publishes a to corp.test, in a request that cannot be read in full"},
	{"PUT corp.test/a" + asJSON + `{"broken`, "publish: publishes a to corp.test, in a request that cannot be read in full"},
	{"PUT npm.test/a" + asJSON + `{"versions":{"1.0.0":{"deprecated":"no"}}}`, "publish: deprecates or changes published versions of a at npm.test"},
	{"PUT npm.test/a/-rev/3" + asJSON + `{"versions":{"1.0.0":{},"1.1.0":{}}}`, "delete: unpublishes a version of a from npm.test, and keeps only 1.0.0, 1.1.0"},
	{"DELETE npm.test/@acme/a/-/a-1.2.0.tgz/-rev/4", "delete: unpublishes the file a-1.2.0.tgz of @acme/a from npm.test"},
	{"DELETE npm.test/@acme%2fa/-rev/4", "delete: unpublishes every version of @acme/a from npm.test"},
	{"PUT npm.test/a/-rev/3" + asJSON + `{"maintainers":[]}`},
	{"PUT npm.test/a" + asJSON + `{"_id":"a","users":{"me":true}}`},
	{"PUT npm.test/-/package/a/dist-tags/next" + asJSON + `"1.0.0"`},
	{"POST npm.test/-/npm/v1/security/advisories/bulk" + asJSON + `{"a":["1.0.0"]}`},
	{"DELETE npm.test/-/user/token/abc"},
	{"PUT couch.test/db/doc" + asJSON + `{"_id":"doc","_attachments":{"a.png":{"data":"AA"}}}`},
	{"PUT store.test/data.json" + asJSON + `{"rows":"` + long + `"}`},

	{crate(`{"name":"a","vers":"0.1.0"}`), "publish: publishes a 0.1.0 to crates.io"},
	{crate(`nonsense`), "publish: publishes a package to crates.io, in a request that cannot be read in full"},
	{"DELETE crates.io/api/v1/crates/a/0.1.0/yank", "delete: yanks a 0.1.0 from crates.io"},
	{"PUT crates.io/api/v1/crates/a/0.1.0/unyank"},
	{wheel("a", "1.0"), "publish: publishes a 1.0 to upload.pypi.org"},
	{upload("corp.test/me/dev/", "a.zip", ":action", "file_upload", "name", "a", "version", "2"), "publish: publishes a 2 to corp.test"},
	{upload("corp.test/", "a.whl"), "publish: publishes a package to corp.test, in a request that cannot be read in full"},
	{"POST upload.pypi.org/legacy/\n\nnonsense", "publish: publishes a package to upload.pypi.org, in a request that cannot be read in full"},
	{upload("chat.test/api/files", "a.png", "name", "a")},

	{github, "delete: deletes the repository o/r at api.github.com"},
	{github + "/git/refs/heads/feat/x", "delete: deletes the branch feat/x of o/r at api.github.com"},
	{"DELETE corp.test/api/v3/repos/o/r/actions/secrets/S", "delete: deletes the secret S of o/r at corp.test"},
	{github + "/issues/1/labels/bug"},
	{github + "/issues/1/labels/../../..", "delete: deletes the repository o/r at api.github.com"},
	{"DELETE api.github.com/repos/o/mcp\nMcp-Session-Id: 1", "delete: deletes the repository o/mcp at api.github.com"},
	{"DELETE api.test/v1/mcp\nMcp-Session-Id: 1"},
	{"DELETE api.test/items/1\nMcp-Session-Id: 1", "delete: sends DELETE to api.test/items/1"},
	{"DELETE api.test/items;/-/user/token/x", "delete: sends DELETE to api.test/items;/-/user/token/x"},
	{"DELETE ghcr.io/v2/o/r/blobs/uploads/abc"},
	{"delete api.test/items?id=1&access_token=abc", "delete: sends DELETE to api.test/items?id=1&access_token=[secret]"},
	{"POST api.test/v1/messages\nX-HTTP-Method-Override: delete", "delete: sends DELETE to api.test/v1/messages"},
	{"DELETE api.test/a\nX-HTTP-Method-Override: GET", "delete: sends DELETE to api.test/a"},
	{"GET api.test/a?_method=DELETE", "delete: sends DELETE to api.test/a?_method=DELETE"},
	{"POST api.test/a" + asForm + "x=1&_method=delete", "delete: sends DELETE to api.test/a"},
	{"POST api.test/rooms/1/messages" + asForm + "_method=DELETE", "delete: sends DELETE to api.test/rooms/1/messages"},
	{upload("api.test/images/1", "a.png", "_method", "DELETE"), "delete: sends DELETE to api.test/images/1"},
	{upload("api.test/a", "a.png", `f"; filename="b.png`, "data", "_method", "DELETE"), "delete: sends DELETE to api.test/a"},
	{"PUT search.test/docs/12" + asJSON + `{"_id":"12","text":"` + long + `"}`},
	{"DELETE api.openai.com/v1/files/file-1"},
	{"DELETE generativelanguage.googleapis.com/v1beta/cachedContents/1"},
	{"DELETE api.openai.com/v1/models/ft:1", "delete: sends DELETE to api.openai.com/v1/models/ft:1"},
	{"DELETE api.test/v1/files/1", "delete: sends DELETE to api.test/v1/files/1"},

	{graph(`mutation { keep: deleteRef(input: {refId: "R1"}) { clientMutationId } }`), mutation("R1", "deleteRef")},
	{graph(`mutation($in: In!) { deleteIssue(input: $in) { x } }`, `,"variables":{"in":{"issueId":"I1","note":"private"}}`), mutation("I1", "deleteIssue")},
	{graph(`mutation { ...A } fragment A on Mutation { ...A ... on Mutation { issueDelete(id: 1) } }`), mutation("1", "issueDelete")},
	{graph(`mutation { user(id: 1) { delete } }`), mutation("something", "delete")},
	{graph(`query A { a } mutation B { delete_users { n } }`, `,"operationName":"B"`), mutation("something", "delete_users")},
	{graph(`query A { a } mutation B { delete_users { n } }`, `,"operationName":"A"`)},
	{graph(`{ a }`, `,"query":"mutation { deleteRef }"`), mutation("something", "deleteRef")},
	{graph("mutation { # deleteRef\n deleteIt: addComment(body: \"deleteRef\") { viewerCanDelete deletedAt } }")},
	{graph(`query { deleteBranchOnMerge }`)},
	{graph(`mutation { removeLabelsFromLabelable(input: {}) { x } }`)},
	{"POST api.github.com/graphql" + asJSON + `[{"query":"{a}"},{"query":"mutation{deleteA(id:1) deleteB(id:2)}"}]`, mutation("1", "deleteA") + "; " + mutation("2", "deleteB")},
	{"POST api.github.com/graphql\nContent-Type: application/graphql\n\nmutation{deleteA}", mutation("something", "deleteA")},
	{"POST api.github.com/graphql" + asForm + `{"query":"mutation{deleteA}"}`, mutation("something", "deleteA")},
	{"POST api.github.com/graphql" + asForm + "query=mutation%7BdeleteA%7D", mutation("something", "deleteA")},
	{"GET api.github.com/graphql?query=mutation%7BdeleteA%7D", mutation("something", "deleteA")},
	{"POST api.github.com/anywhere" + asJSON + `{"query":"mutation{deleteA}"}`, mutation("something", "deleteA")},
	{"GET api.github.com/graphql"},
	{"POST search.test/search" + asJSON + `{"query":"how to delete a mutation"}`},
	{graph("mutation{" + strings.Repeat("deleteA ", maxDeletions+1) + "}"), unreadableGraph},
	{graph("mutation{deleteA(a:["+strings.Repeat("$v ", 40_000)+"])}", `,"variables":{"v":[`+strings.Repeat("1,", 90_000)+`1]}`), mutation("something", "deleteA")},
	{"POST api.github.com/graphql\nSigned: execute-api" + asJSON + `{"query":"mutation{deleteA}"}`, mutation("something", "deleteA")},
	{"POST api.github.com/\nSigned: lambda" + asJSON + `{"query":"mutation{deleteA}"}`, mutation("something", "deleteA")},
	{graph(`mutation {`), unreadableGraph},
	{graph(`{a}`, `,"variables":{"a":"`+long+`"}`), unreadableGraph},
	{graph(strings.Repeat("{a", 50_000)), unreadableGraph},
	{"POST api.github.com/graphql" + asJSON + `{"extensions":{"persistedQuery":{}}}`, unreadableGraph},
	{"POST api.github.com/graphql" + asJSON + `{"query":"{a}"} {"query":"mutation{deleteA}"}`, unreadableGraph},

	{ec2 + "Action=TerminateInstances&InstanceId.1=i-1&InstanceId.2=i-2", "delete: terminates the EC2 instance i-1, i-2 (ec2 TerminateInstances in eu-west-1)"},
	{ec2 + "Action=DescribeVpcs&Action=%44eleteVpc&VpcId=v", "delete: deletes the vpc v (ec2 DeleteVpc in eu-west-1)"},
	{ec2 + "Action=TerminateInstances&DryRun=true"},
	{ec2 + "Action=DescribeInstances&Filter=Delete"},
	{ec2 + "Filler=" + long + "&Action=DeleteVpc", "delete: sends ec2.eu-west-1.amazonaws.com an AWS request that cannot be read, and may delete something"},
	{ec2 + "nonsense", "delete: sends ec2.eu-west-1.amazonaws.com an AWS request that cannot be read, and may delete something"},
	{"GET aws.test/?Action=DeleteUser&UserName=u\nSigned: iam", "delete: deletes the user u (iam DeleteUser in eu-west-1)"},
	{"POST aws.test/\nSigned: monitoring" + gzipped("Action=PutMetricData")},
	{"POST aws.test/\nSigned: monitoring" + gzipped("Action=DeleteAlarms&AlarmNames.member.1=a"), "delete: deletes the alarms a (monitoring DeleteAlarms in eu-west-1)"},
	{"POST aws.test/service/G/operation/DeleteAlarms\nSigned: monitoring\n\n\xa0", "delete: deletes the alarms (monitoring DeleteAlarms in eu-west-1)"},
	{target("dynamodb", "DeleteTable", `{"TableName":"t"}`), "delete: deletes the DynamoDB table t (dynamodb DeleteTable in eu-west-1)"},
	{target("dynamodb", "BatchWriteItem", `{"RequestItems":{"t":[{"DeleteRequest":{}}]}}`), "delete: deletes DynamoDB items (dynamodb BatchWriteItem in eu-west-1)"},
	{target("dynamodb", "BatchWriteItem", `{"RequestItems":{"t":[{"PutRequest":{}}]}}`)},
	{target("dynamodb", "BatchWriteItem", `{"RequestItems":{"t":[{"PutRequest":"`+long), "delete: sends aws.test a BatchWriteItem request that cannot be read, and may delete something"},
	{"POST aws.test/logs/_search?q=action:delete\nSigned: es" + asJSON + "{}"},
	{"POST aws.test/users?operation=batch-delete\nSigned: chime", "delete: deletes something with POST aws.test/users?operation=batch-delete"},
	{target("kms", "CancelKeyDeletion", `{}`)},
	{"DELETE aws.test/2015-03-31/functions/f\nSigned: lambda", "delete: sends DELETE to aws.test/2015-03-31/functions/f"},
	{"POST aws.test/v1/deletejobqueue\nSigned: batch" + asJSON + `{"name":"q"}`, "delete: deletes q with POST aws.test/v1/deletejobqueue"},
	{"POST aws.test/2015-03-31/functions/delete-user/invocations\nSigned: lambda"},
	{"DELETE aws.test/2017-03-31/tags/arn%3Aaws%3Alambda?tagKeys=a\nSigned: lambda"},
	{"DELETE " + s3 + "a/b\nSigned: s3", "delete: deletes s3://b/a/b"},
	{"DELETE store.test/b/k?versionId=1\nSigned: s3", "delete: deletes for good a version of s3://b/k"},
	{"DELETE " + s3 + "\nSigned: s3", "delete: deletes the S3 bucket b"},
	{"DELETE " + s3 + "?policy\nSigned: s3", "delete: deletes the policy setting of the S3 bucket b"},
	{"DELETE " + s3 + "k?uploadId=1\nSigned: s3"},
	{"PUT " + s3 + "delete/a.tgz\nSigned: s3\n\n" + long},
	{deleteObjects("a", "b&amp;c"), "delete: deletes s3://b/a, s3://b/b&c"},
	{deleteObjects(long), "delete: sends b.s3.eu-west-1.amazonaws.com a list of objects in the S3 bucket b that cannot be read, and may delete something"},
}

func TestRead(t *testing.T) {
	for _, row := range consequences {
		var said []string
		for _, e := range Read(request(row[0])) {
			said = append(said, string(e.Kind)+": "+e.What)
		}
		if got := strings.Join(said, "; "); got != row[1] {
			t.Errorf("%.200q\n got %.200q\nwant %q", row[0], got, row[1])
		}
	}
}

func TestTheBodyOfAModelCallIsNotRead(t *testing.T) {
	for _, call := range []string{
		"POST api.anthropic.com/v1/messages?beta=true" + asJSON,
		"POST gateway.test/openai/v1/chat/completions" + asJSON,
		"POST chatgpt.com/backend-api/codex/responses" + asJSON,
		"POST gateway.test/v1beta/models/gemini:streamGenerateContent?alt=sse" + asJSON,
		"POST bedrock.test/model/claude/invoke-with-response-stream\nSigned: bedrock" + asJSON,
		"POST api.openai.com/v1/files\nContent-Type: multipart/form-data; boundary=B\n\n",
		"POST gateway.test/v1/audio/transcriptions\nContent-Type: multipart/form-data; boundary=B\n\n",
		"POST grpc.test/Service/Stream\nContent-Type: application/grpc\n\n",
	} {
		r := request(call + "{}")
		r.Head = func() io.Reader {
			t.Errorf("the body of %q is read", call)
			return http.NoBody
		}
		if effects := Read(r); len(effects) > 0 {
			t.Errorf("%q %s", call, effects[0].What)
		}
	}
}

func TestOnlyARetryHasTheSameIdentity(t *testing.T) {
	for _, row := range []struct {
		first, second string
		same          bool
	}{
		{github, github, true},
		{wheel("a", "1"), upload("upload.pypi.org/legacy/", "a.tar.gz", "name", "a", "version", "1"), true},
		{wheel("a", "1"), wheel("a", "2"), false},
		{"DELETE a.test/x?id=1", "DELETE a.test/x?id=2", false},
		{"DELETE a.test/x\n\n[1]", "DELETE a.test/x\n\n[2]", false},
		{"DELETE a.test/x", "DELETE b.test/x", false},
		{target("s", "DeleteA", "{}"), target("s", "DeleteB", "{}"), false},
	} {
		if same := Read(request(row.first))[0].Identity == Read(request(row.second))[0].Identity; same != row.same {
			t.Errorf("%.80q and %.80q: the same is %t", row.first, row.second, same)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, row := range consequences {
		f.Add(row[0][:min(len(row[0]), 600)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, e := range Read(request(text)) {
			if e.Kind == "" || e.What == "" {
				t.Errorf("an effect without words: %+v", e)
			}
		}
	})
}

func BenchmarkModelCall(b *testing.B) {
	r := request("POST api.anthropic.com/v1/messages?beta=true" + asJSON + "{}")
	for b.Loop() {
		Read(r)
	}
}
